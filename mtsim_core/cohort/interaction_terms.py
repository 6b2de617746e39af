"""Interactions as further features of a cohort: each is a category whose levels are the cells of its surface."""

from dataclasses import replace
from itertools import product

import numpy as np

from mtsim_core.cohort.cohort import Cohort
from mtsim_core.cohort.tasks import Feature, Schema
from mtsim_core.measure import Interaction


def with_terms(cohort: Cohort) -> Cohort:
    """For comparing. Models take the cohort as it is."""
    schema = cohort.schema
    if not schema.interactions:
        return cohort
    terms = [_term(schema, interaction) for interaction in schema.interactions]
    tasks = tuple(
        replace(task, values=np.column_stack([task.values, *(each.cells(task.values) for each in schema.interactions)]))
        for task in cohort.tasks
    )
    return replace(cohort, schema=replace(schema, features=(*schema.features, *terms)), tasks=tasks)


def _term(schema: Schema, interaction: Interaction) -> Feature:
    one, other = (schema.features[place] for place in interaction.features)
    name = f"{one.name} × {other.name}"
    if any(feature.name == name for feature in schema.features):
        name += " (interaction)"
    cells = tuple(f"({one.reading(x)}, {other.reading(y)})" for x, y in product(*interaction.knots))
    return Feature(name, "category", cells, "interaction", "is what the two do together, beyond their own curves")
