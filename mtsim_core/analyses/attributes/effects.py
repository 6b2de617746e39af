"""The effects of a study's attributes, as it stores them."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

from mtsim_core._utils.arrays import Bools, Floats, Ints, freeze_arrays
from mtsim_core._utils.caching import memoize
from mtsim_core._utils.parallel import one_thread
from mtsim_core._utils.wording import rounded
from mtsim_core.analyses.attributes.by_distances import ByDistances
from mtsim_core.analyses.attributes.by_mixed_model import LEVEL, ByMixedModel
from mtsim_core.analyses.attributes.coding import FEWEST_UNITS, Coded, Units, code_attributes
from mtsim_core.analyses.attributes.outcomes import seeming_outcomes
from mtsim_core.analyses.attributes.permutation import orthonormal
from mtsim_core.analyses.attributes.ranges import uneven_features
from mtsim_core.analyses.attributes.shift import Shift
from mtsim_core.analyses.rates.features import time_feature
from mtsim_core.models.mixed.inputs import AdditiveFit
from mtsim_core.study.analysis import Result
from mtsim_core.study.result import StudyData

SIGNIFICANCE = 0.05
FOR_THE_LEVELS = 0.15
"""Their tests' share of the error rate. It is small, since a study is about change."""
OF_THE_LEVEL = "(level)"
LEAST_LINK = 0.3
"""A correlation under which one attribute can hardly stand in for another"""
COLUMNS = ("attribute", "feature", "contrast", "estimate", "low", "high", "p", "p_adjusted", "explained")


@dataclass(frozen=True, eq=False)
class Effect:
    """By how much the slope on a feature is higher at one level of an attribute than at another."""

    attribute: str
    feature: str | None
    """None for the score itself, on average over the record"""
    levels: tuple[str, str] | None
    """The one that is higher by `estimate`, and the other; None for a number"""
    step: float | None
    """By how much a number is higher"""
    between: tuple[str, str] | None
    """A categorical feature has no slope: it is the score at the first of these levels, less that at the second."""
    falling: bool | None
    """Whether both sides of the contrast fall, or both rise; None if only one does"""
    estimate: float
    low: float
    high: float
    p: float
    p_adjusted: float
    explained: float
    bands: Floats | None = None
    """(3, levels, knots): each level's mean curve, and its 95% band. Only an attribute's first feature has them."""
    outcome: bool = False
    """Whether the attribute seems to be known only after the visits, so that it explains nothing"""
    stretch: tuple[str, str, str] | None = None
    """A feature and two of its values, where the two levels have rows together only between those"""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @property
    def found(self) -> bool:
        return self.p_adjusted < SIGNIFICANCE

    @property
    def contrast(self) -> str:
        words = " - ".join(self.levels) if self.levels else f"+{rounded(self.step)}"
        return (f"{words}, on {' - '.join(self.between)}" if self.between else words) + self.stretch_words

    @property
    def stretch_words(self) -> str:
        return ", for {} from {} to {}".format(*self.stretch) if self.stretch else ""


@dataclass(frozen=True, eq=False)
class AttributeEffects(Result):
    effects: tuple[Effect, ...] = ()
    """From the smallest p"""
    links: tuple[tuple[str, str], ...] = ()
    """The attributes that go together, from the closest"""
    by_mixed_model: bool = False

    @property
    def of_changes(self) -> list[Effect]:
        return [each for each in self.effects if each.feature is not None]

    @property
    def of_levels(self) -> list[Effect]:
        return [each for each in self.effects if each.feature is None]

    def extended(self, count: int, new: "AttributeEffects | None") -> "AttributeEffects":
        return self

    def validate(self, tasks: int, features: int) -> None:
        if not all(0 <= each.p <= each.p_adjusted <= 1 for each in self.effects):
            raise ValueError("its attributes' effects hold impossible numbers")


@memoize
def coded_attributes(data: StudyData) -> tuple[Units, list[Coded], dict[str, str]]:
    return (units := Units.of(data)), *code_attributes(data, units)


@memoize
def attribute_effects(data: StudyData) -> AttributeEffects:
    """A study that stored none has what its curves allow."""
    return data.result(AttributeEffects) or find_effects(data)


def effects_table(data: StudyData) -> pd.DataFrame:
    found = attribute_effects(data)
    effects = *found.of_changes, *(replace(each, feature=OF_THE_LEVEL) for each in found.of_levels)
    rows = [[getattr(effect, column) for column in COLUMNS] for effect in effects]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(dict.fromkeys(COLUMNS[3:], float))


def find_effects(
    data: StudyData, sample: AdditiveFit | None = None, total: AdditiveFit | None = None
) -> AttributeEffects:
    """`sample` is the mixed model: the study's own, or else one for what the curves alone cannot tell.

    `total` is that on the time alone. An arm that slows two scores must not be judged on one with the other held.
    """
    units, attributes, _ = coded_attributes(data)
    if not attributes:
        return AttributeEffects()
    effects, outcomes = [], seeming_outcomes(data, units, attributes)
    with one_thread():
        over_time = ByMixedModel.of(data, total).shifts(attributes) if total else [{} for _ in attributes]
        alone = total is not None and len(data.model_features) == 1
        others = over_time if alone else _shifts(data, units, attributes, sample)
        for coded, held, whole in zip(attributes, others, over_time, strict=True):
            shifts = held | whole
            clearest = min((f for f in shifts if f != LEVEL), key=lambda f: (shifts[f].p, f), default=None)
            for f, shift in shifts.items():
                effect = _effect(data, units, coded, f, shift, drawn=f in (clearest, time_feature(data)))
                effects.append(replace(effect, outcome=coded.name in outcomes))
    own = data.partially_pooled and sample is not None
    if data.partially_pooled and not own:  # stored curves were drawn together, and would make every size too small
        effects = [replace(each, estimate=np.nan, low=np.nan, high=np.nan, explained=np.nan) for each in effects]
    p, adjusted = np.array([each.p for each in effects]), np.empty(len(effects))
    level, late = np.array([(each.feature is None, each.outcome) for each in effects], bool).reshape(-1, 2).T
    for family in (late, ~late):  # outcomes are never named, so they must not make the others' tests harder
        adjusted[family] = holm(p[family], level[family])
    effects = [_adjusted(data, *pair) for pair in zip(effects, adjusted.tolist(), strict=True)]
    effects.sort(key=lambda effect: effect.p)
    links = _links([coded for coded in attributes if coded.name not in outcomes], len(units))
    return AttributeEffects(tuple(effects), links, own)


def _shifts(
    data: StudyData, units: Units, attributes: list[Coded], sample: AdditiveFit | None
) -> list[dict[int, Shift]]:
    """For each attribute, on each feature while the others stay the same."""
    mixed = ByMixedModel.of(data, sample) if sample else None
    if mixed and data.partially_pooled:
        return mixed.shifts(attributes)
    whole = mixed is not None and np.array_equal(mixed.units.tasks, units.tasks)
    some = code_attributes(data, mixed.units)[0] if mixed else []
    latents = dict(zip((coded.name for coded in some), mixed.shifts(some), strict=True)) if mixed else {}
    bounded, found = data.heterogeneity and data.heterogeneity.scale, ByDistances(data, units).shifts(attributes)
    for coded, shifts in zip(attributes, found, strict=True):
        latent = latents.get(coded.name, {})
        # A model for each task cannot undo a ceiling, so there the test on the latent scale must pass too.
        shifts |= {f: replace(own, p=max(own.p, latent[f].p)) for f, own in shifts.items() if bounded and f in latent}
        uneven = [f for f in uneven_features(data, units, coded) if shifts.pop(f, None)]
        shifts |= {f: latent[f] for f in (*uneven, LEVEL) if whole and f in latent}
    return found


def holm(p: Floats, level: Bools) -> Floats:
    """Holm's adjustment, with weights by which the tests of a `level` share `FOR_THE_LEVELS` of the error rate."""
    weights = np.where(level, FOR_THE_LEVELS / max(level.sum(), 1), (1 - FOR_THE_LEVELS) / max((~level).sum(), 1))
    order, adjusted = np.argsort(p / weights, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (weights[order][::-1].cumsum()[::-1] / weights[order]))
    return adjusted.clip(max=1)


def _adjusted(data: StudyData, effect: Effect, p: float) -> Effect:
    """Where nothing shows that tasks differ, there is nothing to take a share of."""
    test = data.heterogeneity
    differ = test is None or effect.feature is None or test.differs[data.feature_index(effect.feature)]
    return replace(effect, p_adjusted=p, explained=effect.explained if differ or p < SIGNIFICANCE else np.nan)


def _effect(data: StudyData, units: Units, coded: Coded, place: int, shift: Shift, drawn: bool) -> Effect:
    """The clearest of several contrasts is so by choice, and its interval allows for their number (Bonferroni)."""
    feature, knots, sides = data.features[place], data.axes[place].knots, shift.sides
    choices, points = len(coded.pairs), None
    if place != LEVEL and feature.categorical:
        sides, points = _between_categories(coded, shift)
        choices *= len(knots) * (len(knots) - 1) // 2
    gaps = sides[..., 1] - sides[..., 0]
    errors = np.linalg.norm(gaps[1:], axis=0)
    pair = np.nan_to_num(np.abs(gaps[0]) / errors.clip(1e-9 * data.scale), nan=-1).argmax()
    estimate, (other, one), falls = float(gaps[0, pair]), coded.pairs[pair], sides[0, pair] < 0
    margin = float(errors[pair] * special.stdtrit(shift.degrees, 1 - SIGNIFICANCE / 2 / choices))
    return Effect(
        coded.name,
        None if place == LEVEL else feature.name,
        None if coded.step else (coded.levels[one], coded.levels[other]),
        coded.step,
        None if points is None else (feature.reading(knots[points[pair, 0]]), feature.reading(knots[points[pair, 1]])),
        bool(falls[0]) if falls[0] == falls[1] else None,
        *(estimate, estimate - margin, estimate + margin, shift.p, shift.p, shift.explained),
        bands=_bands(data, units, coded, place, shift) if drawn else None,
        stretch=_stretch(data, shift, int(pair)),
    )


def _between_categories(coded: Coded, shift: Shift) -> tuple[Floats, Ints]:
    """In place of slopes, the changes between the two knots at which each pair's gap differs most; and those knots."""
    curves = shift.curves[:, coded.pairs]
    gaps = curves[0, :, 1] - curves[0, :, 0]
    points = np.sort([np.nan_to_num(sign * gaps, nan=-np.inf).argmax(axis=1) for sign in (1, -1)], axis=0)[::-1].T
    ends = np.take_along_axis(curves, points[None, :, None], axis=-1)
    return np.where(np.isnan(shift.sides), np.nan, ends[..., 0] - ends[..., 1]), points


def _stretch(data: StudyData, shift: Shift, pair: int) -> tuple[str, str, str] | None:
    if shift.stretches is None or np.isnan(ends := shift.stretches[1][pair]).any():
        return None
    feature = data.features[shift.stretches[0]]
    return feature.name, feature.reading(ends[0]), feature.reading(ends[1])


def task_levels(units: Units, coded: Coded) -> Ints:
    """For each of the units' tasks, its level or -1."""
    levels = np.full(len(units), -1)
    levels[coded.units] = coded.members
    return levels[units.owner]


def _bands(data: StudyData, units: Units, coded: Coded, feature: int, shift: Shift) -> Floats:
    """Blank where none of a level's tasks has data."""
    curves, knots = shift.curves[:, : len(coded.levels)], np.array(data.axes[feature].knots)
    margin = np.linalg.norm(curves[1:], axis=0) * special.stdtrit(shift.degrees, 1 - SIGNIFICANCE / 2)
    (low, high), members = data.ranges[units.tasks, feature].T, task_levels(units, coded)
    seen = [
        (knots >= np.fmin.reduce(low[members == level])) & (knots <= np.fmax.reduce(high[members == level]))
        for level in range(len(coded.levels))
    ]
    return np.where(seen, curves[0] + np.array([0, -1, 1])[:, None, None] * margin, np.nan)


def _links(attributes: list[Coded], count: int) -> tuple[tuple[str, str], ...]:
    """By the canonical correlations of each pair, which for two categories is the chi-square test."""
    columns, found = [], []
    for coded in attributes:
        columns.append(np.full((count, coded.x.shape[1]), np.nan))
        columns[-1][coded.units] = coded.x if coded.step is None else stats.rankdata(coded.x, axis=0)
    bases = [
        orthonormal(own) if len(coded.units) == count else None for coded, own in zip(attributes, columns, strict=True)
    ]
    pairs = list(combinations(range(len(attributes)), 2))
    for one, other in pairs:
        both = ~np.isnan(columns[one][:, 0] + columns[other][:, 0])
        if both.sum() < FEWEST_UNITS:
            continue
        left, right = (bases[side] if both.all() else orthonormal(columns[side][both]) for side in (one, other))
        assert left is not None and right is not None
        if degrees := left.shape[1] * right.shape[1]:
            trace = ((left.T @ right) ** 2).sum()
            strength = np.sqrt(trace / min(left.shape[1], right.shape[1]))
            # A link is a caution and no claim, so it is not made harder by the number of pairs alone.
            if (
                strength >= LEAST_LINK
                and special.chdtrc(degrees, (both.sum() - 1) * trace) * (len(attributes) - 1) < SIGNIFICANCE
            ):
                found.append((-strength, attributes[one].name, attributes[other].name))
    return tuple((one, other) for _, one, other in sorted(found))
