"""From whom should each task borrow data?"""

from collections.abc import Callable
from typing import Any

from dash import html

from mtsim_app.components.figure_panel import figure_panel
from mtsim_app.views.study.follow_ups import RELATIONS, status_line
from mtsim_app.views.study.view_state import Scene, View
from mtsim_app.views.study.widgets import link, picker, select, slider
from mtsim_app.workspace import StudyFolder
from mtsim_core._utils.wording import capital, plural
from mtsim_core.analyses.borrowing.weights import DIVERGENCES, OPTIONS
from mtsim_core.presentation import charts
from mtsim_core.presentation.text.borrowing import (
    OPPOSITE,
    borrowing_sentence,
    donors_sentence,
    gains_basis,
    gains_sentence,
    lending_notes,
)
from mtsim_core.results.study_data import Record

ABOVE_THE_MATRIX = 300
"""Pixels, down to the figure, and a little beneath it."""


def invitation(folder: StudyFolder, mine: bool) -> html.Section:
    """Shown until there are findings."""
    record = folder.record()
    noun, nouns = record.noun, plural(record.noun)
    words = [
        f"The other views say which {nouns} respond alike. This one asks whose rows would help a {noun}'s model to "
        f"learn, which matters most for a new {noun} with few rows.",
        f"mtsim tries each {noun}'s model on everyone else's rows, and measures how far apart those rows lie. It then "
        "tests whether borrowing does better than learning alone, or than pooling everyone. It estimates the time "
        "first, and asks if that is long. The work goes on if you close the page.",
    ]
    waiting = html.P("Borrowing is not measured yet. The study's owner can start it.", className="muted")
    action = status_line(folder, RELATIONS, "btn-primary") if mine else waiting
    question = html.H2(f"From whom should each {noun} borrow data?")
    return html.Section([question, *map(html.P, words), action], className="card panel unmeasured")


def layout(record: Record) -> list[Any]:
    own = record.settings
    controls = [
        slider("κ1, spread wider", "kappa1", own.kappa1, 5),
        slider("κ2, prefer alike rows", "kappa2", own.kappa2, 2),
        select("Divergence", "divergence", {own.divergence: DIVERGENCES[own.divergence]} | DIVERGENCES),
        link("Reset", **dict.fromkeys(OPTIONS, "")),
    ]
    findings = [
        html.P(id="borrowing-headline", className="headline"),
        html.Div(controls, className="controls kappas"),
        figure_panel("borrowing-matrix", controls=[html.Span(id="borrowing-zoom"), OPPOSITE]),
        html.Div(id="borrowing-notes"),
        html.Div([picker("borrower-picker", capital(record.noun), record)], className="choosing"),
        html.P(id="donors-headline", className="headline"),
        figure_panel("donors"),
        figure_panel("data-and-response"),
        html.P(id="gains-headline", className="headline"),
        html.P(id="gains-basis", className="trust"),
        figure_panel("borrowing-gains"),
        figure_panel("bound"),
    ]
    network = [figure_panel(name) for name in NETWORK] if record.training else []
    return [html.Div(findings, className="measured"), *network]


def matrix(scene: Scene) -> charts.Chart:
    address = scene.address
    return charts.coefficient_matrix(
        scene.lending,
        charts.places_of(scene.held or scene.comparison, address.order, address.linkage),
        zoom=address.zoom,
        height=scene.height and scene.height - ABOVE_THE_MATRIX,
    )


MEASURED: dict[str, Callable[[Scene], charts.Chart]] = {
    "borrowing-matrix": matrix,
    "donors": lambda scene: charts.donors(scene.lending, scene.comparison, scene.task),
    "data-and-response": lambda scene: charts.data_and_response(scene.lending, scene.comparison),
    "borrowing-gains": lambda scene: charts.gains(scene.record),
    "bound": lambda scene: charts.bound(scene.lending),
}
NETWORK: dict[str, Callable[[Scene], charts.Chart]] = {
    "training": lambda scene: charts.training_curves(scene.record),
    "learnt-coefficients": lambda scene: charts.learnt_matrix(
        scene.record, charts.places_of(scene.comparison, scene.address.order, scene.address.linkage)
    ),
    "shared-features": lambda scene: charts.shared_features(scene.record, scene.task),
}
PARTS: dict[str, Callable[[Scene], Any]] = {
    "borrowing-headline": lambda scene: borrowing_sentence(scene.lending),
    "borrowing-zoom": lambda scene: scene.address.zoom and link("Zoom out", zoom=""),
    "borrowing-notes": lambda scene: [html.P(note, className="trust") for note in lending_notes(scene.record)],
    "donors-headline": lambda scene: donors_sentence(scene.lending, scene.comparison, scene.task),
    "gains-headline": lambda scene: gains_sentence(scene.record),
    "gains-basis": lambda scene: gains_basis(scene.record),
}

VIEW = View(
    "borrowing",
    lambda record: "Borrowing",
    layout,
    charts=MEASURED | NETWORK,
    parts=PARTS,
    live=("borrowing-matrix", "donors", "data-and-response", "bound", "donors-headline"),
    lead=invitation,
    lacking=lambda scene: (
        [*MEASURED, *PARTS] * (scene.record.borrowing is None) + [*NETWORK] * (scene.record.training is None)
    ),
)
