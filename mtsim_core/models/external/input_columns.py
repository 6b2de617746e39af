"""Which columns someone else's model takes."""

import re
from collections.abc import Iterator
from typing import Any

from mtsim_core._utils.wording import counted, listing
from mtsim_core.cohort.tasks import Schema, Task
from mtsim_core.errors import ModelError
from mtsim_core.models.external.inspection import count_inputs, input_names


def candidate_inputs(model: Any, task: Task, schema: Schema) -> Iterator[list[str]]:
    """Lists of columns to try, the likeliest first. A model that names its columns has only one."""
    assert task.frame is not None
    roles, features = schema.columns, [feature.name for feature in schema.features]
    names, count = input_names(model), count_inputs(model)
    if names is not None:
        present = task.frame.columns.tolist()
        names = [_as_the_table_spells(name, present) for name in names]
        lacking = [name for name in names if name not in present]
        if lacking:
            raise ModelError(
                f"The model was fitted on {listing(lacking)}, which the table lacks. "
                "Add those columns, or give a pipeline that makes them."
            )
        yield names
        return
    if roles.model_columns is not None:
        yield list(roles.model_columns)
        return
    if count in (None, len(features)):
        yield features

    with_task = [name for name in task.frame.columns if name not in roles.targets and name not in roles.same]
    others = [name for name in with_task if name != roles.task]
    candidates = [
        features,
        [name for name in others if name not in roles.exclude],
        [name for name in features if task.frame[name].notna().any()],
        others,
        [name for name in with_task if name not in roles.exclude],
        with_task,
        [*with_task, *roles.same] if count is None else features,
    ]
    fitting = [list(names) for names in dict.fromkeys(map(tuple, candidates)) if count in (None, len(names))]
    if not fitting:
        raise ModelError(
            f"The model takes {counted(int(count or 0), 'unnamed column')}, but the study has "
            f"{counted(len(features), 'feature')}. Set the model's columns, in the order that it was fitted on."
        )
    yield from (names for names in fitting if names != features)


def _as_the_table_spells(name: str, columns: list[str]) -> str:
    """LightGBM and ONNX put underscores in place of spaces and signs."""
    alike = [] if name in columns else [column for column in columns if _bare(column) == _bare(name)]
    return alike[0] if len(alike) == 1 else name


def _bare(name: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "_", name).strip("_")
