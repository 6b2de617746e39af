"""The mixed model's groups: their number, their spreads, and how they hold under refits and other weights."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.simulated import CONDITIONS, simulate, simulate_mostly_zero
from models.mixed_cohorts import analyzed, fitted, with_slopes
from mtsim_core.analyses.groups.summaries import classes_sentence, evidence_rows, no_gap_sentence, support_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed import Options, Rows, fit_mixed
from mtsim_core.models.mixed.grams import Grams
from mtsim_core.models.mixed.modes import LEAST_EVIDENCE_OF_MODES, evidence_of_modes
from mtsim_core.models.mixed.posterior import Prior
from mtsim_core.study.grouping import Grouping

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
    def verdicts(members, gap):
        slopes = np.append(np.linspace(0, 0.1, 17), np.linspace(gap, gap + 0.1, members))
        return [each.verdict for each in fitted(with_slopes(slopes, 0 * slopes)).candidates[:2]]

    assert verdicts(3, gap=1) == ["chosen", "not found again"]
    assert verdicts(9, gap=1) == verdicts(3, gap=2) == ["worse", "chosen"]


def test_two_sharp_modes_of_unequal_size_are_evidence_of_a_gap():
    places = np.repeat([0.5, -0.5], [17, 6]) + np.random.default_rng(0).normal(0, 0.03, 23)
    assert evidence_of_modes(places, np.full(23, 0.03**2), 0.0) > LEAST_EVIDENCE_OF_MODES


def test_a_narrower_gap_is_enough_between_groups_that_other_weights_established():
    kinds = np.arange(20) // 10
    distances = squareform(pdist((np.tile(np.linspace(-1, 1, 10), 2) + 2.9 * kinds)[:, None]))

    def suggested(established):
        return Grouping(distances, np.ones(20, bool), "ward", 10, established=lambda: established + 1).suggested

    assert (suggested(kinds), suggested(0 * kinds), suggested(np.arange(20) % 2)) == (2, 1, 1)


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


@pytest.mark.parametrize(("condition", "seed"), [("0/1", 7), ("drop-out at random", 15), ("together: grades, dose", 7)])
def test_groups_that_are_missed_are_not_called_differences_by_degrees(condition, seed):
    study = simulate(CONDITIONS[condition], "groups", seed).analyze()
    assert study.clusters().max() == 1
    assert no_gap_sentence(get_comparison(study).data).endswith("groups that these records cannot tell apart.")


def test_a_normal_spread_that_is_well_measured_is_said_to_be_by_degrees():
    study = analyzed(with_slopes(stats.norm.ppf((np.arange(60) + 0.5) / 60), np.ones(60)))
    assert no_gap_sentence(get_comparison(study).data).startswith("Where patients differ, it is by degrees")


def test_a_fit_with_no_bands_still_fits_its_classes():
    """Borrowing asks for such a fit."""
    table = simulate(CONDITIONS["one group wider"], "groups", 0).table
    tasks = [
        Rows(own[["month"]].to_numpy(), own.score.to_numpy(), np.arange(len(own)))
        for _, own in table.groupby("patient")
    ]
    quick, whole = fit_mixed(tasks, [False], Options(off_zero=None)), fit_mixed(tasks, [False])
    assert len(quick.cohort.prior.shares) == 2
    assert quick.coefficients[:, 1] == pytest.approx(whole.coefficients[:, 1], abs=0.1)


@pytest.mark.parametrize("patients", [6, 16])
def test_a_group_of_three_is_found_again_though_each_refit_may_leave_it_two(patients):
    random, three = np.random.default_rng(0), np.arange(patients) < 3
    years = np.linspace(0, 5, 30)
    slopes = 2 * three + random.normal(0, 0.1, patients)
    tasks = [Rows(years[:, None], own * years + random.normal(size=30), np.arange(30), years) for own in slopes]
    assert adjusted_rand_score(three, fit_mixed(tasks, [False]).estimate.classes) == 1
