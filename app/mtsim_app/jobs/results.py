"""A study's result and the order that it came from, which are written together."""

import secrets
from dataclasses import replace
from typing import Any

from mtsim_app.disk import locked, read_if_whole, writing_json
from mtsim_app.jobs.spec import Order
from mtsim_app.workspace import StudyFolder
from mtsim_core.errors import MtsimError
from mtsim_core.results.study_data import Record
from mtsim_core.results.study_file import read_record


def save_result(folder: StudyFolder, record: Record, order: Order) -> None:
    order = replace(order, result=secrets.token_hex(8))
    with locked(folder.path / "result.lock"), writing_json(folder.path / "order.json", order):
        folder.save_result(record)


def amend_result(folder: StudyFolder, order: Order, **findings: Any) -> None:
    """Only these fields change, since another follow-up may have ended meanwhile.

    Does nothing if a newer run has replaced the result that `order` follows.
    """
    with locked(folder.path / "result.lock"):
        if (present := _saved_order(folder)) and present.result == order.result:
            folder.save_result(replace(read_record(folder.result), **findings))


def order_of_result(folder: StudyFolder) -> Order:
    """The set-up may have been edited since. Raises, with the reason, if the order cannot be carried out again."""
    order = _saved_order(folder)
    if order is None and not folder.setup().table:
        raise MtsimError("This study came from a study file, which holds no rows and no models.")
    if order is None or not all(folder.place_of(upload).exists() for upload in order.uploads):
        raise MtsimError("Its files have been changed since it ran. Run it again from the set-up.")
    return order


def _saved_order(folder: StudyFolder) -> Order | None:
    return read_if_whole(folder.path / "order.json", Order)
