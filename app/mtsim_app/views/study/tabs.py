"""The views of a study, in the order of their tabs."""

from mtsim_app.views.study import borrowing, checks, groups, overview, pair, task
from mtsim_app.views.study.view_state import View

VIEWS = (overview.VIEW, task.VIEW, pair.VIEW, groups.VIEW, checks.VIEW, borrowing.VIEW)


def view_named(name: str) -> View:
    return next((view for view in VIEWS if view.name == name), VIEWS[0])
