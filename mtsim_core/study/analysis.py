"""What an analysis is, and the registry through which a study and its reports reach every one.

The command line reads the follow-ups as it starts, so this module imports no library.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache
from importlib import import_module
from numbers import Integral
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from mtsim_core._utils.extras import load_plugins
from mtsim_core.check_catalogue import Check
from mtsim_core.errors import MtsimError
from mtsim_core.options import Option

if TYPE_CHECKING:
    from mtsim_core._utils.arrays import Ints
    from mtsim_core.models.context import FitContext
    from mtsim_core.models.explanation import Summary
    from mtsim_core.study.comparison import Comparison
    from mtsim_core.study.result import StudyData

BUILT_IN = {
    "rates": "mtsim_core.analyses.rates.analysis:Rates",
    "forecasts": "mtsim_core.analyses.forecasts.analysis:NextVisit",
    "heterogeneity": "mtsim_core.analyses.heterogeneity.analysis:Differences",
    "attribute_effects": "mtsim_core.analyses.attributes.analysis:Attributes",
    "groups": "mtsim_core.analyses.groups.analysis:Groups",
    "period_tests": "mtsim_core.analyses.periods.analysis:Periods",
    "departures": "mtsim_core.analyses.groups.departures:OwnCourse",
    "distances": "mtsim_core.analyses.distances.analysis:Distances",
    "smoothing_effect": "mtsim_core.analyses.distances.smoothing:Smoothing",
    "checks": "mtsim_core.analyses.checks.analysis:Checks",
    "placing": "mtsim_core.analyses.placing.analysis:NewTasks",
    "changes": "mtsim_core.analyses.updates.analysis:Updates",
    "opening": "mtsim_core.analyses.updates.opening:Opens",
    "outcomes": "mtsim_core.analyses.outcomes.analysis:Outcomes",
    "resamples": "mtsim_core.analyses.stability.analysis:Stability",
    "borrowing": "mtsim_core.borrowing.analysis:Relatedness",
    "training": "mtsim_core.borrowing.analysis:NetworkTraining",
}
"""By name, in the order in which they run, and in which their sentences make the summary."""


class Result(Protocol):
    """What a study keeps of one analysis: a frozen dataclass of numbers, text, tuples, arrays and such dataclasses."""

    def validate(self, tasks: int, features: int) -> None:
        """Raise ValueError unless it fits a study of this size."""
        return

    def take(self, tasks: Ints) -> Self | None:
        """For the tasks in these places alone. None if it holds only of all of them together."""
        return None

    def extended(self, count: int, new: Self | None) -> Self | None:
        """With `count` tasks added at the end, and their own result if they have one. None if it cannot be kept."""
        return None


@dataclass(frozen=True)
class Findings:
    """What an analysis adds to a study, where that is more than its result."""

    results: Mapping[str, Result] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    summaries: tuple[Summary, ...] | None = None
    """In place of the study's own, where the models have been tested anew"""
    scores: tuple[Findings, ...] = ()
    """In a study of several scores, what it adds to each"""

    def applied(self, data: StudyData) -> StudyData:
        if self.scores:
            from mtsim_core.study.joining import join_scores

            return join_scores(data, list(map(Findings.applied, self.scores, data.parts)))
        summaries, checks = self.summaries or data.summaries, (*data.checks, *self.checks)
        return replace(data, results={**data.results, **self.results}, summaries=summaries, checks=checks)


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """How an analysis that takes long is asked for. The dashboard makes a job and a status line of it."""

    name: str
    """That of its analysis, which is also its keyword in `analyze` and its flag"""
    help: str
    job: str
    """The name of its folder among a study's jobs"""
    subject: str
    """What it measures"""
    work: str
    verb: str
    amounts: range | None = None
    """How much of it may be asked for; None if it is only on or off"""
    usual: int = True
    """The amount that the dashboard asks for"""
    automatic: bool = False
    """Whether the dashboard starts it unasked"""
    needs_target: bool = False

    @property
    def option(self) -> Option:
        return Option(help=self.help, syntax="whole" if self.amounts else "switch")

    def check_amount(self, amount: object) -> None:
        if (allowed := self.amounts) and not (isinstance(amount, Integral) and (amount == 0 or amount in allowed)):
            raise MtsimError(f"{self.name} is {amount!r}; it must be 0, or from {allowed[0]} to {allowed[-1]:,}.")

    def amount_in(self, data: StudyData) -> int:
        """How much of it a study has."""
        result = data.results.get(self.name)
        return len(result) if self.amounts and isinstance(result, Sized) else self.usual * (result is not None)


class Analysis:
    """One question about a study, with all that answers it. Subclass it, and pass an instance to `register_analysis`.

    It runs with every study if it overrides `compute`, and only when asked if it also has a `follow_up`. Otherwise it
    works from the stored study alone.

    Attributes
    ----------
    name : str
        Its result is ``data.results[name]``, in a study and in its file.
    result : type, optional
        The dataclass that `compute` returns, which subclasses `Result`.
    follow_up : FollowUp, optional
    sections : sequence of Section
        Its sentences, tables and charts, for the dashboard, the report and the workbook.
    computes_new_tasks : bool
        Whether `compute` also runs on tasks that are placed later, for `Result.extended`.
    uses_groups : bool
        Whether, under the mixed model, `compute` waits for the groups, which are then in `context.groups`. With several
        scores those are found on all together.
    per_score : bool
        In a study of several scores, `compute` always runs on each score alone. By default its checks, sentences and
        sections are then repeated for each. If False, they are given the whole study, whose features are the terms.
    one_score : bool
        Whether its follow-up is refused in a study of several scores.
    absent : str
        What to tell somebody who asks for a table that the study lacks.
    topic : str
        The label of its line in the summary, which it shares with any others of that topic.
    lacking_headline : str
        What the summary says of a study for which it has no findings.

    Examples
    --------
    >>> class Size(Analysis):
    ...     name = "size"
    ...     def headline(self, view):
    ...         return f"There are {len(view.data.tasks)} tasks."
    >>> Size().when
    'from the stored study'
    """

    name: str
    result: type[Result] | None = None
    follow_up: FollowUp | None = None
    sections: Sequence[Any] = ()
    computes_new_tasks = False
    uses_groups = False
    per_score = True
    one_score = False
    absent = ""
    topic = "Also"
    lacking_headline = ""

    @property
    def when(self) -> Literal["with every study", "as a follow-up", "from the stored study"]:
        """When it runs."""
        if self.follow_up:
            return "as a follow-up"
        return "from the stored study" if type(self).compute is Analysis.compute else "with every study"

    def applies(self, data: StudyData) -> bool:
        """Whether the study has what it requires. If not, it neither runs nor shows."""
        return True

    def has_findings(self, data: StudyData) -> bool:
        """Whether its checks, sentences and sections have anything to go on."""
        return self.applies(data) and (self.result is None or isinstance(data.results.get(self.name), self.result))

    def obstacle(self, data: StudyData) -> str | None:
        """Why its follow-up cannot be done, where the stored study shows that. The dashboard then does not offer it."""
        return None

    def check_rows(self, context: FitContext) -> None:
        """Raise MtsimError if a follow-up cannot be done on these rows. It is called before any model is fitted."""

    def estimate_seconds(self, context: FitContext, data: StudyData, amount: int) -> float:
        """How long a follow-up would take. The dashboard asks first if that is long."""
        return 0.0

    def compute(self, context: FitContext, data: StudyData, amount: int) -> Result | Findings | None:
        """Its result, for `data.tasks`. `amount` is how much of a follow-up was asked for.

        `context` has the models, and the rows as `context.cohort.tasks`, which include any that were set aside.
        """
        return None

    def migrate(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A result as any earlier version stored it, with the fields that `result` has today."""
        return stored

    def without_columns(self, result: Any, names: Sequence[str]) -> Any:
        """Its result with no value of these attributes and no level of these features, which may identify people."""
        return result

    def among_scores(self, result: Any, count: int) -> Any:
        """One score's result in a study of `count` scores, with its tests corrected for that."""
        return result

    def checks(self, comparison: Comparison) -> Iterable[Check | None]:
        """What may make its findings mislead, under the weights in force."""
        return ()

    def headline(self, view: Any) -> str:
        """Its sentences in the study's summary, from a `StudyView`. They must be quick enough to follow the weights."""
        return ""

    def joint_headline(self, view: Any, scores: Sequence[Any]) -> str:
        """Of several scores at once, with a view of each. If it is empty, each score's `headline` stands."""
        return ""

    def late_headline(self, view: Any) -> str:
        """Those that need every resample. The dashboard adds them once the rest is drawn."""
        return ""

    def details(self, view: Any) -> str:
        """What follows its `headline`, such as intervals and caveats. Pages fold it away."""
        return ""


_REGISTERED: dict[str, Analysis] = {}


def register_analysis(analysis: Analysis) -> None:
    """Add an analysis to every study, in Python, the command line, the dashboard and the exports.

    For the command line and the dashboard to find it, call this in a module that your package names in the entry point
    group ``mtsim.plugins``.

    Parameters
    ----------
    analysis : Analysis
        It takes the place of one that was registered under the same name.

    Examples
    --------
    >>> class Again(Analysis):
    ...     name = "borrowing"
    >>> register_analysis(Again())
    Traceback (most recent call last):
    mtsim_core.errors.MtsimError: mtsim has an analysis called 'borrowing'. Choose another name.
    """
    if not isinstance(analysis, Analysis):
        raise MtsimError(f"register_analysis takes an instance of a subclass of Analysis, not {analysis!r}.")
    name, follow_up = getattr(analysis, "name", ""), analysis.follow_up
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise MtsimError(f"An analysis needs a name of small letters, digits and underscores, not {name!r}.")
    if name in BUILT_IN:
        raise MtsimError(f"mtsim has an analysis called '{name}'. Choose another name.")
    if not is_dataclass(analysis.result) and (analysis.result or follow_up):
        raise MtsimError(f"The analysis '{name}' needs a dataclass as its result.")
    if follow_up and follow_up.name != name:
        raise MtsimError(f"The follow-up of the analysis '{name}' must have that name too.")
    _REGISTERED[name] = analysis


@cache
def _built_in() -> dict[str, Analysis]:
    return {name: resolve_name(path)() for name, path in BUILT_IN.items()}


def analyses() -> dict[str, Analysis]:
    load_plugins()
    return _built_in() | _REGISTERED


def follow_ups() -> dict[str, FollowUp]:
    """A built-in one stands in its package's `__init__`, so that listing them loads no analysis."""
    load_plugins()
    own = [getattr(import_module(path.rpartition(".")[0]), "FOLLOW_UP", None) for path in BUILT_IN.values()]
    return {each.name: each for each in (*own, *(other.follow_up for other in _REGISTERED.values())) if each}


def analyses_of(data: StudyData) -> list[Analysis]:
    """Those that have something to say of a study."""
    return [analysis for analysis in analyses().values() if has_findings(analysis, data)]


def has_findings(analysis: Analysis, data: StudyData) -> bool:
    return any(map(analysis.has_findings, data.parts if analysis.per_score else [data]))


def extend_results(old: StudyData, new: StudyData) -> dict[str, Result]:
    """The results for the tasks of `old`, followed by those of `new`."""
    joined = {name: result.extended(len(new.tasks), new.results.get(name)) for name, result in old.results.items()}
    return {name: result for name, result in joined.items() if result is not None}


def take_results(data: StudyData, tasks: Ints) -> dict[str, Result]:
    return {name: part for name, result in data.results.items() if (part := result.take(tasks)) is not None}
