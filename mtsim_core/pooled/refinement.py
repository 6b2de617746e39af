"""More knots for the features whose cohort curve needs them.

Where tasks cover different ranges, whatever the cohort's curve misses would pass for a difference between them.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from mtsim_core._utils.arrays import Floats
from mtsim_core.pooled.basis import Basis, make_term
from mtsim_core.pooled.design import Rows

FINE_COLUMNS, MOST_REFINED = 24, 2
SIGNIFICANCE = 1e-4


def refined(basis: Basis, tasks: Sequence[Rows]) -> Basis:
    """By an F test of lack of fit, in a least-squares fit of one set of curves to the changes within all tasks."""
    sizes = np.array([len(task.y) for task in tasks])

    def within(columns: Floats) -> Floats:
        return columns - np.repeat(np.add.reduceat(columns, sizes.cumsum() - sizes) / sizes[:, None], sizes, axis=0)

    values, y = np.concatenate([task.values for task in tasks]), np.concatenate([task.y for task in tasks])
    coarse = within(basis(values))
    solve = np.linalg.pinv(coarse.T @ coarse, rtol=1e-10, hermitian=True)

    def unexplained(columns: Floats) -> Floats:
        return (columns := within(columns)) - coarse @ (solve @ (coarse.T @ columns))

    residuals, terms, gains = unexplained(y[:, None])[:, 0], list(basis.terms), {}
    left, degrees = residuals @ residuals, len(y) - len(tasks) - basis.size - FINE_COLUMNS
    for feature, term in enumerate(terms):
        if term.categorical or len(term.knots) < 3 or degrees < FINE_COLUMNS or left <= 1e-12 * y.var() * len(y):
            continue
        fine = make_term(values[:, feature], False, FINE_COLUMNS)
        if (added := len(fine.knots) - len(term.knots)) > 0:
            columns = unexplained(fine(values[:, feature]))
            pull = columns.T @ residuals
            gain = pull @ np.linalg.pinv(columns.T @ columns, rtol=1e-8, hermitian=True) @ pull
            if stats.f.sf(gain / added * degrees / max(left - gain, 1e-12 * left), added, degrees) < SIGNIFICANCE:
                gains[feature] = gain, fine
    for feature in sorted(gains, key=lambda feature: -gains[feature][0])[:MOST_REFINED]:
        terms[feature] = gains[feature][1]
    return Basis(tuple(terms))
