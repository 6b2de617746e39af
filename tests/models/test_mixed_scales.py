"""Floors, ceilings, grades, counts and skewed scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.scoring import band_coverage, differing
from benchmarks.cohorts.simulated import CONDITIONS, simulate, simulate_mostly_zero
from mtsim_core.api.study import get_comparison
from mtsim_core.cohort.table_checks import find_outlying
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from mtsim_core.models.mixed.scales import Counts, Grades, Transformed, Truncated

NAMES = {
    "ceiling": "a score with a ceiling at 30",
    "floor": "a score with a floor at 0",
    "skewed": "a skewed score",
    "poisson": "counts",
    "grades": "5 grades",
    "0/1": "yes or no",
}


def scale_notes(study):
    return [check.message for check in study.checks if check.code == "latent_scale"]


def test_an_interval_has_the_moments_of_a_truncated_normal():
    ends = np.array([[-np.inf, 0.5, 3, 40], [1, 2, np.inf, np.inf]])
    found, oracle = Truncated.of(ends, np.ones(4), np.full(4, 4.0)), stats.truncnorm(*(ends - 1) / 2, 1, 2)
    assert_allclose([found.mean, found.variance], [oracle.mean(), oracle.var()], rtol=1e-6)
    assert_allclose(np.exp(found.log_chance), -np.diff(stats.norm.sf(ends, 1, 2), axis=0)[0])


@pytest.mark.parametrize("count", [0, 3, 200])
def test_a_count_has_the_chance_and_mean_that_integration_gives(count):
    latent = np.linspace(-8, 8, 40_001)
    density = stats.poisson.pmf(count, 2 * np.exp(latent)) * stats.norm.pdf(latent, 0.5)
    chance = integrate.trapezoid(density, latent)
    log_chance, mean, _ = Counts(2.0).given(np.array([count]), np.array([0.5]), np.ones(1))
    assert (log_chance[0], mean[0]) == pytest.approx((np.log(chance), density @ latent / density.sum()), abs=1e-3)


def test_the_mean_score_is_that_of_simulated_scores():
    latent = 0.4 + 1.5 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    bent = Transformed(np.array([0.0, 4, 10]), np.array([-1.0, 1, 2]), 1, 0, 10)
    graded = Grades(np.array([0.0, 1, 5]), np.array([0.0, 1]))
    scores = np.interp(latent, [-1, 1, 2], [0, 4, 10]), np.array([0, 1, 5])[np.digitize(latent, [0, 1])]
    for scale, own in zip((bent, graded), scores, strict=True):
        assert scale.expected(np.array([0.4]), 1.5**2)[0] == pytest.approx(own.mean(), abs=1e-3)


def test_the_link_of_a_lognormal_score_is_the_logarithm():
    random, times = np.random.default_rng(0), np.arange(8.0)
    scores = np.exp(random.normal(0, 0.8, (150, 1)) + 0.1 * times + random.normal(0, 0.3, (150, 8)))
    scale = fit_mixed(
        [Rows(times[:, None], y, np.arange(8)) for y in scores], [False], Options(classes=False)
    ).cohort.scale
    assert np.corrcoef(scale.guess(scores.ravel()), np.log(scores.ravel()))[0, 1] > 0.999


@pytest.mark.parametrize(("power", "logged"), [(0, True), (0.4, False)])
def test_a_score_that_spans_decades_takes_its_plain_logarithm_unless_another_link_is_better(power, logged):
    random, times = np.random.default_rng(0), np.arange(8.0)
    latent = random.normal(0, 1.5, (60, 1)) + 0.3 * times + random.normal(size=(60, 8))
    scores = (latent - latent.min() + 0.05) ** (1 / power) if power else np.exp(latent)
    tasks = [Rows(times[:, None], y, np.arange(8)) for y in scores]
    link = fit_mixed(tasks, [False], Options(classes=False)).cohort.scale.guess(scores.ravel())
    assert np.corrcoef(link, latent.ravel())[0, 1] > 0.995
    assert (np.corrcoef(link, np.log(scores.ravel()))[0, 1] > 0.99999) == logged


def test_no_curve_of_a_skewed_score_goes_beyond_the_scores_that_were_seen():
    cohort = simulate(CONDITIONS["together: skewed, drop-out"], "degrees", 7)
    study, scores = cohort.analyze(), cohort.table.score
    assert max(np.ptp(study.curve(task, "month").effect) for task in study.tasks) < np.ptp(scores)
    fitted = get_comparison(study).data.mixed.cohort
    assert fitted.at_the_cohorts_levels(np.array([-100.0, 100])) == pytest.approx(fitted.scale.scores[[0, -1]])


def test_the_highest_values_of_a_very_skewed_score_are_real_but_a_slip_is_not():
    loads, patients = np.exp(8 + 2.5 * stats.norm.ppf((np.arange(400) + 0.5) / 400)), np.arange(400) // 4
    assert not len(find_outlying(loads, patients)[0])
    for row, slip in ((200, loads.max()), (399, 1000 * loads.max())):
        assert find_outlying(np.where(np.arange(400) == row, slip, loads), patients)[0].tolist() == [row]
    assert find_outlying(np.append(np.linspace(1, 60, 398), [300, 300]), patients)[0].tolist() == [398, 399]


def test_a_link_that_a_spike_has_left_flat_goes_on_as_over_its_outer_quarter():
    scale = Transformed(np.array([0.0, 6, 8, 30]), np.array([0.0, 6, 7.9, 8]))
    assert scale.inverse(np.array([-1.0, 7.95, 9])) == pytest.approx([-1, 19, 42])
    assert scale.guess(np.array([42.0])) == pytest.approx(9)
    assert scale.expected(np.array([20.0]), 1) == pytest.approx(30 + 12 * 12)


def test_a_steep_rise_on_a_skewed_score_is_followed_to_its_end():
    cohort = simulate(CONDITIONS["together: skewed, drop-out"], "groups", 32)
    study = cohort.analyze()
    assert get_comparison(study).data.mixed.cohort.scale.scores[-1] == pytest.approx(cohort.table.score.max())
    assert band_coverage(cohort, study) > 0.8


def test_the_noise_of_short_records_does_not_pass_for_a_spread_of_levels():
    random, times = np.random.default_rng(0), np.arange(2.0)
    levels = stats.zscore(random.normal(size=2000))
    tasks = [Rows(times[:, None], level + random.normal(size=2), np.arange(2)) for level in levels]
    cohort = fit_mixed(tasks, [False], Options(classes=False, scale="normal")).cohort
    assert cohort.level_variance * cohort.unit**2 == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("condition", NAMES)
def test_one_course_on_any_scale_is_named_and_makes_nobody_differ(condition):
    study = simulate(CONDITIONS[condition], "same", 0).analyze()
    assert differing(study) == set() and study.clusters().max() == 1
    assert NAMES[condition] in scale_notes(study)[0]


@pytest.mark.parametrize("condition", ["ceiling", "skewed", "grades"])
def test_two_groups_are_found_on_the_latent_scale(condition):
    cohort = simulate(CONDITIONS[condition], "groups", 0)
    assert adjusted_rand_score(cohort.groups, cohort.analyze().clusters().rename(int).sort_index()) > 0.85


def test_an_irregular_link_is_followed():
    """The logarithm, but three times as steep between two scores in the middle."""
    random, times = np.random.default_rng(0), np.arange(8.0)
    latent = random.normal(0, 1, (150, 1)) + 0.1 * times + random.normal(0, 0.3, (150, 8))
    scores = np.exp(np.interp(latent, [-9, -0.6, 0.6, 9], [-8.6, -0.2, 0.2, 8.6]))
    tasks = [Rows(times[:, None], y, np.arange(8), times) for y in scores]
    fit = fit_mixed(tasks, [False], Options(classes=False, off_zero=None))
    assert np.corrcoef(fit.cohort.scale.guess(scores.ravel()), latent.ravel())[0, 1] > 0.995
    assert not fit.heterogeneity.differs[0]


def test_the_slopes_of_those_who_enter_late_under_a_ceiling_keep_their_spread():
    random = np.random.default_rng(0)
    ages = random.uniform(0, 20, (200, 1)) + np.arange(6.0)
    slopes = random.normal(0, 0.6, (200, 1))
    latent = random.normal(29, 2, (200, 1)) + slopes * (np.arange(6) - 2.5) + random.normal(0, 1, (200, 6))
    tasks = [Rows(x[:, None], y, np.arange(6), x) for x, y in zip(ages, latent.clip(None, 30), strict=True)]
    cohort = fit_mixed(tasks, [False], Options(classes=False)).cohort
    year = np.diff(cohort.basis(np.array([[7.5], [17.5]])), axis=0)[0] / 10
    point = np.diff(cohort.scale.guess(np.array([26.0, 29.0])))[0] / 3
    assert np.sqrt(year @ cohort.prior.covariance @ year) / point == pytest.approx(0.6, rel=0.15)


def test_the_scale_is_not_chosen_on_the_lowest_repeat_of_each_visit():
    """A study's rows are in order of the target, and here every visit has a repeat at the floor."""
    random, tasks = np.random.default_rng(0), []
    for _ in range(8):
        x = random.normal(size=(200, 1))
        y = (1 + x[:, 0] + random.normal(size=200)).clip(0)
        tasks.append(Rows(x, y, np.arange(200) % 4).take(y.argsort()))
    cohort = fit_mixed(tasks, [False], Options(classes=False)).cohort
    assert isinstance(cohort.scale, Transformed) and cohort.scale.floor == 0
    latent_mean = 1 + np.array([-1.0, 0.0, 1.0])
    expected = latent_mean * stats.norm.cdf(latent_mean) + stats.norm.pdf(latent_mean)
    assert_allclose(cohort.predict(cohort.prior.means[0], latent_mean[:, None] - 1), expected, atol=0.15)


@pytest.mark.parametrize("floor", [-np.inf, 0])
def test_a_held_out_row_gets_the_prediction_of_the_model_with_all_its_columns(floor):
    random, tasks = np.random.default_rng(0), []
    for slope in np.repeat([-1, 1], 15):
        x = random.normal(size=(12, 2))
        y = 1 + slope * x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(0, 0.3, 12)
        tasks.append(Rows(x, y.clip(floor), np.arange(12)))
    cohort, folds = fit_mixed(tasks, [False] * 2).cohort, np.arange(12) % 2
    assert len(cohort.prior.shares) == 2 and cohort.scale.bounded == (floor == 0)
    coefficients = cohort.posterior(cohort.design(tasks).without(np.tile(folds, 30) == 0))[1].coefficients
    expected = [cohort.predict(own, task.values[::2]) for own, task in zip(coefficients, tasks, strict=True)]
    assert_allclose(np.array(cohort.held_out(tasks, [folds] * 30))[:, ::2], expected, atol=1e-8)


def test_heavy_tails_are_no_scale():
    assert scale_notes(simulate(CONDITIONS["heavy tails"], "same", 0).analyze()) == []


def test_a_few_who_rise_from_a_floor_are_seen_to_rise():
    cohort = simulate_mostly_zero(0)
    study = cohort.analyze()
    rises = np.array([np.ptp(study.curve(task, "month").effect) for task in range(200)])
    assert differing(study) == {"month"} and np.median(rises[cohort.groups == 1]) > 5 * np.median(rises)


def test_a_named_scale_overrules_the_choice_and_must_fit_the_target():
    table, roles = simulate(CONDITIONS["skewed"], "same", 0).table, {"task": "patient", "target": "score"}
    assert scale_notes(mt.analyze(table, **roles, settings=mt.Settings(scale="normal"))) == []
    with pytest.raises(mt.MtsimError, match="'counts' needs a target of whole numbers"):
        mt.analyze(table, **roles, settings=mt.Settings(scale="counts"))
