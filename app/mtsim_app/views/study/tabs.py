"""A study page's tabs, in order."""

from mtsim_app.views.study import borrowing, checks, groups, overview, pair, task
from mtsim_app.views.study.tab import Tab

TABS = (overview.TAB, task.TAB, pair.TAB, groups.TAB, checks.TAB, borrowing.TAB)


def find_tab(name: str) -> Tab:
    return next((tab for tab in TABS if tab.name == name), TABS[0])
