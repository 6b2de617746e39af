"""Patients who leave their own course."""

import re
from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import mtsim_core as mt
from benchmarks.pooled.departures import simulate_courses
from models.mixed_cohorts import analyzed, fitted
from mtsim_core.analyses.groups.departures import Departures, departures
from mtsim_core.analyses.groups.summaries import outlier_rows
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed.departures import _shifts, find_departures
from mtsim_core.reporting.registry import headline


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


def test_a_clear_departure_that_is_too_small_to_matter_is_not_named():
    data = get_comparison(analyzed(simulate_courses(0, patients=40, fall=9))).data
    (found,) = data.result(Departures).found
    slight = data.with_results(departures=Departures((replace(found, size=0.1 * data.scale),)))
    assert list(departures(data)) == [found.task] and not departures(slight)
