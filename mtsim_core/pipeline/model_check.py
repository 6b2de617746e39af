"""A look at uploaded models before the study runs."""

from dataclasses import dataclass

import pandas as pd

from mtsim_core.errors import ModelError
from mtsim_core.fitting.model_sources import ToFit
from mtsim_core.inputs import Inputs
from mtsim_core.models.external.test_prediction import TestPrediction, try_model
from mtsim_core.models.step import Step
from mtsim_core.pipeline.prepare_models import open_context


@dataclass(frozen=True)
class TaskModel:
    """One task's row. With no `label` and no `problem`, mtsim fits its model. A `blocking` problem stops the study."""

    task: str
    label: str | None = None
    test: TestPrediction | None = None
    problem: str | None = None
    blocking: bool = False


@dataclass(frozen=True)
class ModelCheck:
    """`labels` are the models that a task can be given by hand, and `problems` are about files of no task."""

    rows: tuple[TaskModel, ...]
    labels: tuple[str, ...]
    problems: tuple[str, ...]
    classes: tuple[str, ...]


def check_models(table: pd.DataFrame, inputs: Inputs) -> ModelCheck:
    with open_context(table, inputs) as context:
        sources = context.assignment.sources
        given = [task for task in context.cohort.tasks if not isinstance(sources[task.name], ToFit)]
        outcomes = context.take(Step(try_model, TestPrediction), "Trying the models", given)
    rows = []
    for task in context.cohort.tasks:
        source, outcome = sources[task.name], outcomes.get(task.name)
        label = getattr(source, "label", None)
        if isinstance(outcome, ModelError):
            rows.append(TaskModel(task.name, label, None, str(outcome), getattr(source, "blocking", False)))
        else:
            rows.append(TaskModel(task.name, label, outcome))
    return ModelCheck(
        tuple(rows),
        tuple(context.catalogue.candidates),
        context.assignment.problems,
        context.cohort.schema.target.classes,
    )
