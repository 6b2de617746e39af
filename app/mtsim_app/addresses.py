"""Where each page is. Links go through Dash's helper, so that they hold behind a URL prefix."""

from dash import get_relative_path


def start_address() -> str:
    return get_relative_path("/")


def study_address(study_id: str, page: str = "") -> str:
    return get_relative_path(f"/study/{study_id}/{page}".rstrip("/"))


def import_address() -> str:
    return get_relative_path("/studies")
