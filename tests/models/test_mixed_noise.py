"""Noise that carries over between visits: against dense algebra, and on cohorts whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.cohort import correlated_noise
from benchmarks.cohorts.scoring import differing
from benchmarks.cohorts.simulated import CONDITIONS, simulate
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from mtsim_core.models.mixed.autocorrelation import FINE_ROOTS
from mtsim_core.models.mixed.basis import Basis
from mtsim_core.models.mixed.design import Design, Noise
from mtsim_core.models.mixed.estimation import noise_prior
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.scales import normal_scale
from mtsim_core.models.mixed.score_test import pearson_tail, score_test


def autoregressive(seed, correlation, tasks=60, visits=8, slope_deviation=0.0):
    random, times = np.random.default_rng(seed), np.arange(visits, dtype=float)
    noise = random.multivariate_normal(0 * times, correlation ** np.abs(times[:, None] - times), tasks)
    scores = random.normal(0, 2, (tasks, 1)) + random.normal(0.5, slope_deviation, (tasks, 1)) * times + noise
    return [Rows(times[:, None], y, np.arange(visits), times) for y in scores]


def test_the_filter_gives_what_the_dense_covariance_gives():
    random, noise = np.random.default_rng(0), Noise(independent=0.7, block=0.4, serial=1.3, range=2.0)
    blocks = random.permutation([0, 0, 0, 1, 2, 2, 3])
    tasks = [Rows(random.random((7, 1)), random.random(7), blocks, random.uniform(0, 6, 4)[blocks]) for _ in range(2)]
    basis = Basis.of(random.random((50, 1)), [False], 2)
    design = Design.of(tasks, basis, normal_scale(0, 1), noise)
    solved, diagonal = design.solved(design.rows.y[:, None], slice(0, 14))

    determinants = []
    for place, task in enumerate(tasks):
        serial = np.exp(-np.abs(task.times[:, None] - task.times) / 2)
        covariance = 0.7 * np.eye(7) + 0.4 * (blocks[:, None] == blocks) + 1.3 * serial
        inverse, z = np.linalg.inv(covariance), basis(task.values)
        assert_allclose(design.grams.zz[place], z.T @ inverse @ z)
        assert_allclose(design.grams.zy[place], z.T @ inverse @ task.y)
        assert_allclose(design.rows.as_given(solved[:, 0])[place], inverse @ task.y)
        assert_allclose(design.rows.as_given(diagonal)[place], inverse.diagonal())
        determinants.append(np.linalg.slogdet(covariance)[1])
    assert design.grams.log_determinant == pytest.approx(sum(determinants))


def test_the_correlation_between_visits_is_estimated():
    noise = fit_mixed(autoregressive(0, 0.5, tasks=300, visits=12), [False]).cohort.noise
    assert noise.serial * np.exp(-1 / noise.range) / noise.total == pytest.approx(0.5, abs=0.06)
    assert fit_mixed(autoregressive(0, 0, tasks=300), [False]).cohort.noise == Noise()


def test_it_does_not_make_tasks_differ_and_hides_no_slopes():
    def found(seed, deviation):
        tasks, quick = autoregressive(seed, 0.5, slope_deviation=deviation), Options(classes=False, off_zero=None)
        return fit_mixed(tasks, [False], quick).heterogeneity.differs[0]

    assert sum(found(seed, 0) for seed in range(10)) <= 1
    assert all(found(seed, 0.5) for seed in range(3))


@pytest.mark.parametrize("correlation", [0, 0.4])
@pytest.mark.parametrize(
    "course",
    [
        [8, 4, 1.5, 0, 0, 1.5, 4, 8],
        [0, 0, -1, -6, -6, -1, 0, 0],
        [0, 2, 5, 5, 4, 2, 1, 0],
        [4, 1, -4, -3, 3, 4, -1, -4],
    ],
    ids=["U", "dip", "early peak", "waves"],
)
def test_a_course_that_half_of_the_tasks_take_does_not_pass_for_noise(course, correlation):
    kinds, noise = np.arange(60) % 2, autoregressive(0, correlation)
    tasks = [replace(rows, y=rows.y + kind * np.array(course)) for rows, kind in zip(noise, kinds, strict=True)]
    fit = fit_mixed(tasks, [False])
    assert fit.heterogeneity.differs == (True,) and not fit.heterogeneity.drifting.any()
    assert fit.heterogeneity.carry_over == pytest.approx(correlation, abs=0.2)
    assert adjusted_rand_score(kinds, fit.estimate.classes) > 0.9


def test_a_u_in_half_of_the_tasks_does_not_pass_for_a_skewed_score():
    kinds, times = np.arange(50) % 2, np.arange(6.0)
    scores = kinds[:, None] * (times - 2.5) ** 2 + np.random.default_rng(0).normal(0, 0.5, (50, 6))
    fit = fit_mixed([Rows(times[:, None], y, np.arange(6), times) for y in scores], [False])
    assert fit.cohort.scale.linear
    assert fit.heterogeneity.spread[0] == pytest.approx(((times - 2.5) ** 2).std() / 2, rel=0.1)
    assert adjusted_rand_score(kinds, fit.estimate.classes) == 1


@pytest.mark.parametrize("deviation", [0, 0.7])
def test_two_features_that_act_together_alike_in_all_tasks_make_no_difference(deviation):
    for random in map(np.random.default_rng, range(3)):
        x, slopes = random.normal(size=(100, 8, 2)), random.normal(1, deviation, (100, 1))
        scores = slopes * x[..., 0] + x.prod(axis=2) + random.normal(size=(100, 8))
        tasks = [Rows(values, y, np.arange(8)) for values, y in zip(x, scores, strict=True)]
        fit = fit_mixed(tasks, [False] * 2, Options(classes=False, off_zero=None))
        assert fit.heterogeneity.differs == (deviation > 0, False)


@pytest.mark.parametrize("noisy", [[0], [3], [3, 4], [6, 7]])
def test_visits_that_are_noisier_for_everybody_make_no_difference(noisy):
    def differs(seed):
        further = np.random.default_rng([seed, 1]).normal(0, 1.7, (200, 8)) * np.isin(range(8), noisy)
        pairs = zip(autoregressive(seed, 0.3, tasks=200), further, strict=True)
        tasks = [replace(rows, y=rows.y + own) for rows, own in pairs]
        return fit_mixed(tasks, [False], Options(classes=False, off_zero=None)).heterogeneity.differs[0]

    assert not any(map(differs, range(3)))


def test_a_random_walk_is_no_lasting_difference_and_slopes_are():
    def verdicts(seed, walk, slope):
        random, times = np.random.default_rng(seed), np.arange(8.0)
        steps = random.normal(0, walk, (100, 8)) + random.normal(0, slope, (100, 1))
        tasks = [Rows(times[:, None], y, np.arange(8), times) for y in steps.cumsum(axis=1) + random.random((100, 8))]
        found = fit_mixed(tasks, [False], Options(classes=False, off_zero=None)).heterogeneity
        return found.differs[0], found.drifting[0]

    assert [verdicts(seed, 1, 0) for seed in range(3)] == [(True, True)] * 3
    assert [verdicts(seed, 0.3, 0.5) for seed in range(3)] == [(True, False)] * 3


def test_the_bands_allow_for_noise_that_fades_more_slowly_than_the_fit_takes_it_to():
    random, times = np.random.default_rng(0), np.arange(8.0)
    walks = random.normal(size=(200, 8)).cumsum(axis=1)
    fit = fit_mixed([Rows(times[:, None], y, np.arange(8), times) for y in walks], [False], Options(classes=False))
    least, most = (noise.correlation(7) for noise in fit.profile.unbounded.plausible())
    assert fit.cohort.noise.correlation(7) < 0.1 < least < most
    # Every true slope is 0, so the spread of the fitted ones is their error.
    assert fit.draws(30, 0)[:, :, 1].std(axis=0).mean() == pytest.approx(fit.coefficients[:, 1].std(), rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_the_noises_likelihood_between_the_points_of_its_grid_is_that_of_a_fit_there(seed):
    random, times = np.random.default_rng(seed), np.arange(18.0)
    scores = correlated_noise(random, np.tile(times, (70, 1)), 0.5) + random.normal(0, 0.1, (70, 1)) * times
    tasks = [Rows(times[:, None], y, np.arange(18), times) for y in scores]
    profile = fit_mixed(tasks, [False], Options(classes=False, off_zero=None)).profile.unbounded
    for gaps, row in zip(profile._fine_ranges[::8], profile._deviances[::8], strict=True):
        fitted = profile._fitted(gaps, FINE_ROOTS[row.argmin()], profile._independent)
        assert row.min() == pytest.approx(profile._deviance(fitted), abs=2)
    assert all(noise.correlation(17) < 0.2 for noise in profile.plausible())


@pytest.mark.parametrize("condition", ["carry 0.6, no time", "unnamed repeats"])
def test_with_no_time_column_the_order_of_the_rows_stands_in(condition):
    assert differing(simulate(CONDITIONS[condition], "same", 0).analyze()) == set()
    assert differing(simulate(CONDITIONS[condition], "groups", 0).analyze()) == {"dose"}


@pytest.mark.parametrize("by", ["y", "x"])
def test_a_sorted_table_gives_the_same_study(by):
    random, task = np.random.default_rng(0), np.arange(30).repeat(10)
    x = random.normal(size=300)
    table = pd.DataFrame({"task": task, "x": x, "y": random.normal(1, 0.6, 30)[task] * x + random.normal(size=300)})
    one, other = (mt.analyze(each, task="task", target="y") for each in (table, table.sort_values(["task", by])))
    assert_allclose(one.distances(), other.distances())


def test_visits_of_many_rows_get_no_negative_variance(shared):
    table = pd.read_parquet(shared / "bikes/bicimad_2019h2_hourly.parquet")
    table, features = table[table.station.isin(table.station.unique()[:4])], ["temperature", "hour", "month", "weekday"]
    roles = {"task": "station", "target": "dock_bikes", "time": "hour", "block": "hour", "features": features}
    assert "month" in differing(mt.analyze(table, **roles, settings=mt.Settings(model="pooled")))


def test_the_sleep_studys_subjects_still_differ(shared):
    study = mt.analyze(shared / "clinical/sleep.csv", task="Subject", target="Reaction")
    assert differing(study) == {"Days"}


def test_visits_with_a_blank_time_invent_no_skew_and_no_noise_that_carries_over():
    random, months = np.random.default_rng(0), np.tile(np.arange(6.0), 40)
    patients = np.arange(40).repeat(6)
    scores = random.normal(size=40)[patients] + (2 + patients % 2) * months + random.normal(0, 0.5, 240)
    table = pd.DataFrame({"id": patients, "months": np.where(random.random(240) < 0.1, np.nan, months), "y": scores})
    study = mt.analyze(table, task="id", target="y")
    assert not {"carry_over", "latent_scale"} & {check.code for check in study.checks}
    assert study.clusters().value_counts().tolist() == [20, 20]


def test_the_spread_of_the_tasks_noises_is_recovered():
    random = np.random.default_rng(0)
    variances, degrees = 3 * 6 / random.chisquare(6, 5000), random.integers(3, 12, 5000)
    assert noise_prior(variances * random.chisquare(degrees), degrees, 30) == pytest.approx((6, 3), rel=0.1)
    assert noise_prior(3 * random.chisquare(degrees), degrees, 30) == pytest.approx((30, 3), rel=0.05)


@pytest.mark.parametrize(("z", "skew"), [(-3, 1.5), (0, 0.1), (1.7, 0.6), (9, 2.5)])
def test_the_tail_of_a_score_test_is_pearson_s(z, skew):
    assert pearson_tail(z, skew) == pytest.approx(stats.pearson3.sf(z, skew))


def test_the_score_test_holds_its_level_where_few_tasks_reach_the_ends_of_a_feature():
    """The cohort's curve then follows those few. Without an allowance for that, 7.5% of these p are under 0.05."""
    random, found = np.random.default_rng(0), []
    for _ in range(10):
        doses = correlated_noise(random, np.tile(np.arange(7.0), (60, 1)), 0.7)
        basis = Basis.of(doses.reshape(-1, 1), [False], 6)
        z = basis(doses.reshape(-1, 1)).reshape(60, 7, -1)
        prior, bends = Prior(np.ones(1), np.zeros((1, 7)), np.zeros((7, 7)), 1.0), np.arange(1, 7)
        for y in random.normal(size=(400, 60, 7)):
            grams = Grams(z.mT @ z, np.vecmat(y, z), np.vecdot(y, y), np.full(60, 7.0)).without_intercepts()
            found.append(score_test(grams, prior, 1e-6, bends, 1 / bends, own_noise=True))
    assert np.mean(np.array(found) < 0.05) == pytest.approx(0.05, abs=0.012)
