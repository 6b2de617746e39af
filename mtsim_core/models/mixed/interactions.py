"""Interactions in the mixed model. Each is one more category, whose levels are the cells of its two features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.cohort.tasks import Schema
from mtsim_core.measure.ale import Interaction
from mtsim_core.models.cross_validation import units_of
from mtsim_core.models.mixed import Rows
from mtsim_core.models.mixed.basis import Term, make_term
from mtsim_core.models.mixed.inputs import AdditiveFit
from mtsim_core.models.mixed.rows import ROWS_AT_ONCE

COLUMNS_OF_A_NUMBER = 2
"""A straight line and one bend"""


def surface_terms(tasks: Sequence[Rows], schema: Schema) -> dict[int, Term]:
    """By the place of each interaction. The `schema` and the rows have them as their last features."""
    first = len(schema.features) - len(schema.interactions)
    return {
        place: _surface_term(np.concatenate([rows.values[:, place] for rows in tasks]), each, schema.categorical)
        for place, each in enumerate(schema.interactions, first)
    }


def _surface_term(cells: Floats, interaction: Interaction, categorical: Sequence[bool]) -> Term:
    """The products of the two features' columns, less all that each feature could do alone, made orthonormal."""
    levels, counts = np.unique(cells[~np.isnan(cells)].astype(np.intp), return_counts=True)
    if not len(levels):
        return make_term(cells, True, 1)
    places, roots = np.unravel_index(levels, interaction.shape), np.sqrt(counts / counts.sum())[:, None]
    one, other = (
        make_term((x := np.take(knots, own)).repeat(counts), categorical[feature], COLUMNS_OF_A_NUMBER)(x)
        for feature, knots, own in zip(interaction.features, interaction.knots, places, strict=True)
    )
    products = roots * (one[:, :, None] * other[:, None]).reshape(len(levels), -1)
    alone = roots * np.hstack([own[:, None] == np.unique(own) for own in places])
    left, sizes, right = np.linalg.svd(products - alone @ np.linalg.lstsq(alone, products)[0], full_matrices=False)
    kept = sizes > 1e-6
    values = (left @ right if len(kept) == len(right.T) and kept.all() else left[:, kept]) / roots
    return Term(levels.astype(float), values, np.zeros(values.shape[1]), True)


def product_scores(sample: AdditiveFit, pairs: Ints) -> Floats:
    """For each pair: the squared scores' excess over chance, its variance, and the sum of squares that it explains.

    Each task may have its own coefficient on a pair's product, so opposite interactions do not cancel.
    """
    batches = min(1 + sum(len(rows.y) for rows in sample.rows) // ROWS_AT_ONCE, len(sample.rows))
    return np.sum(
        [_scores(sample, places, pairs) for places in np.array_split(np.arange(len(sample.rows)), batches)], axis=0
    )


def _scores(sample: AdditiveFit, places: Ints, pairs: Ints) -> Floats:
    """Summed over the tasks at these `places`."""
    tasks, cohort = [sample.rows[place] for place in places], sample.fit.cohort
    owner = np.arange(len(tasks)).repeat([len(rows.y) for rows in tasks])
    values, y = np.concatenate([rows.values for rows in tasks]), np.concatenate([rows.y for rows in tasks])
    residuals = y - cohort.response(np.vecdot(cohort.basis(values), sample.fit.coefficients[places[owner]]))
    units = np.concatenate([units_of(sample.tasks[place], sample.rows[place].blocks) for place in places])
    _, firsts, units = np.unique(owner * (units.max() + 1) + units, return_index=True, return_inverse=True)

    ranks = pd.DataFrame(values[:, np.unique(pairs)]).groupby(owner).rank()
    ranks = (ranks - ranks.groupby(owner).transform("mean")).fillna(0).to_numpy()
    first, second = np.unique(pairs).searchsorted(pairs.T)
    products = ranks[:, first] * ranks[:, second]
    products -= (_sums(products, owner) / np.bincount(owner)[:, None])[owner]
    scores, of_unit = _sums(products * residuals[:, None], units), owner[firsts]
    squares = _sums(scores**2, of_unit)
    cross, known = _sums(scores, of_unit) ** 2 - squares, squares > 0
    squares = np.where(known, squares, 1)
    noise = 2 * (1 - _sums((scores**2 / squares[of_unit]) ** 2, of_unit)) * known
    return np.sum([cross / squares, noise, cross / _sums(products**2, owner).clip(1e-12)], axis=1)


def _sums(rows: Floats, groups: Ints) -> Floats:
    return csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1))) @ rows
