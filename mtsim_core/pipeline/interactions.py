"""The stage that chooses the pairs of features on which all tasks are also compared."""

from dataclasses import replace

import numpy as np

from mtsim_core.analyses.heterogeneity.sample_fit import sample_places
from mtsim_core.errors import MtsimError
from mtsim_core.explain.interactions import PairStrengths, pair_strengths
from mtsim_core.fitting.context import FitContext
from mtsim_core.measure import Interaction, pooled_axis
from mtsim_core.models.step import Step

MOST_INTERACTIONS, TASKS_TRIED = 20, 24
KNOTS, MOST_LEVELS = 6, 8


def choose_interactions(context: FitContext) -> tuple[Interaction, ...]:
    """The strongest pairs, on average over a sample of the tasks."""
    cohort, wanted = context.cohort, context.settings.interactions
    if not wanted:
        return ()
    if wanted > MOST_INTERACTIONS:
        raise MtsimError(f"interactions is {wanted:,}; the most is {MOST_INTERACTIONS}.")
    knots = [
        pooled_axis(np.concatenate([task.values[:, place] for task in cohort.tasks]), KNOTS, categorical).knots
        for place, categorical in enumerate(cohort.schema.categorical)
    ]
    usable = np.array([2 <= len(own) <= MOST_LEVELS for own in knots])
    pairs = np.argwhere(np.triu(np.outer(usable, usable), 1))
    if not len(pairs):
        raise MtsimError(
            f"An interaction needs two features that vary, and a category of at most {MOST_LEVELS} levels. "
            "Add a feature, or set interactions to 0."
        )
    tried = [cohort.tasks[place] for place in sample_places(len(cohort.tasks), TASKS_TRIED, context.settings.seed)]
    outcomes = context.take(Step(pair_strengths, PairStrengths), "Looking for interactions", tried).values()
    strengths = np.zeros((len(knots), len(knots))) + sum(
        outcome.strengths for outcome in outcomes if isinstance(outcome, PairStrengths)
    )
    strongest = pairs[np.argsort(-strengths[*pairs.T].round(12), kind="stable")[:wanted]].tolist()
    return tuple(Interaction((one, other), (knots[one], knots[other])) for one, other in strongest)


def with_interactions(context: FitContext, interactions: tuple[Interaction, ...]) -> FitContext:
    schema = replace(context.cohort.schema, interactions=interactions)
    if context.cohort_model:  # in place, since it holds its fit
        context.cohort_model.schema = schema
    return replace(context, cohort=replace(context.cohort, schema=schema))
