"""Several scores' studies side by side, as one study whose features are the terms, such as 'MMSE ~ age'.

Curves stay in each score's own units. Distances are in units of each score's `scale`, so that they can be added.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core._utils.wording import listing
from mtsim_core.check_catalogue import MODEL_CHOSEN, Check
from mtsim_core.cohort.tasks import Target
from mtsim_core.measure.curves import Curves
from mtsim_core.measure.weighting import normalised
from mtsim_core.models.explanation import Summary
from mtsim_core.models.mixed.heterogeneity import SIGNIFICANCE, Heterogeneity
from mtsim_core.models.mixed.stored import Certainty, MixedResult
from mtsim_core.study.resamples import Resamples
from mtsim_core.study.result import StudyData, term_name


def join_scores(whole: StudyData, parts: Sequence[StudyData]) -> StudyData:
    """`whole` gives the tasks and all that is of no one score. Each of the `parts` has some of those tasks."""
    layout = _Layout(whole.tasks, parts)
    results = dict(whole.results)
    if heterogeneity := _heterogeneity(parts):
        results["heterogeneity"] = heterogeneity
        parts = [_with_verdicts(part, heterogeneity, own) for part, own in zip(parts, layout.terms, strict=True)]
    if resamples := _resamples(layout):
        results["resamples"] = resamples
    (distances, overlap), no_pairs = _pairs(layout), np.empty((0, 0, 0))
    curves = zip(*((c.edges, c.effect, c.share, c.masses) for c in (part.curves for part in parts)), strict=True)
    return replace(
        whole,
        scores=tuple(replace(part, distances=no_pairs, overlap=no_pairs) for part in parts),
        target=Target(listing((part.target.name for part in parts), 4, quote=False)),
        features=tuple(replace(each, name=term_name(part, each.name)) for part in parts for each in part.features),
        axes=tuple(axis for part in parts for axis in part.axes),
        scale=1.0,
        summaries=tuple(map(_summary, layout.by_task([[(p, each) for each in p.summaries] for p in parts]))),
        curves=Curves(*map(layout.side_by_side, curves)),
        smoothed=None if parts[0].smoothed is None else layout.side_by_side([part.shown.effect for part in parts]),
        importances=normalised(layout.side_by_side([normalised(part.importances) for part in parts], 0.0)),
        distances=distances,
        overlap=overlap,
        mixed=_mixed(layout, len(whole.new_tasks), whole.mixed if whole.scores else None),
        checks=joined_checks(parts),
        results=results,
    )


def joined_checks(parts: Sequence[StudyData]) -> tuple[Check, ...]:
    return merged_checks(parts, [[_reworded(each) for each in part.checks] for part in parts])


def with_joined_resamples(whole: StudyData) -> StudyData:
    """They repeat its scores' own, so a file leaves them out."""
    resamples = whole.scores and _resamples(_Layout(whole.tasks, whole.scores))
    return whole.with_results(resamples=resamples) if resamples else whole


class _Layout:
    """Where each part's tasks and features stand among all."""

    def __init__(self, tasks: Sequence[str], parts: Sequence[StudyData]) -> None:
        places, ends = {name: place for place, name in enumerate(tasks)}, np.cumsum([len(p.features) for p in parts])
        self.parts, self.count = parts, len(tasks)
        self.tasks: list[Ints] = [np.array([places[name] for name in part.tasks]) for part in parts]
        self.terms = [slice(end - len(part.features), end) for part, end in zip(parts, ends.tolist(), strict=True)]

    def side_by_side(self, arrays: Sequence[Floats], fill: float = np.nan) -> Floats:
        """Each is (its tasks, its features, ...). What a task lacks, or lies past a curve's end, is `fill`."""
        rest = np.max([array.shape[2:] for array in arrays], axis=0).astype(int)
        joined = np.full((self.count, self.terms[-1].stop, *rest), fill)
        for array, tasks, terms in zip(arrays, self.tasks, self.terms, strict=True):
            joined[:, terms, *(slice(size) for size in array.shape[2:])][tasks] = array
        return joined

    def by_task(self, values: Sequence[Any]) -> list[list[Any]]:
        """From each part's value for each of its tasks, to each task's values in the parts that it has."""
        own: list[list[Any]] = [[] for _ in range(self.count)]
        for tasks, of_part in zip(self.tasks, values, strict=True):
            for task, value in zip(tasks, of_part, strict=True):
                own[task].append(value)
        return own


def _pairs(layout: _Layout) -> tuple[Floats, Floats]:
    """The distances and overlaps, if every part has its own."""
    count = layout.count if all(part.has_pairs for part in layout.parts) else 0
    shape = layout.terms[-1].stop, count, count
    distances, overlap = np.full(shape, np.nan), np.zeros(shape)
    for part, tasks, terms in zip(layout.parts, layout.tasks, layout.terms, strict=True) if count else ():
        own = terms, tasks[:, None], tasks
        distances[own], overlap[own] = part.distances, part.overlap
    return distances, overlap


def _summary(own: Sequence[tuple[StudyData, Summary]]) -> Summary:
    """In units of each score's scale. Each score's own errors are in its part."""
    summaries = [summary for _, summary in own]
    variance = float(np.mean([summary.variance / part.scale**2 for part, summary in own]))
    least_known = max(summaries, key=lambda each: (each.origin != "fitted", not each.tested))
    rows = max(summary.rows for summary in summaries)
    return replace(least_known, rows=rows, mean=0.0, variance=variance, loss=None, measured=None, unexplained=None)


def _heterogeneity(parts: Sequence[StudyData]) -> Heterogeneity | None:
    """Each further term is one more chance of a false alarm, so the verdicts allow for all of them."""
    if not any(part.heterogeneity for part in parts):
        return None
    found = [part.heterogeneity or _untested(len(part.features)) for part in parts]
    p, differs = np.concatenate([each.p for each in found]), np.concatenate([each.differing for each in found])
    differs &= p * np.count_nonzero(~np.isnan(p)) < SIGNIFICANCE
    lasting = np.concatenate([each.p if each.p_lasting is None else each.p_lasting for each in found])
    spread = np.concatenate([each.spread for each in found])
    return Heterogeneity(spread, p, tuple(differs.tolist()), p_lasting=lasting)


def _untested(features: int) -> Heterogeneity:
    return Heterogeneity(np.full(features, np.nan), np.full(features, np.nan), (False,) * features)


def _with_verdicts(part: StudyData, joined: Heterogeneity, terms: slice) -> StudyData:
    own, tests = part.heterogeneity, int(np.count_nonzero(~np.isnan(joined.p)))
    return part.with_results(heterogeneity=replace(own, differs=joined.differs[terms], tests=tests)) if own else part


def _resamples(layout: _Layout) -> Resamples | None:
    found = [part.resamples for part in layout.parts if part.resamples]
    if len(found) < len(layout.parts):
        return None

    def joined(arrays: Sequence[Floats], fill: float = np.nan) -> Floats:
        moved = layout.side_by_side([np.moveaxis(array, 0, 2) for array in arrays], fill)
        return np.ascontiguousarray(np.moveaxis(moved, 2, 0))

    return Resamples(
        tuple(map(all, layout.by_task([each.validated for each in found]))),
        joined([each.effect for each in found]),
        normalised(joined([normalised(each.importances) for each in found], 0.0)),
        joined([each.noise for each in found]),
    )


def _mixed(layout: _Layout, new_tasks: int, before: MixedResult | None) -> MixedResult | None:
    """With the classes from `before`, or one. A task has too few visits only if that holds for all its scores."""
    found = [part.mixed for part in layout.parts if part.mixed]
    if len(found) < len(layout.parts):
        return None
    fits = layout.by_task([(1.0,) * each.reference.stop + each.new_fits for each in found])
    known, joint = (before.probabilities, before.joint) if before else (np.empty((0, 1)), None)
    unknown = np.ones((layout.count - len(known), known.shape[1]))
    return MixedResult(
        cohort=None,
        joint=joint,
        probabilities=np.vstack([known, unknown]),
        separating=before.separating if before else (False,) * layout.terms[-1].stop,
        too_few=tuple(map(all, layout.by_task([each.too_few for each in found]))),
        ranges=layout.side_by_side([each.ranges for each in found]),
        new_fits=tuple(min(1.0, min(own) * len(own)) for own in fits[layout.count - new_tasks :]),
        certainty=_certainty(layout),
    )


def _certainty(layout: _Layout) -> Certainty | None:
    """Of a score that a task lacks, nothing is known. One on which tasks do not differ has nothing to know."""
    found = [part.certainty for part in layout.parts if part.certainty]
    if len(found) < len(layout.parts):
        return None
    shares = layout.side_by_side([each.own_shares[:, None] for each in found], 0.0)
    differ = [bool(part.heterogeneity and any(part.heterogeneity.differs)) for part in layout.parts]
    counted = [terms.start for terms, own in zip(layout.terms, differ, strict=True) if own or not any(differ)]
    visits = tuple(map(max, layout.by_task([each.visits for each in found])))
    return Certainty(visits, shares[:, counted].mean(axis=1), layout.side_by_side([e.errors for e in found], 0.0))


def _reworded(check: Check) -> Check:
    """A task that one score's run has set aside is still compared on its other scores."""
    if not check.message.startswith("Set aside"):
        return check
    return replace(check, message=check.message.replace("Set aside", "On this score alone, set aside", 1))


def merged_checks(parts: Sequence[StudyData], checks: Sequence[Sequence[Check]]) -> tuple[Check, ...]:
    """Each part's `checks` as those of the whole study: once each, and with its scores unless it holds of all."""
    holders: dict[Check, list[StudyData]] = {}
    for part, own in zip(parts, checks, strict=True):
        for check in dict.fromkeys(own):
            holders.setdefault(check, []).append(part)
    return tuple(
        replace(
            check,
            message=_with_scores(check.message, parts if check.code == MODEL_CHOSEN.code else own, len(parts)),
            features=tuple(term_name(part, name) for part in own for name in check.features),
        )
        for check, own in holders.items()
    )


def _with_scores(words: str, parts: Sequence[StudyData], scores: int) -> str:
    """`words` hold of these `parts`, and are to say so unless those are all the `scores`."""
    names = [part.target.name for part in parts]
    if len(names) == scores or all(f"'{name}'" in words for name in names):
        return words
    return f"{listing(names, 20, quote=False)}: {words}"
