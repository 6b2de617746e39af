"""The mixed model on arrays: against statsmodels, closed forms, and cohorts whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from statsmodels.regression.mixed_linear_model import MixedLM

from benchmarks.short_records import FEATURES, simulate_short_records
from mtsim_core.models.mixed import Options, Rows, estimation, fit_mixed, sample_rows
from mtsim_core.models.mixed.basis import make_term
from mtsim_core.models.mixed.modes import evidence_of_modes


def lines(seed=0, tasks=60, rows=6, slope_deviation=0.5, noise=0.4, repeats=1, shared_noise=0.0):
    """y = level + slope x + noise, with slopes around 1. A visit is recorded `repeats` times."""
    random, cohort = np.random.default_rng(seed), []
    for _ in range(tasks):
        blocks = np.arange(rows).repeat(repeats)
        x = random.standard_normal(rows)[blocks]
        y = random.normal(0, 2) + random.normal(1, slope_deviation) * x + random.normal(0, shared_noise, rows)[blocks]
        cohort.append(Rows(x[:, None], y + random.normal(0, noise, len(x)), blocks))
    return cohort


def slopes(fit, coefficients):
    return np.array([np.diff(fit.cohort.predict(own, np.array([[0.0], [1.0]])))[0] for own in coefficients])


def simulated(cohort):
    parts = (rows for _, rows in cohort.table.groupby("patient"))
    tasks = [Rows(rows[list(FEATURES)].to_numpy(), rows.score.to_numpy(), np.arange(len(rows))) for rows in parts]
    return fit_mixed(tasks, [False] * len(FEATURES))


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_straight_lines_with_one_noise_level_are_a_linear_mixed_model():
    tasks = lines(tasks=40)
    plain = Options(
        spline_columns=1, noise_rows=np.inf, shrink_means=False, off_zero=None, classes=False, tolerance=1e-9
    )
    fit = fit_mixed(tasks, [False], plain)

    x, y = np.concatenate([task.values for task in tasks]), np.concatenate([task.y for task in tasks])
    owner = np.arange(40).repeat(6)
    levels = (owner[:, None] == np.arange(40)).astype(float)
    oracle = MixedLM(y, np.hstack([x, levels]), owner, x).fit(reml=True)
    own = oracle.fe_params[0] + np.array([np.asarray(oracle.random_effects[task])[0] for task in range(40)])

    assert_allclose(slopes(fit, fit.coefficients), own, atol=1e-3)
    assert fit.cohort.prior.noise * fit.cohort.unit**2 == pytest.approx(oracle.scale, rel=2e-3)
    assert fit.heterogeneity.spread[0] == pytest.approx(np.sqrt(np.asarray(oracle.cov_re)[0, 0]) * x.std(), rel=2e-3)


def test_a_spline_is_orthonormal_over_the_rows_and_opens_with_a_straight_line():
    x = np.random.default_rng(0).gamma(3, size=500)
    term = make_term(x, False, 5)
    columns = term(x)
    assert_allclose(np.cov(columns.T, bias=True), np.eye(5), atol=1e-9)
    assert_allclose(columns[:, 0], (x - x.mean()) / x.std(), atol=1e-9)
    assert term.roughness[:2].tolist() == [0, 1] and (np.diff(term.roughness) > 0).all()
    assert not term(np.array([np.nan])).any()


def test_a_task_of_one_row_gets_the_cohorts_slope_and_the_cohorts_spread():
    fit = fit_mixed([*lines(tasks=200), Rows(np.array([[2.0]]), np.array([50.0]), np.zeros(1, int))], [False])
    drawn = slopes(fit, fit.draws(300, seed=0)[:, -1])
    assert (drawn.mean(), drawn.std()) == pytest.approx((1, 0.5), abs=0.12)
    assert fit.own_shares[-1] < 0.01 and np.median(fit.own_shares) > 0.8


def test_repeats_of_a_visit_do_not_narrow_the_posterior():
    def width(tasks):
        fit = fit_mixed(tasks, [False], Options(spline_columns=1))
        return np.mean([slopes(fit, own).std() for own in fit.draws(40, seed=0).swapaxes(0, 1)])

    repeated = lines(noise=0.15, repeats=5, shared_noise=0.6)
    once = [task.take(np.arange(0, 30, 5)) for task in repeated]
    as_independent = [Rows(task.values, task.y, np.arange(30)) for task in repeated]
    assert width(repeated) == pytest.approx(width(once), rel=0.15)
    assert width(as_independent) < 0.6 * width(once)


def test_zeros_and_ones_are_modelled_on_the_probability():
    random = np.random.default_rng(0)
    xs = random.standard_normal((80, 20))
    tasks = [Rows(x[:, None], (random.random(20) < expit(1.5 * x)).astype(float), np.arange(20)) for x in xs]
    cohort, points = fit_mixed(tasks, [False]).cohort, np.array([-1.0, 0.0, 1.0])
    assert_allclose(cohort.predict(cohort.prior.means[0], points[:, None]), expit(1.5 * points), atol=0.05)


def test_p_holds_its_level_where_tasks_do_not_differ_and_is_small_where_they_do():
    def p(seed, deviation):
        tasks = lines(seed, tasks=30, slope_deviation=deviation)
        return fit_mixed(tasks, [False], Options(classes=False, off_zero=None)).heterogeneity.p[0]

    # It combines two tests by a correction that is set for small p, and is cautious for large ones.
    found = np.array([p(seed, 0) for seed in range(200)])
    assert np.mean(found < 0.1) == pytest.approx(0.1, abs=0.05)
    assert stats.kstest(found, "uniform", alternative="greater").pvalue > 0.05
    assert p(0, 0.5) < 1e-4


@pytest.mark.parametrize("spread", ["normal", "skewed", "heavy-tailed"])
def test_a_wide_spread_is_no_set_of_groups(spread):
    fit = simulated(simulate_short_records(7, groups=1, spread=spread, spread_size=5))
    assert fit.heterogeneity.differs[0] and fit.membership(seed=0).tolist() == [[1.0]] * 90


def test_two_modes_are_told_from_a_long_tail():
    random = np.random.default_rng(0)
    noise, variances = random.normal(0, 0.15, 200), np.full(200, 0.15**2)
    assert evidence_of_modes(random.choice([-0.5, 0.5], 200) + noise, variances, 0.01) > 20
    assert evidence_of_modes(random.exponential(0.4, 200) - 0.6 + noise, variances, 0.01) < 2


def test_a_sample_of_rows_is_taken_from_the_longest_tasks():
    tasks = [Rows(np.zeros((size, 1)), np.arange(size), np.arange(size)) for size in (3, 100, 1000)]
    assert [len(task.y) for task in sample_rows(tasks, 103, seed=0)] == [3, 50, 50]


def test_tasks_of_one_length_do_not_all_keep_the_same_ranks_of_their_scores():
    tasks = [Rows(np.zeros((6, 1)), np.arange(6), np.arange(6))] * 600
    kept = np.concatenate([task.y for task in sample_rows(tasks, 1800, seed=0)])
    assert np.bincount(kept) == pytest.approx(np.full(6, 300), abs=45)


def test_a_fit_that_goes_back_and_forth_has_settled(monkeypatch):
    times, heights = np.arange(4.0), iter([-30, -20, -15, -20, -15, -20, -15])
    fit = fit_mixed([Rows(times[:, None], times**power, np.arange(4)) for power in (1, 2, 3)], [False])
    monkeypatch.setattr(estimation, "_step", lambda *given: replace(given[2], log_likelihood=next(heights)))
    start = replace(fit.estimate, converged=False, log_likelihood=-np.inf)
    assert estimation.estimate(fit.grams, fit.structure, start).converged and list(heights) == [-20, -15]
