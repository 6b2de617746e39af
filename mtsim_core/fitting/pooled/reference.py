"""A finished study's pooled model, applied to new tasks. It needs the study alone, and none of the cohort's rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Bools, Floats
from mtsim_core.explain.bootstrap import Resampled
from mtsim_core.fitting.pooled.curves import CohortBins
from mtsim_core.fitting.pooled.inputs import pooled_rows
from mtsim_core.fitting.pooled.model import PooledModel
from mtsim_core.pooled import CohortParameters, NewFit, Rows, fit_new_tasks
from mtsim_core.progress import Progress
from mtsim_core.results.pooled import PooledResult
from mtsim_core.results.study_data import StudyData


@dataclass(eq=False, kw_only=True)
class ReferenceModel(PooledModel):
    study: StudyData

    @property
    def _result(self) -> PooledResult:
        assert self.study.pooled is not None
        return self.study.pooled

    @property
    def cohort(self) -> CohortParameters:
        return self._result.cohort

    @cached_property
    def rows(self) -> list[Rows]:
        used = self.study.curves.lengths.max(axis=0) > 0
        return [pooled_rows(task, used) for task in self.tasks]

    @cached_property
    def _new_fit(self) -> NewFit:
        return fit_new_tasks(self.cohort, self.rows)

    @property
    def coefficients(self) -> Floats:
        return self._new_fit.posterior.coefficients

    @cached_property
    def _bins(self) -> CohortBins:
        curves, features = self.study.curves, np.arange(len(self.study.features))
        return CohortBins.from_outline(curves[curves.lengths.argmax(axis=0), features], self.settings.seed)

    def resamples(self, count: int, progress: Progress) -> dict[str, Resampled]:
        """Each draw moves with the cohort's own, which holds the doubt about the cohort's curves."""
        assert self.study.resamples is not None
        random, old = np.random.default_rng(self.settings.seed), self.study.reference
        curves = self._curves(np.stack([self._new_fit.posterior.draw(random) for _ in range(count)]))
        known = ~np.isnan(own := self.study.curves.effect[old])
        moves = [np.where(known, draw[old] - own, 0).sum(axis=0) for draw in self.study.resamples.effect]
        effect = curves.effect + (np.array(moves) / known.sum(axis=0).clip(1))[:, None, :, : curves.effect.shape[-1]]
        importances = self._importances(curves)[1]
        return {task.name: Resampled(effect[:, place], importances[:, place]) for place, task in enumerate(self.tasks)}

    def stored(self) -> dict[str, Any]:
        fit, differs = self._new_fit, self.study.heterogeneity is not None and any(self.study.heterogeneity.differs)
        too_few: Bools = self._too_few(fit.own_shares, differs)
        parts = fit.posterior.membership, self._result.separating, tuple(too_few.tolist()), self._ranges
        return {"pooled": PooledResult(self.cohort, *parts, tuple(fit.fits.tolist()))}
