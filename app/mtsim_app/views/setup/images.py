"""Step 1, folded away: the images that the table's rows name."""

from typing import Any

from dash import html

from mtsim_app.addresses import study_address
from mtsim_app.components.drop_zone import drop_zone
from mtsim_app.views.setup.controls import file_list
from mtsim_app.views.setup.draft import Draft
from mtsim_app.workspace import StudyFolder
from mtsim_core.encoders.concepts import lacking_for_images


def layout(folder: StudyFolder) -> html.Details:
    words = (
        "Optional. The table has a row for each image, with its file name and its attributes. In step 2, the targets "
        "are the tasks and the features are the concepts, which a small network learns to see in the images."
    )
    lacking = lacking_for_images()
    zone = drop_zone(
        "images-upload",
        study_address(folder.id, "files/images"),
        button="Choose a zip of images",
        hint="or drop it here: JPEG, PNG, BMP, GIF, TIFF or WebP, in any folders.",
        several=False,
    )
    parts = [
        html.Summary("The rows are images"),
        html.P(words, className="muted my-2"),
        # The zone's store is needed even where nothing can be uploaded.
        html.Div(zone, hidden=bool(lacking)),
        html.Div(id="setup-images"),
    ]
    if lacking:
        button = html.Button("Choose a zip of images", disabled=True, className="btn btn-outline-primary me-2")
        parts.append(html.P([button, lacking], id="no-images", className="muted m-0"))
    return html.Details(parts, id="images", className="mt-3")


def is_called_for(draft: Draft) -> bool:
    return bool(draft.setup.images or draft.lacks_images or (draft.profile and draft.profile.names_images))


def images_part(draft: Draft) -> Any:
    return draft.setup.images and file_list([draft.setup.images])
