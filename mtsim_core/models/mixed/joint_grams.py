"""The Gram matrices of several scores as one, allowing for the noise that they share at a visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.models.mixed.design import Design
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import Marginal, Posterior

LEAST_OWN_NOISE = 0.1
"""No mixture of scores counts as having less noise than this, or a total beside its parts would seem exact."""
VISITS_OF_THE_PRIOR = 10
"""A correlation is drawn toward 0 as by this many visits."""
VISITS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Score:
    """One score's tasks under its own mixed model."""

    design: Design
    posterior: Posterior
    places: Ints
    """Of its tasks, among those of all scores"""

    @cached_property
    def variances(self) -> Floats:
        """Of each column's coefficient over the tasks, whatever their class."""
        return self.posterior.prior.total_covariance.diagonal()

    @cached_property
    def varying(self) -> Ints:
        return np.flatnonzero(self.variances)

    @cached_property
    def whitened(self) -> Floats:
        """The varying columns, what the cohort's curves leave of the score, and what the task's own leave.

        The columns lie about the centres at which the prior holds each task's level.
        """
        design, prior, centres, parts = self.design, self.posterior.prior, self.posterior.grams.centres, []
        for batch in design.rows.batches:
            z, owner = design.z(batch), design.rows.owner[span := design.rows.of_batch(batch)]
            about = z if centres is None else z - centres[owner]
            fitted = about @ (prior.shares @ prior.means), np.vecdot(z, self.posterior.coefficients[owner])
            columns = np.column_stack([about[:, self.varying], *(design.sites.values[span] - each for each in fitted)])
            parts.append(design.whitened(columns, span) / np.sqrt(self.posterior.noises[owner, None]))
        return np.concatenate(parts)

    @property
    def exposure(self) -> Floats:
        """How much of the latent noise shows in each row: all in an exact score, and little at a ceiling."""
        return np.sqrt(self.design.noise.total / (self.design.noise.total + self.design.sites.variances))

    @property
    def visits(self) -> pd.DataFrame:
        """What tells each row's visit. With no time, the features do."""
        rows, tasks, when = self.design.rows, self.design.tasks, self.design.rows.times
        if not tasks[0].has_time or np.isnan(when).all():
            when = np.nansum(np.concatenate([task.values for task in tasks]), axis=1)[rows.order]
        keys = pd.DataFrame({"task": self.places[rows.owner], "when": when})
        return keys.assign(repeat=keys.groupby(["task", "when"], dropna=False).cumcount())


class Visits:
    """The rows of several scores side by side, by task, with zeros where a visit lacks a score."""

    def __init__(self, scores: Sequence[Score], tasks: int) -> None:
        self.scores = scores
        keys = pd.concat([score.visits for score in scores])
        visit = keys.groupby(list(keys.columns), dropna=False).ngroup().to_numpy()
        self._starts = keys["task"].to_numpy()[np.unique(visit, return_index=True)[1]].searchsorted(range(tasks + 1))
        self._visits = np.split(visit, np.cumsum([len(score.design.rows.y) for score in scores])[:-1])
        self._exposures = self._side_by_side([score.exposure[:, None] for score in scores])

    def _side_by_side(self, parts: Sequence[Floats]) -> Floats:
        wide = [np.zeros((self._starts[-1], part.shape[1])) for part in parts]
        for whole, visits, part in zip(wide, self._visits, parts, strict=True):
            whole[visits] = part
        return np.hstack(wide)

    def noise_correlation(self) -> Floats:
        """(scores, scores), from the residuals at the visits that have both."""
        exposures = self._exposures
        residuals = self._side_by_side([score.whitened[:, -1:] for score in self.scores]) * exposures
        residuals /= np.sqrt((residuals**2).sum(axis=0) / (exposures**2).sum(axis=0)).clip(1e-12)
        correlation = residuals.T @ residuals / (exposures.T**2 @ exposures**2 + VISITS_OF_THE_PRIOR)
        np.fill_diagonal(correlation, 1)
        sizes, axes = np.linalg.eigh(correlation)
        correlation = axes * sizes.clip(LEAST_OWN_NOISE) @ axes.T
        return correlation / np.sqrt(np.outer(correlation.diagonal(), correlation.diagonal()))

    def grams(self, correlation: Floats, columns: Sequence[Ints]) -> Grams:
        """On these `columns` of each score in turn. The intercepts and all other columns are integrated out."""
        z = self._side_by_side([score.whitened[:, :-2] for score in self.scores])
        y = self._side_by_side([score.whitened[:, -2:-1] for score in self.scores])
        whose = np.arange(len(self.scores)).repeat([len(score.varying) for score in self.scores])
        identity, sizes = np.eye(len(self.scores)), np.diff(self._starts)
        products = np.zeros((len(sizes), len(whose) + 1, len(whose) + 1))
        # Tasks with equally many visits are taken together, a few hundred visits at a time.
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            for tasks in np.array_split(alike, min(len(alike), 1 + len(alike) * size // VISITS_AT_ONCE)):
                visits = (self._starts[tasks, None] + np.arange(size)).ravel()
                # Exact scores give few patterns of exposure: one for each set of blanks.
                exposures, pattern = np.unique(self._exposures[visits], axis=0, return_inverse=True)
                shared = identity + (correlation - identity) * exposures[:, None] * exposures[:, :, None]
                apart = np.linalg.inv(np.linalg.cholesky(shared))[pattern]
                rows = np.dstack([apart[:, :, whose] * z[visits, None], np.matvec(apart, y[visits])])
                rows = rows.reshape(len(tasks), -1, len(whose) + 1)
                products[tasks] = rows.mT @ rows
        whole = Grams.of([products], 0.0, sizes.astype(float))
        kept = np.concatenate([np.isin(score.varying, own) for score, own in zip(self.scores, columns, strict=True)])
        variances = np.concatenate([score.variances[score.varying] for score in self.scores])
        left = Marginal(whole, np.diag(variances * ~kept), np.ones(len(products)))
        return Grams(left.zz[:, kept][:, :, kept], left.zy[:, kept], left.yy, whole.rows)
