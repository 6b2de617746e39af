"""Simulated patients who leave after their first score under a threshold."""

import numpy as np
import pytest

import mtsim_core as mt
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from support.yearly_scores import YEARS, drawn, study_of, table_of


def until_the_first_under(threshold, scores):
    return np.where((scores < threshold).cumsum(axis=1) > (scores < threshold), np.nan, scores)


def mean_change(study, feature):
    curves = (study.curve(task, feature) for task in study.tasks)
    return np.mean([(each.effect[-1] - each.effect[0]) / np.ptp(each.edges) for each in curves])


@pytest.mark.parametrize("seed", range(3))
def test_records_that_end_on_a_chance_low_give_no_mean_fall(seed):
    levels, noise = drawn(seed, 400)
    study = study_of(until_the_first_under(46, 50 + 3 * levels + 4 * noise))
    assert mean_change(study, "year") == pytest.approx(0, abs=0.15)
    assert get_comparison(study).data.heterogeneity.acts == (False,)


@pytest.mark.parametrize("correlation", [-0.6, 0.6])
def test_the_mean_course_is_right_where_levels_go_with_slopes(correlation):
    levels, noise = drawn(0, 1000)
    slopes = 0.6 * (correlation * levels + 0.8 * drawn(1, 1000)[0])
    scores = until_the_first_under(47, 50 + 3 * levels + slopes * YEARS + 2 * noise)
    seen = [YEARS[~np.isnan(own)] for own in scores]
    tasks = [Rows(x[:, None], y[: len(x)], np.arange(len(x)), x) for x, y in zip(seen, scores, strict=True)]
    cohort = fit_mixed(tasks, [False], Options(classes=False)).cohort
    first, last = cohort.predict(cohort.prior.means[0], YEARS[[0, -1], None])
    assert (last - first) / 6 == pytest.approx(slopes.mean(), abs=0.08)


def test_a_dose_that_is_higher_in_the_sicker_gains_no_effect():
    (levels, noise), doses = drawn(0, 400), drawn(1, 400)[1]
    table = table_of(until_the_first_under(46, 50 + 3 * levels + 4 * noise))
    table["dose"] = (doses - levels)[table.patient, table.year]
    study = mt.analyze(table, task="patient", target="score")
    assert mean_change(study, "dose") == pytest.approx(0, abs=0.2)
    assert get_comparison(study).data.heterogeneity.acts == (False, False)
