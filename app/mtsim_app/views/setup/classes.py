"""Step 2: the class whose probability is explained."""

from typing import Any

from mtsim_app.views.setup.controls import labelled, optional_select
from mtsim_app.views.setup.draft import Draft


def choices(draft: Draft) -> dict[str, str]:
    """From a class to its words on the page, with a blank for the default. Empty where there is no class to choose."""
    profile = draft.profile
    if profile is None:
        return {}
    classes = profile.classes
    if not profile.roles.targets:
        # The check fails if the models lack the chosen class, which must stay on the page to be taken back.
        classes = draft.check.classes if draft.check else tuple(filter(None, [draft.settings.target_class]))
    if not classes:
        return {}
    if not profile.numeric_target:
        default = "The last class"
    elif draft.setup.own_models:
        default = "Follow the models"
    else:
        default = "None: the number"
    return {"": default} | {name: name for name in classes}


def class_part(draft: Draft) -> Any:
    options = choices(draft)
    if not options:
        return None
    control = optional_select("target_class", options, draft.settings.target_class)
    return labelled("Class to explain", control, "With a class, the curves show its probability.")
