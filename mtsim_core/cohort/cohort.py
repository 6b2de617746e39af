"""All the tasks of a table, with the class that is explained and the interactions that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from mtsim_core import check_catalogue
from mtsim_core._utils.wording import label, listing, natural
from mtsim_core.check_catalogue import Check
from mtsim_core.cohort.encoding import MOST_CLASSES, class_key
from mtsim_core.cohort.outcomes import Outcome
from mtsim_core.cohort.periods import Periods
from mtsim_core.cohort.tasks import Attribute, Feature, Schema, Task
from mtsim_core.errors import MtsimError
from mtsim_core.measure.ale import Interaction


@dataclass(frozen=True, eq=False)
class Cohort:
    schema: Schema
    tasks: tuple[Task, ...]
    attributes: dict[str, Attribute]
    """Columns that are constant within each task, with one value for each of the tasks."""
    checks: tuple[Check, ...]
    outcome: Outcome | None = None
    periods: Periods | None = None
    table: pd.DataFrame | None = None
    """All its rows and columns, for what they say beside the features"""


def with_class(cohort: Cohort, wanted: str | None, model_classes: Sequence[str]) -> Cohort:
    """Where target or models are about classes, pick one, and make each task's target 1 for it and 0 otherwise."""
    target = cohort.schema.target
    if wanted is None and not target.classes and not model_classes:
        return cohort
    codes = dict(enumerate(target.classes))
    if not codes:
        found = np.unique(np.concatenate([[], *(task.y for task in cohort.tasks if task.y is not None)]))
        codes = {value: label(value) for value in found[~np.isnan(found)]}
        if len(codes) > MOST_CLASSES:
            raise MtsimError(
                f"A class is explained, but the target '{target.name}' has {len(codes):,} different values. "
                f"Choose a target with at most {MOST_CLASSES} classes, or use models that predict a number."
            )
        # A score's classes go by their labels, unless the user or the models name them by their codes.
        texts, named = dict(target.value_labels), set(model_classes or [wanted or ""])
        if named & set(texts.values()):
            codes = {value: texts.get(value, name) for value, name in codes.items()}
    classes = tuple(codes.values()) or tuple(natural(set(model_classes)))
    matching = [name for name in classes if wanted is None or class_key(name) == class_key(wanted)]
    if not matching:
        known = f"The classes are {listing(classes, MOST_CLASSES)}." if classes else "No model is a classifier."
        raise MtsimError(f"There is no class '{wanted}'. {known}")
    yes = [name for name in matching if name.lower() == "yes"]  # a file may code it 1, and no as 2
    target = replace(target, classes=classes, chosen=(yes or matching)[-1])
    hits = [code for code, name in codes.items() if name == target.chosen]
    tasks = tuple(
        task if task.y is None else replace(task, y=np.where(np.isnan(task.y), np.nan, np.isin(task.y, hits)))
        for task in cohort.tasks
    )
    checks = cohort.checks
    if wanted is None:
        remedy = f"Choose another of {listing(classes)} as the class to explain, if that is the one you care about."
        checks += (check_catalogue.CLASS_CHOSEN(f"The curves show the {target.label}.", remedy=remedy),)
    return replace(cohort, schema=replace(cohort.schema, target=target), tasks=tasks, checks=checks)


def with_terms(cohort: Cohort) -> Cohort:
    """For comparing. Models take the cohort as it is."""
    schema = cohort.schema
    if not schema.interactions:
        return cohort
    terms = [_term(schema, interaction) for interaction in schema.interactions]
    tasks = tuple(with_cells(task, schema.interactions) for task in cohort.tasks)
    return replace(cohort, schema=replace(schema, features=(*schema.features, *terms)), tasks=tasks)


def with_cells(task: Task, interactions: Sequence[Interaction]) -> Task:
    cells = [each.cells(task.values) for each in interactions]
    return replace(task, values=np.column_stack([task.values, *cells])) if cells else task


def _term(schema: Schema, interaction: Interaction) -> Feature:
    one, other = (schema.features[place] for place in interaction.features)
    name = f"{one.name} × {other.name}"
    if any(feature.name == name for feature in schema.features):
        name += " (interaction)"
    cells = tuple(f"({one.reading(x)}, {other.reading(y)})" for x, y in product(*interaction.knots))
    return Feature(name, "category", cells, "interaction", "is what the two do together, beyond their own curves")
