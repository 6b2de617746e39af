"""The data folder: every study with its inputs, its jobs and its result."""

from mtsim_app.workspace.folder import LONGEST_TITLE, About, StudyFolder
from mtsim_app.workspace.root import UnknownStudyError, Workspace
from mtsim_app.workspace.setup import Range, Roles, Setup, TableSource, Upload

__all__ = [
    "LONGEST_TITLE",
    "About",
    "Range",
    "Roles",
    "Setup",
    "StudyFolder",
    "TableSource",
    "UnknownStudyError",
    "Upload",
    "Workspace",
]
