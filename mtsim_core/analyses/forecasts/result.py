"""What a study keeps for its forecasts, and what a study without them would need."""

from dataclasses import dataclass, replace

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import plural
from mtsim_core.analyses.forecasts.backtest import FARTHEST, FEWEST_TASKS, FEWEST_VISITS, Backtest, run_backtest
from mtsim_core.analyses.forecasts.endings import find_endings, find_unread_code
from mtsim_core.analyses.forecasts.records import Records
from mtsim_core.analyses.forecasts.states import States, find_states, forecast_latent
from mtsim_core.analyses.rates.features import numeric_features
from mtsim_core.analyses.rates.total import has_other_features, placed_under, total_fit
from mtsim_core.errors import MtsimError
from mtsim_core.models.context import FitContext
from mtsim_core.models.mixed import CohortParameters, MixedFit, NewFit
from mtsim_core.study.analysis import Result
from mtsim_core.study.result import StudyData


@dataclass(frozen=True, eq=False)
class Forecasts(Result):
    """From one model on all features and, unless the time is the only one, from another on the time alone."""

    cohorts: tuple[CohortParameters, ...]
    states: tuple[States, ...]
    backtest: Backtest | None
    """None where too few tasks could be tested, and for placed tasks until they have joined the study"""
    endings: tuple[str, ...]
    """What each task's record ends with, such as a death; empty where it may go on"""
    long_ago: tuple[bool, ...]
    """Whether the table goes on after a task's last visit for longer than any forecast reaches"""
    unread_code: str = ""
    """A column whose codes may stand for a death but do not say which; else empty"""

    def validate(self, tasks: int, features: int) -> None:
        sizes, test = [cohort.basis.size for cohort in self.cohorts], self.backtest
        whole = test is None or (len(test.within), len(test.calibrations)) == (sizes[0], len(sizes))
        whole &= len(self.endings) == len(self.long_ago) == tasks
        if not (whole and all(own.fits(tasks, size) for own, size in zip(self.states, sizes, strict=True))):
            raise ValueError("its forecasts do not fit its tasks")

    def take(self, tasks: Ints) -> "Forecasts":
        endings, long_ago = (tuple(part[task] for task in tasks) for part in (self.endings, self.long_ago))
        return replace(self, states=tuple(own.take(tasks) for own in self.states), endings=endings, long_ago=long_ago)

    def extended(self, count: int, new: "Forecasts | None") -> "Forecasts | None":
        return new and replace(
            self,
            states=tuple(map(States.extended, self.states, new.states)),
            endings=self.endings + new.endings,
            long_ago=self.long_ago + new.long_ago,
        )


def why_no_forecasts(data: StudyData) -> str | None:
    """What the study would need, as far as that is known before it is tested."""
    if data.mixed is None:
        return "Forecasts need the mixed model, and this study has another. Run it again with the model 'pooled'."
    if data.periods:
        return "Forecasts need whole records, and this study cuts them into periods. Run it again without those."
    if data.time not in [data.feature_names[place] for place in numeric_features(data)]:
        return (
            "Forecasts need the time of each visit, as a number or a date. Run the study again with a time column "
            "that is also a feature."
        )
    return None


def is_tested(data: StudyData) -> bool:
    return (found := data.result(Forecasts)) is not None and found.backtest is not None


def find_forecasts(context: FitContext, data: StudyData) -> Forecasts | None:
    time, backtest, fits = data.feature_index(data.time), None, list[MixedFit | NewFit]()
    stored = context.placed_in and context.placed_in.result(Forecasts)
    if context.placed_in is None:
        whole, total = context.fitted.additive_fit(), total_fit(context, data)
        assert whole and total
        own = [whole.fit, total.fit] if has_other_features(whole.fit, time) else [total.fit]
        fits, cohorts, backtest = [*own], tuple(fit.cohort for fit in own), run_backtest(own, time)
    elif stored:
        cohorts = stored.cohorts
        fits += [placed_under(cohort, context.placed_in, context.fitted.tasks, time) for cohort in cohorts]
    else:
        return None
    places = {task.name: place for place, task in enumerate(context.fitted.tasks)}
    order = np.array([places[name] for name in data.tasks])
    states = tuple(
        find_states(cohort, fit.design, fit.posterior, time).take(order)
        for cohort, fit in zip(cohorts, fits, strict=True)
    )
    assert context.cohort.table is not None
    records, tested = Records.of(data, context.cohort.table), stored.backtest if stored else backtest
    long_ago = records.known_until > states[0].origins + (FARTHEST * tested.ahead if tested else np.inf)
    endings = find_endings(records, stored.endings if stored else ())
    unread = "" if stored else find_unread_code(records, endings)
    return Forecasts(cohorts, states, backtest, endings, tuple(long_ago.tolist()), unread)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """The parts of a study whose forecasts were tested."""

    forecasts: Forecasts
    time: int
    backtest: Backtest

    @property
    def cohort(self) -> CohortParameters:
        return self.forecasts.cohorts[0]

    @property
    def states(self) -> States:
        return self.forecasts.states[0]

    @classmethod
    def of(cls, data: StudyData) -> "Forecaster":
        if reason := why_no_forecasts(data):
            raise MtsimError(reason)
        found = data.require(Forecasts, "This study is from an earlier mtsim, which made no forecasts. Run it again.")
        if found.backtest is None:
            raise MtsimError(
                f"Forecasts are tested first, which needs {FEWEST_TASKS} {plural(data.noun)} with {FEWEST_VISITS} "
                "visits or more. This study has fewer."
            )
        return cls(found, data.feature_index(data.time), found.backtest)

    def scores(self, tasks: Ints, values: Floats) -> Floats:
        """(3, rows): the estimate and the ends of its interval. NaN in `values` stands for an unknown one."""
        test, found, scores = self.backtest, self.forecasts, np.empty((3, len(tasks)))
        models = np.isnan(np.delete(values, self.time, axis=1)).all(axis=1) * (len(found.cohorts) - 1)
        for model in np.unique(models):
            cohort, rows = found.cohorts[model], models == model
            # The time is never unknown, so a model on that alone has no use for how features vary.
            within = np.zeros((cohort.basis.size,) * 2) if model else test.within
            states = found.states[model].take(tasks[rows])
            latent = forecast_latent(cohort, states, within, values[rows], self.time, test.soonest)
            scores[:, rows] = test.calibrations[model].scores(cohort.scale, latent)
        return scores
