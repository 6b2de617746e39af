"""Simulated attributes whose levels were seen over different stretches of a feature, or hardly at all."""

import re

import numpy as np
import pytest

import mtsim_core as mt
from mtsim_core.analyses.attributes.effects import coded_attributes
from mtsim_core.api.study import get_comparison
from support.yearly_scores import YEARS, drawn, table_of

PATIENTS = 240
SECOND, THIRDS = np.arange(PATIENTS)[:, None] % 2, np.arange(PATIENTS)[:, None] % 3
ENTRY = np.random.default_rng(9).uniform(60, 70, (PATIENTS, 1)) + 8 * SECOND
AGES = ENTRY + YEARS


def study_with(scores, **columns):
    table = table_of(scores)
    for name, values in columns.items():
        table[name] = np.broadcast_to(values, scores.shape)[table.patient, table.year]
    return mt.analyze(
        table.drop(columns="year") if {"age", "time"} & set(columns) else table, task="patient", target="score"
    )


def effects_of(study):
    return study.attribute_effects().set_index("feature")


@pytest.mark.parametrize(
    ("course", "ceiling"),
    [(60 - AGES, np.inf), (-0.06 * (AGES - 60) ** 2, np.inf), (60 - AGES, -6)],
    ids=["straight", "bent", "under a ceiling"],
)
def test_entering_older_on_the_same_course_is_no_effect(course, ceiling):
    levels, noise = drawn(0, PATIENTS)
    scores = np.minimum(course + 3 * levels + 1.5 * noise, ceiling)
    effects = effects_of(study_with(scores, age=AGES, sex=np.where(SECOND, "f", "m")))
    assert abs(effects.estimate["(level)"]) < 1 and effects.p_adjusted.min() > 0.05


def test_a_level_is_compared_at_equal_ages():
    levels, noise = drawn(0, PATIENTS)
    study = study_with(4 * SECOND - AGES + 3 * levels + noise, age=AGES, arm=np.where(SECOND, "b", "a"))
    effects = effects_of(study)
    assert re.search(r"higher than where it is a, for age from 6\S+ to 7\S+, when age is the same", study.summary())
    assert effects.estimate.to_dict() == {"age": pytest.approx(0, abs=0.1), "(level)": pytest.approx(4, abs=1)}
    assert effects.p_adjusted["(level)"] < 1e-3


def test_a_later_generation_that_scores_higher_at_equal_ages_gets_that_effect():
    levels, noise = drawn(0, PATIENTS)
    levels = 3 * levels - 0.3 * ENTRY
    effect = effects_of(study_with(levels - AGES + noise, age=AGES, entered=ENTRY)).loc["(level)"]
    assert effect.contrast == "+10"
    assert effect.estimate == pytest.approx(10 * np.polyfit(ENTRY[:, 0], levels[:, 0], 1)[0], abs=0.4)


def test_a_drug_that_starts_at_entry_is_not_diluted_by_the_ages_at_entry():
    (levels, noise), drug = drawn(0, PATIENTS), THIRDS == 0
    scores = -AGES + 0.4 * drug * YEARS + 3 * levels + noise
    effects = effects_of(study_with(scores, age=AGES, arm=np.where(drug, "treated", "control")))
    assert effects.estimate["age"] == pytest.approx(0.4, abs=0.07)


def test_controls_who_were_seen_once_are_left_out_of_their_attributes_test():
    (levels, noise), arms = drawn(0, PATIENTS), np.array(["control", "drug", "placebo"])[THIRDS]
    scores = 15 * (arms == "control") + (0.4 * (arms == "drug") - 1) * YEARS + 3 * levels + noise
    study = study_with(np.where((arms == "control") & (YEARS > 0), np.nan, scores), arm=arms)
    effect = effects_of(study).loc["year"]
    assert effect.contrast == "placebo - drug" and -0.55 < effect.low < -0.4 < effect.high < -0.25
    assert coded_attributes(get_comparison(study).data)[2] == {
        "arm": "The test of arm leaves out 80 patients with a value that at most one patient with two visits has."
    }


def test_patients_beside_controls_who_were_seen_once_are_not_said_to_change_alike():
    levels, noise = drawn(0, PATIENTS)
    scores = np.where(SECOND & (YEARS > 0), np.nan, 15 * SECOND - YEARS + 3 * levels + noise)
    assert study_with(scores, group=np.where(SECOND, "control", "patient")).attribute_effects().empty


def test_the_effect_of_a_dose_is_compared_among_the_arms_that_get_one():
    (levels, noise), arms = drawn(0, PATIENTS), np.array(["placebo", "low", "high"])[THIRDS]
    doses = np.random.default_rng(1).uniform(0, 4, noise.shape) * (arms != "placebo")
    scores = doses * np.where(arms == "high", 1, 0.3) - YEARS + 3 * levels + noise
    effect = effects_of(study_with(scores, dose=doses, arm=arms)).loc["dose"]
    assert effect.contrast.startswith("low - high, for dose from 0.2")  # only placebo has a dose of 0
    assert -0.95 < effect.low < -0.7 < effect.high < -0.45
    one_dosed = study_with(np.where(arms == "low", np.nan, scores), dose=doses, arm=arms)
    assert list(effects_of(one_dosed).index) == ["year", "(level)"]


@pytest.mark.parametrize(("visits", "jitter", "gap"), [(2, 0, 15), (2, 0.05, 15), (2, 0.05, 40), (3, 0.05, 15)])
def test_controls_with_short_records_are_compared_over_those(visits, jitter, gap):
    (levels, noise), controls = drawn(0, PATIENTS), THIRDS == 0
    years = YEARS + jitter * drawn(1, PATIENTS)[1] * (YEARS > 0)
    levels = gap * controls + 3 * levels
    scores = np.where(controls & (visits <= YEARS), np.nan, levels - years + noise)
    effects = effects_of(study_with(scores, time=years, group=np.where(controls, "control", "patient")))
    truth = levels[~controls].mean() - levels[controls].mean()
    assert effects.loc["(level)", ["low", "estimate", "high"]].tolist() == pytest.approx(
        [truth - 0.85, truth, truth + 0.85], abs=0.4
    )
    assert effects.p_adjusted["time"] > 0.05


def test_controls_who_stay_level_between_two_visits_change_otherwise_than_patients():
    (levels, noise), controls = drawn(0, PATIENTS), THIRDS == 0
    scores = np.where(controls & (YEARS > 1), np.nan, 15 * controls + 3 * levels - YEARS * ~controls + noise)
    study = study_with(scores, group=np.where(controls, "control", "patient"))
    effect = effects_of(study).loc["year"]
    assert effect.contrast == "patient - control, for year from 0 to 1"
    assert "than where it is control, for year from 0 to 1." in study.summary()
    assert -1.7 < effect.low < -1 < effect.high < -0.4 and effect.p_adjusted < 1e-3


def test_a_category_that_one_arm_lacks_leaves_the_others_to_compare():
    (levels, noise), random = drawn(0, PATIENTS), np.random.default_rng(1)
    doses = np.array(["none", "low", "high"])[random.integers(2 + SECOND, size=noise.shape)]
    scores = 3 * (doses == "high") + 2 * SECOND * (doses == "low") - YEARS + 3 * levels + noise
    effect = effects_of(study_with(scores, dose=doses, arm=np.where(SECOND, "b", "a"))).loc["dose"]
    assert effect.contrast == "b - a, on low - none"
    assert [effect.low, effect.estimate, effect.high] == pytest.approx([1.7, 2, 2.3], abs=0.25)


@pytest.mark.parametrize("short", [3, 30])
def test_a_level_with_short_records_does_not_set_the_stretch_for_the_others(short):
    (levels, noise), years = drawn(0, PATIENTS), YEARS + 0.05 * drawn(1, PATIENTS)[1] * (YEARS > 0)
    arms = np.where(np.arange(PATIENTS)[:, None] < short, "open", np.where(SECOND, "placebo", "drug"))
    scores = (arms == "drug") * (2 * years - 0.5 * years**2) + 3 * levels + noise  # its straight line falls by 1
    effects = effects_of(study_with(np.where((arms == "open") & (YEARS > 1), np.nan, scores), time=years, arm=arms))
    assert effects.contrast["time"] == "placebo - drug"
    assert effects.loc["time", ["low", "high"]].tolist() == pytest.approx([1, 1], abs=0.2)
    assert (effects.high - effects.low)["(level)"] < 15
