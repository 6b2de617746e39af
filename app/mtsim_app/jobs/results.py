"""A study's result and the job spec that it came from, which are written together."""

import secrets
from dataclasses import replace
from typing import Any

from mtsim_app.disk import locked, read_if_whole, writing_json
from mtsim_app.jobs.spec import JobSpec
from mtsim_app.workspace import StudyFolder
from mtsim_core.errors import MtsimError
from mtsim_core.results.study_data import StudyData
from mtsim_core.results.study_file import read_study


def save_result(folder: StudyFolder, data: StudyData, spec: JobSpec) -> None:
    spec = replace(spec, result=secrets.token_hex(8))
    with locked(folder.path / "result.lock"), writing_json(folder.path / "order.json", spec):
        folder.save_result(data)


def amend_result(folder: StudyFolder, spec: JobSpec, **findings: Any) -> None:
    """Only these fields change, since another follow-up may have ended meanwhile.

    Does nothing if a newer run has replaced the result that `spec` follows.
    """
    with locked(folder.path / "result.lock"):
        if (present := _saved_spec(folder)) and present.result == spec.result:
            folder.save_result(replace(read_study(folder.result), **findings))


def result_spec(folder: StudyFolder) -> JobSpec:
    """The set-up may have been edited since. Raises, with the reason, if the spec cannot be carried out again."""
    spec = _saved_spec(folder)
    if spec and spec.placing:
        raise MtsimError("This study has only the rows of those who were placed in it. Use the one that it came from.")
    if spec is None and not folder.setup().table:
        raise MtsimError("This study came from a study file, which holds no rows and no models.")
    if spec is None or not all(folder.upload_path(upload).exists() for upload in spec.uploads):
        raise MtsimError("Its files have been changed since it ran. Run it again from the set-up.")
    return spec


def _saved_spec(folder: StudyFolder) -> JobSpec | None:
    return read_if_whole(folder.path / "order.json", JobSpec)
