"""Latent classes on several simulated scores together."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.joint_groups import COHORTS, NO_GROUPS, fit_scores, score_rows, simulate
from mtsim_core.models.mixed import fit_new_tasks
from mtsim_core.models.mixed.joint_classes import find_joint_classes
from mtsim_core.models.mixed.joint_grams import Score, Visits
from mtsim_core.models.mixed.posterior import Marginal


@pytest.fixture(scope="module")
def diamond():
    times, scores, groups = simulate(*COHORTS["four groups in a diamond"], seed=0)
    scores[1, :5] = np.nan
    fits, places = fit_scores(times, scores)
    return times, scores, groups, fits, find_joint_classes(fits, places, len(groups), 0)


@pytest.fixture(scope="module")
def correlated():
    times, scores, _ = simulate(NO_GROUPS, ["normal", "normal", "ceiling"], 0.7, seed=0, patients=80)
    return fit_scores(times, scores)


def as_scores(fits, places):
    return [Score(fit.design, fit.posterior, own) for fit, own in zip(fits, places, strict=True)]


def test_two_scores_tell_four_groups_apart_that_neither_can_alone(diamond):
    *_, groups, fits, joint = diamond
    assert all(len(fit.cohort.prior.shares) <= 3 for fit in fits)  # on each score, two of the groups are the same
    assert adjusted_rand_score(groups, joint.probabilities.argmax(axis=1)) > 0.85
    assert joint.separating == (True, True)
    assert min(joint.candidates[3].support) >= 0.75


def test_a_task_that_lacks_a_score_is_left_in_doubt_between_the_groups_that_it_parts(diamond):
    times, scores, groups, fits, joint = diamond
    rows, places = score_rows(times, scores[0])
    new = fit_new_tasks(fits[0].cohort, rows)
    chances = joint.classes.probabilities({0: Score(new.design, new.posterior, places)}, len(groups))
    assert np.median(chances[groups < 2].max(axis=1)) > 0.9
    assert np.median(chances[groups >= 2].max(axis=1)) < 0.7
    assert chances[:5] == pytest.approx(joint.probabilities[:5], abs=0.05)


def test_tasks_that_are_placed_again_get_their_own_chances(diamond):
    times, scores, groups, fits, joint = diamond
    again = {}
    for place, (fit, score) in enumerate(zip(fits, scores, strict=True)):
        rows, places = score_rows(times, score)
        new = fit_new_tasks(fit.cohort, rows)
        again[place] = Score(new.design, new.posterior, places)
    assert joint.classes.probabilities(again, len(groups)) == pytest.approx(joint.probabilities, abs=0.05)


def test_correlated_scores_have_no_groups(correlated):
    joint = find_joint_classes(*correlated, 80, 0)
    assert joint.probabilities.shape == (80, 1)
    assert joint.classes.correlation[0] == pytest.approx([1, 0.7, 0.7], abs=0.15)
    assert not any(joint.separating)


def test_a_copy_of_a_score_adds_no_groups(correlated):
    fits, places = correlated
    assert find_joint_classes([fits[0]] * 2, [places[0]] * 2, 80, 0).probabilities.shape == (80, 1)


def test_there_is_no_search_where_tasks_do_not_differ(correlated):
    (fit, *_), places = correlated
    alike = replace(fit, heterogeneity=replace(fit.heterogeneity, differs=(False,)))
    assert find_joint_classes([alike] * 2, [places[0]] * 2, 80, 0) is None


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_the_information_on_two_slopes_is_that_on_one_times_the_inverse_correlation(correlated, correlation):
    score = as_scores(*correlated)[0]
    matrix = np.array([[1, correlation], [correlation, 1]])
    one = Visits([score], 80).grams(np.eye(1), [score.varying[1:]])
    two = Visits([score] * 2, 80).grams(matrix, [score.varying[1:]] * 2)
    assert two.zz == pytest.approx(np.array([np.kron(np.linalg.inv(matrix), own) for own in one.zz]), abs=1e-2)
    alone = correlated[0][0].grams.over(score.posterior.noises).without_intercepts()
    assert one.zz[:, 0, 0] == pytest.approx(alone.zz[:, 1, 1], rel=1e-3)


def test_a_score_with_a_ceiling_says_the_same_among_others_as_in_its_own_model(correlated):
    fit, score = correlated[0][2], as_scores(*correlated)[2]
    prior, slopes = score.posterior.prior, score.varying[1:]
    assert fit.grams.centres.any()
    levels = np.diag(score.variances * (np.arange(len(score.variances)) == 0))
    own, among = Marginal(fit.grams, levels, fit.estimate.noises), Visits([score], 80).grams(np.eye(1), [slopes])
    assert among.zz == pytest.approx(own.zz[:, slopes[:, None], slopes], abs=1e-6)
    assert among.zy == pytest.approx(own.scores(prior.means)[:, 0, slopes], abs=1e-6)


def test_a_skewed_score_does_not_split_the_groups_of_the_others():
    times, scores, groups = simulate(np.array([[-1, -1], [1, 1]]), ["normal"] * 3, 0.3, seed=0)
    scores[2] -= np.random.default_rng(50).gamma(1.5, 0.6, (len(groups), 1)) * times
    joint = find_joint_classes(*fit_scores(times, scores), len(groups), 0)
    assert joint.probabilities.shape[1] == 2
    assert adjusted_rand_score(groups, joint.probabilities.argmax(axis=1)) > 0.95
