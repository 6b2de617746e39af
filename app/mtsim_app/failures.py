"""What people are told when a request fails, and what the log gets of it."""

import sys
import traceback

from flask import Response
from werkzeug.exceptions import HTTPException

from mtsim_app.components.shell import notify
from mtsim_app.disk import trouble_with
from mtsim_app.workspace import ReadOnlyError, UnknownStudyError
from mtsim_core.errors import MtsimError

OUR_FAULT = "Something went wrong in mtsim. Your studies are as they were; the server's log says where."


def of_a_callback(error: Exception) -> None:
    """Leaves the page as it was."""
    notify(_explained(error)[0])


def of_a_route(error: Exception) -> Response | HTTPException:
    return error if isinstance(error, HTTPException) else Response(*_explained(error), mimetype="text/plain")


def _explained(error: Exception) -> tuple[str, int]:
    if isinstance(error, MtsimError):
        return str(error), {UnknownStudyError: 404, ReadOnlyError: 403}.get(type(error), 400)
    if isinstance(error, OSError):
        print(f"A request failed: {error.strerror}.", file=sys.stderr)
        return trouble_with(error), 507
    # The exception's text may quote the data, and the request's address names tasks.
    frames = "".join(traceback.format_tb(error.__traceback__))
    print(f"Traceback of a request:\n{frames}{type(error).__name__}", file=sys.stderr)
    return OUR_FAULT, 500
