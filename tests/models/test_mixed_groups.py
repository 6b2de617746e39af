"""The mixed model's groups under refits and other weights, its bands, and those who leave their own course."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.scoring import band_coverage
from benchmarks.cohorts.simulated import CONDITIONS, simulate, simulate_mostly_zero
from benchmarks.pooled.departures import simulate_courses
from mtsim_core.analyses.groups.departures import Departures, departures
from mtsim_core.analyses.groups.summaries import classes_sentence, evidence_rows, outlier_rows, support_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed import Rows, fit_mixed
from mtsim_core.models.mixed.class_choice import LEAST_EVIDENCE_OF_MODES
from mtsim_core.models.mixed.departures import _shifts, find_departures
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.modes import evidence_of_modes
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.models.mixed.stayers import has_stayers
from mtsim_core.models.mixed.variance_draws import _missed_bends, _spread_quantiles
from mtsim_core.reporting.registry import headline
from mtsim_core.study.grouping import Grouping


def analyzed(table):
    return mt.analyze(table, task="patient", target="score", settings=mt.Settings(model="pooled"))


def fitted(table):
    tasks = [
        Rows(rows[["month"]].to_numpy(), rows.score.to_numpy(), np.arange(len(rows)), rows.month.to_numpy())
        for _, rows in table.groupby("patient")
    ]
    return fit_mixed(tasks, [False])


def with_slopes(on_month, on_dose, noise=0.5):
    """Ten visits each."""
    random, shape = np.random.default_rng(0), (len(on_month), 10)
    month, dose = np.linspace(-1.5, 1.5, 10) + random.uniform(-0.1, 0.1, shape), random.standard_normal(shape)
    score = on_month[:, None] * month + on_dose[:, None] * dose + random.normal(0, noise, shape)
    columns = {"month": month.ravel(), "dose": dose.ravel(), "score": score.ravel()}
    return pd.DataFrame({"patient": np.arange(len(on_month)).repeat(10), **columns})


KINDS = np.arange(48) % 3


@pytest.fixture(scope="module")
def study():
    """Time sets the first kind apart, and only the dose the other two. On time, those differ by one SD."""
    own = np.random.default_rng(1).normal(0, 0.15, (2, len(KINDS)))
    return analyzed(with_slopes(np.array([-2, 1, 1.15])[KINDS] + own[0], np.array([1, 1, -1])[KINDS] + own[1]))


def test_plain_groups_are_found_in_every_refit_and_have_the_most_evidence(study):
    assert adjusted_rand_score(KINDS, study.clusters()) == 1 and study.support().tolist() == [1, 1, 1]
    assert "every repeat of the analysis without some" in support_sentence(get_comparison(study), 3, "ward")
    rows = evidence_rows(get_comparison(study).data).rows
    assert [row[0] for row in rows if row[3] == "chosen"] == ["3"] == [max(rows, key=lambda row: int(row[1]))[0]]


def test_groups_that_differ_only_on_a_feature_without_weight_become_one(study):
    without_dose, without_month = (study.weighted({name: 0}, mode="scale") for name in ("dose", "month"))
    assert adjusted_rand_score(KINDS == 0, without_dose.clusters()) == 1
    assert adjusted_rand_score(KINDS == 2, without_month.clusters()) == 1
    assert without_dose.support().tolist() == [1, 1]
    assert "which leaves two" in classes_sentence(get_comparison(without_dose), None, "ward")


def test_the_pull_of_the_classes_makes_no_groups_on_another_feature():
    kinds, own = np.arange(60) % 2, np.random.default_rng(2).normal(0, 0.4, 60)
    study = analyzed(with_slopes(0.8 * kinds + own, 2.0 * kinds))
    assert adjusted_rand_score(kinds, study.clusters()) == 1 and all(get_comparison(study).data.mixed.separating)
    assert study.weighted({"dose": 0}, mode="scale").clusters().max() == 1


def test_the_evidence_survives_a_study_file(study, tmp_path):
    study.save(tmp_path / "a.mtsim")
    again = mt.load(tmp_path / "a.mtsim")
    assert evidence_rows(get_comparison(again).data).rows == evidence_rows(get_comparison(study).data).rows
    assert again.weighted({"dose": 0}, mode="scale").support().tolist() == [1, 1]


def test_a_group_that_hangs_on_single_patients_is_not_claimed():
    def verdicts(members):
        slopes = np.append(np.linspace(0, 0.1, 17), np.linspace(2, 2.1, members))
        return [each.verdict for each in fitted(with_slopes(slopes, 0 * slopes)).candidates[:2]]

    assert verdicts(3) == ["chosen", "not found again"]
    assert verdicts(9) == ["worse", "chosen"]


def test_the_drawn_spread_has_the_posterior_of_the_closed_form():
    """Of n values with noise 1, s has the likelihood (1 + s²)^(-n/2) exp(-SS / (2 + 2s²)). Flat on s² adds an s."""
    y, one = np.random.default_rng(0).normal(0, 1.3, 50), np.ones(50)
    prior = Prior(np.ones(1), np.zeros((1, 1)), np.full((1, 1), 0.2), 1.0)
    posterior = prior.posterior(Grams(one[:, None, None], y[:, None], y**2, one), one)
    grid, shares = np.linspace(0, 3, 3000), np.array([0.1, 0.5, 0.9])
    masses = (grid * (1 + grid**2) ** -25 * np.exp(-(y @ y) / (2 + 2 * grid**2))).cumsum()
    expected = np.interp(shares, masses / masses[-1], grid)
    assert _spread_quantiles(posterior, 0, shares) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("known_noise", [True, False])
@pytest.mark.parametrize("spread", [0, 0.35])
def test_a_shape_that_the_fit_lacks_is_given_its_true_covariance(spread, known_noise):
    random, shape = np.random.default_rng(0), np.array([0.6, 0, -0.8])
    z = np.sqrt(10) * np.linalg.qr(np.vander(np.arange(10), 4, increasing=True))[0]
    y = spread * random.normal(size=(2000, 1)) * (z[:, 1:] @ shape) + random.normal(size=(2000, 10))
    grams = Grams(np.tile(z.T @ z, (2000, 1, 1)), y @ z, (y**2).sum(axis=1), np.full(2000, 10.0))
    posterior = Prior(np.ones(1), np.zeros((1, 4)), np.diag([1e5, 0, 0, 0]), 1.0).posterior(grams, np.ones(2000))
    found = _missed_bends(posterior, np.arange(1, 4), known_noise=known_noise)
    assert found == pytest.approx(spread**2 * np.outer(shape, shape), abs=0.02)


def test_bands_cover_dips_that_are_too_slight_to_be_found():
    cohorts = [simulate(CONDITIONS["dip"], "degrees", seed) for seed in range(12)]
    assert 0.85 < np.mean([band_coverage(cohort, cohort.analyze()) for cohort in cohorts]) < 0.94


def test_draws_allow_for_a_spread_that_was_estimated_as_nothing():
    fit = fitted(with_slopes(np.ones(40), np.zeros(40)))
    covariance = fit.estimate.prior.covariance.copy()
    covariance[1:] = covariance[:, 1:] = 0
    covariance[1, 1] = 1e-9
    fit = replace(fit, estimate=replace(fit.estimate, prior=replace(fit.estimate.prior, covariance=covariance)))
    error = 1 / np.sqrt(fit.posterior.information[:, 1, 1].mean())
    assert 0.15 * error < fit.draws(30, seed=0)[:, :, 1].std(axis=1).mean() < error


def test_a_patient_who_leaves_their_own_course_is_listed_first(tmp_path):
    study = analyzed(simulate_courses(0, patients=40, fall=9))
    found = study.outliers()
    assert found.index[0] == "0" and found.departure.dropna().to_dict() == {"0": pytest.approx(-9, abs=2)}
    assert re.search(r"is far off course in \w+ 0\.", headline(get_comparison(study)))
    assert outlier_rows(get_comparison(study)).rows[0][-1].endswith("lower at visits 6 and 7")
    study.save(tmp_path / "a.mtsim")
    assert_frame_equal(mt.load(tmp_path / "a.mtsim").outliers(), found)


def test_one_wild_visit_or_a_noisy_patient_is_no_departure():
    table = simulate_courses(0, patients=40)
    table.loc[5, "score"] -= 15
    table.loc[table.patient == 1, "score"] += np.random.default_rng(0).normal(0, 6, 12)
    assert find_departures(fitted(table)) == []


def test_under_a_ceiling_a_departure_is_measured_from_the_model_s_own_residuals():
    table = simulate_courses(0, patients=40).eval("month = month + patient")
    fit = fitted(table.assign(score=table.score.clip(upper=table.score.quantile(0.85))))
    fit = replace(fit, estimate=replace(fit.estimate, noises=np.full(40, fit.cohort.prior.noise)))
    design, stretch = fit.design, np.arange(len(table)) % 12
    assert fit.grams.centres.any()
    residuals = design.sites.values - design.linear(fit.coefficients)
    scores = design.solved(residuals[:, None], slice(None))[0].reshape(40, 12) / fit.cohort.prior.noise
    assert _shifts(fit, stretch)[1] == pytest.approx(scores, abs=1e-6)


def test_two_sharp_modes_of_unequal_size_are_evidence_of_a_gap():
    places = np.repeat([0.5, -0.5], [17, 6]) + np.random.default_rng(0).normal(0, 0.03, 23)
    assert evidence_of_modes(places, np.full(23, 0.03**2), 0.0) > LEAST_EVIDENCE_OF_MODES


def test_a_narrower_gap_is_enough_between_groups_that_other_weights_established():
    kinds = np.arange(20) // 10
    distances = squareform(pdist((np.tile(np.linspace(-1, 1, 10), 2) + 2.9 * kinds)[:, None]))

    def suggested(established):
        return Grouping(distances, np.ones(20, bool), "ward", 10, established=lambda: established + 1).suggested

    assert (suggested(kinds), suggested(0 * kinds), suggested(np.arange(20) % 2)) == (2, 1, 1)


def test_a_clear_departure_that_is_too_small_to_matter_is_not_named():
    data = get_comparison(analyzed(simulate_courses(0, patients=40, fall=9))).data
    (found,) = data.result(Departures).found
    slight = data.with_results(departures=Departures((replace(found, size=0.1 * data.scale),)))
    assert list(departures(data)) == [found.task] and not departures(slight)


def test_values_that_pile_up_beyond_two_classes_are_no_gap_between_them():
    random = np.random.default_rng(0)
    places = np.append(random.uniform(-1, 1, 100), np.full(30, 1.6)) + random.normal(0, 0.2, 130)
    assert evidence_of_modes(places, np.full(130, 0.2**2), 0.05) < LEAST_EVIDENCE_OF_MODES


def test_a_large_cohort_whose_slopes_are_spread_evenly_has_no_groups():
    """Two classes fit it far better than one. Their spread within must not pass for the error of a measurement."""
    for seed in range(8):
        fit = fitted(simulate(CONDITIONS["even slopes"], "degrees", seed, patients=300).table)
        assert fit.candidates[0].verdict == "chosen" and max(each.gain for each in fit.candidates) > 0


def test_a_steady_group_beside_one_with_skewed_slopes_makes_two_groups():
    """With one spread for all, more classes fit the wide group far better."""
    kinds = np.arange(150) % 2
    for random in map(np.random.default_rng, range(5)):
        slopes = np.where(kinds, 1 + random.gamma(2, 0.4, 150), random.normal(0, 0.15, 150))
        fit = fitted(with_slopes(slopes, 0 * slopes))
        assert [each.verdict for each in fit.candidates].index("chosen") == 1
        assert np.ptp(fit.cohort.prior.widths[:, 1]) > 0.7
        assert adjusted_rand_score(kinds, fit.posterior.membership.argmax(axis=1)) > 0.85


def test_a_wide_group_beside_a_tight_one_is_seldom_cut_up():
    kinds, counts = np.arange(60) % 2, []
    for random in map(np.random.default_rng, range(20)):
        slopes = random.normal(0, 0.1 + 0.9 * kinds, (2, 60))
        fit = fitted(with_slopes(4 * kinds + slopes[0], slopes[1]))
        counts.append(fit.estimate.membership.shape[1])
    assert counts.count(2) >= 19


@pytest.mark.parametrize("sizes", [(10, 40, 10), (6, 12, 6)])
def test_a_steady_majority_between_those_who_rise_and_those_who_fall_makes_three_groups(sizes):
    kinds = np.arange(3).repeat(sizes)
    slopes = 3.0 * (kinds - 1) + np.random.default_rng(0).normal(0, 0.2, len(kinds))
    assert adjusted_rand_score(kinds, fitted(with_slopes(slopes, 0 * slopes)).posterior.membership.argmax(axis=1)) == 1


def test_each_class_gets_its_own_spread_only_where_they_differ():
    kinds, own = np.arange(200) % 2, np.random.default_rng(0).normal(size=200)
    slopes = 5 * kinds + np.where(kinds, 1, 0.25) * own
    fit = fitted(with_slopes(slopes, 0 * slopes))
    prior, order = fit.cohort.prior, fit.cohort.prior.means[:, 1].argsort()
    spreads = prior.widths[order, 1] * np.sqrt(prior.covariance[1, 1]) / np.ptp(prior.means[:, 1]) * 5
    assert spreads == pytest.approx([slopes[kinds == 0].std(), slopes[kinds == 1].std()], abs=0.1)
    assert fitted(with_slopes(5 * kinds + 0.5 * own, 0 * own)).cohort.prior.widths is None


def test_the_posterior_under_two_spreads_is_that_of_the_closed_form():
    """One value of noise 1 for each task. In class k it has the variance s + 1, and keeps s / (s + 1) of its gap."""
    y, one, means, variances = np.linspace(-2, 6, 9), np.ones(9), np.array([0.0, 3.0]), np.array([0.25, 4.0])
    prior = Prior(np.array([0.7, 0.3]), means[:, None], np.ones((1, 1)), 1.0, np.sqrt(variances)[:, None])
    posterior = prior.posterior(Grams(one[:, None, None], y[:, None], y**2, one), one)
    chances = prior.shares * stats.norm.pdf(y[:, None], means, np.sqrt(variances + 1))
    chances, kept = chances / chances.sum(axis=1, keepdims=True), variances / (variances + 1)
    centres = means + kept * (y[:, None] - means)
    assert posterior.membership == pytest.approx(chances)
    assert posterior.coefficients[:, 0] == pytest.approx(expected := (chances * centres).sum(axis=1))
    assert posterior.root[:, 0, 0] ** 2 == pytest.approx(chances @ kept)
    random = np.random.default_rng(0)
    drawn = np.array([posterior.draw(random)[:, 0] for _ in range(4000)])
    assert drawn.var(axis=0) == pytest.approx((chances * (kept + centres**2)).sum(axis=1) - expected**2, rel=0.15)


@pytest.mark.parametrize("seed", [0, 4, 15, 46])
def test_where_most_always_score_zero_those_who_rise_are_one_group(seed):
    cohort = simulate_mostly_zero(seed)
    assert adjusted_rand_score(cohort.groups, cohort.analyze().clusters()) == 1


def test_spreads_survive_a_study_file_and_place_a_slow_newcomer_with_the_wide_group(tmp_path):
    cohort = simulate_mostly_zero(0)
    cohort.analyze().save(tmp_path / "a.mtsim")
    months = np.linspace(0, 24, 7)
    new = pd.DataFrame({"patient": np.repeat(["slow", "still"], 7), "month": np.tile(months, 2)})
    placed = mt.load(tmp_path / "a.mtsim").place(new.assign(score=np.append((months / 4).round(), 0 * months)))
    assert get_comparison(placed).data.mixed.membership[-2:].argmax(axis=1).tolist() == [1, 0]


def with_constant_patients(share, rise, seed, patients=100):
    """The first `share` of them never change, each at a level of its own. The others all rise alike."""
    random, months = np.random.default_rng(seed), np.linspace(0, 24, 6)
    moving = np.arange(patients) >= share * patients
    changes = moving[:, None] * (rise * months / 24 + random.normal(size=(patients, 6)))
    scores = random.normal(50, 10, (patients, 1)) + changes
    return moving, pd.DataFrame(
        {"patient": np.arange(patients).repeat(6), "month": np.tile(months, patients), "score": scores.ravel()}
    )


@pytest.mark.parametrize("share", [0.4, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_those_who_never_change_differ_from_those_who_all_rise_alike(share, seed):
    moving, table = with_constant_patients(share, 12, seed)
    fit = fitted(table)
    assert fit.heterogeneity.differs == (True,) and adjusted_rand_score(moving, fit.estimate.classes) == 1
    assert np.sqrt(fit.cohort.prior.noise * fit.cohort.noise.total) * fit.cohort.unit == pytest.approx(1, rel=0.4)


@pytest.mark.parametrize("share", [0.4, 0.9])
def test_those_who_never_change_do_not_differ_from_those_who_are_only_noisy(share):
    fits = [fitted(with_constant_patients(share, 0, seed)[1]) for seed in range(10)]
    assert sum(fit.heterogeneity.differs[0] for fit in fits) <= 1


@pytest.mark.parametrize("visits", [5, 6])
def test_a_majority_at_zero_does_not_turn_the_others_rise_into_noise(visits):
    cohort = simulate_mostly_zero(1, patients=300)
    fit = fitted(cohort.table.groupby("patient").head(visits))
    rising = fit.coefficients[cohort.groups == 1, 1].mean() * fit.cohort.unit
    assert rising == pytest.approx(14 / 6 * np.arange(visits).std(), rel=0.15)


def test_the_draws_of_a_patient_between_two_groups_lie_in_one_or_the_other():
    slopes = np.append(3.0 * (np.arange(60) % 2), 0)
    table = with_slopes(slopes, 0 * slopes)
    fit = fitted(
        table[(table.patient < 60) | (table.groupby("patient").cumcount() < 2)].assign(
            score=lambda rows: rows.score.where(rows.patient < 60, 0.0)
        )
    )
    low, high = np.sort(fit.cohort.prior.means[:, 1])
    places = (fit.draws(400, seed=0)[:, 60, 1] - low) / (high - low)
    assert 0.02 < fit.posterior.membership[60].min() < 0.4
    assert np.minimum(np.abs(places), np.abs(places - 1)).max() < 0.35


def as_visits(scores):
    patients, visits = np.indices(scores.shape)
    return pd.DataFrame({"patient": patients.ravel(), "month": 6.0 * visits.ravel(), "score": scores.ravel()})


def jumps(random):
    """Everybody has the same small chance of a lasting jump at each visit."""
    return random.normal(50, 10, (100, 1)).round() + 5 * (random.random((100, 6)) < 0.05).cumsum(axis=1)


def rounded_trend(random):
    return (random.normal(50, 10, (200, 1)) + np.linspace(0, 0.4, 6) + random.normal(0, 0.15, (200, 6))).round()


@pytest.mark.parametrize("scores", [jumps, rounded_trend])
def test_those_who_are_constant_by_chance_are_no_stayers(scores):
    fits = [fitted(as_visits(scores(np.random.default_rng(seed)))) for seed in range(8)]
    assert all(fit.design.constant.mean() > 0.3 and not has_stayers(fit.design) for fit in fits)
    assert sum(fit.heterogeneity.differs[0] for fit in fits) <= 1


def test_a_score_that_is_constant_but_for_its_last_digits_is_constant():
    moving, table = with_constant_patients(0.5, 0, 0)
    table["score"] = table.score * (table.month + 3) / (table.month + 3)
    assert (table.groupby("patient").score.nunique()[~moving] > 1).any()
    assert fitted(table).design.constant.tolist() == (~moving).tolist()


def test_constant_patients_do_not_differ_on_a_feature_that_varies_within_a_visit():
    for random in map(np.random.default_rng, range(3)):
        patients, visits, _ = (each.ravel() for each in np.indices((60, 4, 4)))
        score = random.normal(50, 10, 60)[patients] + patients % 2 * random.normal(size=960)
        table = pd.DataFrame(
            {"patient": patients, "month": 6 * visits, "load": random.normal(size=960), "score": score}
        )
        assert analyzed(table).heterogeneity().p["load"] > 1e-4


def test_a_constant_patient_never_leaves_their_own_course():
    fit = fitted(with_constant_patients(0.999, 12, 0, patients=1000)[1])
    assert {each.task for each in find_departures(fit)} <= {999}


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_majority_hides_no_rise_on_a_scale_with_a_floor(seed):
    _, table = with_constant_patients(0.85, 5, seed)
    fit = fitted(table.assign(score=(2 * table.score).clip(lower=75).round()))
    assert fit.design.scale.bounded and fit.heterogeneity.differs == (True,)
