"""The profile that the controls on the page were drawn from.

One edit can have the table read again while the user makes the next. That one must be compared with what the user saw,
since the server then has no profile, or a newer one.
"""

from dataclasses import replace

import orjson
from dash import State

from mtsim_app.disk import parsed
from mtsim_app.jobs import Profile

STORE = "setup-shown"
STATE = State(STORE, "data")


def to_store(profile: Profile | None) -> str | None:
    """No control is drawn from the rows, which would travel with every edit."""
    return None if profile is None else orjson.dumps(replace(profile, preview=(), sizes=())).decode()


def from_store(stored: str | None) -> Profile | None:
    return None if stored is None else parsed(orjson.loads(stored), Profile)
