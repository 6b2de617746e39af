"""Studies of short records, through the public interface."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.short_records import simulate_short_records
from mtsim_app.cli import main
from mtsim_core.analyses.distances.sentences import task_sentence
from mtsim_core.api.study import get_comparison
from mtsim_core.models.mixed import estimation
from mtsim_core.reporting.registry import headline
from support.builders import codes

COHORT = simulate_short_records(1)
SMALL = simulate_short_records(2, patients=24).table[["patient", "months", "dose", "score"]]


def analyzed(table, model="auto", **options):
    return mt.analyze(table, task="patient", target="score", settings=mt.Settings(model=model), **options)


def check(study, code):
    return next(each for each in study.checks if each.code == code)


@pytest.fixture(scope="module")
def study():
    """Patient 91 came once."""
    return analyzed(pd.concat([COHORT.table, COHORT.table.iloc[[3]].assign(patient=91)]))


def test_the_planted_groups_and_distances_are_found_unasked(study):
    assert study.settings.model == "pooled" and study.clusters().max() == 3
    assert adjusted_rand_score(COHORT.groups, study.clusters()[:90]) > 0.8
    pairs = np.triu_indices(90, 1)
    assert spearmanr(study.distances().to_numpy()[pairs], COHORT.true_distances()[pairs]).statistic > 0.8
    assert_allclose(study.membership().sum(axis=1), 1)
    grouped = study.clusters() > 0
    assert study.membership().idxmax(axis=1)[grouped].tolist() == study.clusters()[grouped].tolist()
    assert (study.support() > 0.8).all()


def test_the_summary_names_the_features_on_which_patients_differ(study):
    found = study.heterogeneity()
    assert (found.p[["months", "dose"]] < 1e-4).all() and (found.p[["noise1", "noise2"]] > 0.01).all()
    true = COHORT.true_curves("months", COHORT.table.months.to_numpy())
    true -= true.mean(axis=1, keepdims=True)
    assert found.spread["months"] == pytest.approx(np.sqrt(true.var(axis=0).mean()), rel=0.2)
    assert "Patients differ in how score changes over time and with dose." in study.summary()


def test_nothing_is_claimed_of_a_patient_with_one_visit(study):
    assert "91" in check(study, "too_few_visits").tasks
    assert "oo few visits to tell" in task_sentence(get_comparison(study), 90)
    assert all(study.nearest(task).coverage["91"] == 0 for task in study.tasks[:10])
    assert "91" not in study.outliers().index
    assert study.curve("91", "months").margin.mean() > 2 * study.curve("1", "months").margin.mean()


def test_the_groups_stay_under_other_weights(study):
    assert study.weighted({"months": 1, "dose": 9, "sleep": 3}).clusters().tolist() == study.clusters().tolist()
    assert study.weighted({"noise1": 1}).clusters().max() == 1


def test_a_study_file_gives_the_same_answers_and_holds_no_visit(study, tmp_path):
    study.save(tmp_path / "a.mtsim")
    again = mt.load(tmp_path / "a.mtsim")
    for ask in (mt.Study.membership, mt.Study.heterogeneity, mt.Study.distances, lambda each: each.stability("1")):
        assert_frame_equal(ask(again), ask(study))
    with zipfile.ZipFile(tmp_path / "a.mtsim") as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    assert not np.isin(COHORT.table.score, np.concatenate([array.ravel() for array in arrays])).any()


def test_patients_who_do_not_differ_get_no_groups_and_no_claim():
    """A test at 5% errs now and then, as it does on seed 1."""
    studies = [analyzed(simulate_short_records(seed, groups=1, spread_size=0).table) for seed in range(5)]
    silent = [study for study in studies if "no_differences" in codes(study)]
    assert len(silent) >= 4 and all(study.clusters().max() == 1 for study in studies)
    assert all("no sign" in headline(get_comparison(study)) for study in silent)


def test_the_order_of_rows_changes_nothing():
    assert_allclose(analyzed(SMALL.sample(frac=1, random_state=0)).distances(), analyzed(SMALL).distances(), atol=1e-9)


def test_a_category_is_estimated_and_a_blank_loses_no_row():
    random = np.random.default_rng(0)
    table = COHORT.table.assign(shift=random.choice(["day", "night"], len(COHORT.table)))
    table["score"] += 2 * (table["shift"] == "night")
    table.loc[::5, "dose"] = np.nan
    study = analyzed(table)
    curve = study.curve("1", "shift")
    effects = dict(zip(curve.levels, curve.effect, strict=True))
    assert effects["night"] - effects["day"] == pytest.approx(2, abs=0.3)
    assert sum(summary.rows for summary in get_comparison(study).data.summaries) == len(table)


def test_a_target_of_zeros_and_ones_is_explained_on_the_probability():
    study = analyzed(simulate_short_records(0, binary=True, patients=60).table)
    rises = [np.ptp(study.curve(task, "months").effect) for task in study.tasks]
    assert study.settings.model == "pooled" and np.median(rises) > 0.05 and max(rises) < 1


def test_forests_on_short_records_point_to_the_mixed_model():
    few = COHORT.table.query("patient <= 24")
    assert "'pooled'" in check(analyzed(few, "forest"), "better_model").remedy


def test_patients_who_are_set_aside_are_compared_with_the_rest(shared):
    table = mt.read_table(shared / "clinical" / "pbc.csv")
    study = mt.analyze(table, task="id", target="log_bili", features=["day"], settings=mt.Settings(model="linear"))
    found = check(study, "selection")
    assert (len(study.tasks), found.level) == (183, "warning") and "log_bili" in found.message


def test_a_refusal_of_short_records_names_the_cause_and_the_remedy():
    with pytest.raises(mt.MtsimError, match=r"(?s)rows.*pooled"):
        analyzed(SMALL.groupby("patient").head(4), "forest")


@pytest.mark.parametrize(("name", "patients"), [("pbc", 312), ("epilepsy", 59)])
def test_the_command_line_keeps_every_patient_of_a_real_cohort(shared, tmp_path, name, patients):
    columns = {"pbc": "--task id --target log_bili --exclude bili", "epilepsy": "--task subject --target y"}[name]
    table, out = shared / "clinical" / f"{name}.csv", tmp_path / "a.mtsim"
    for words in (["run", table, *columns.split(), "--out", out], ["report", out, "--out", tmp_path / "a.html"]):
        assert CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).exit_code == 0
    assert len(mt.load(out).tasks) == patients and "mixed model" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("code", "table"),
    [
        ("collinear_features", SMALL.assign(both=SMALL.dose / SMALL.dose.std() + SMALL.months / SMALL.months.std())),
        ("no_noise", SMALL.assign(score=SMALL.patient * SMALL.dose)),
        ("more_features_than_visits", COHORT.table.groupby("patient").head(3)),
    ],
)
def test_awkward_data_gets_a_warning_and_loses_no_patient(code, table):
    study = analyzed(table)
    assert code in codes(study) and len(study.tasks) == table.patient.nunique()
    assert np.isfinite(study.distances()).all(axis=None)


def test_near_copies_get_one_warning():
    assert {"collinear_features", "near_duplicate_features"} & set(codes(analyzed(SMALL.assign(g=SMALL.dose)))) == {
        "near_duplicate_features"
    }


def test_a_constant_feature_changes_no_distance():
    with_constant = analyzed(SMALL.assign(site=1.0), features=["months", "dose", "site"])
    assert_allclose(with_constant.distances(), analyzed(SMALL).distances(), atol=1e-6)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(estimation, "MOST_STEPS", 1)
    assert "not_converged" in codes(analyzed(SMALL))


def test_too_many_columns_are_refused_with_the_limit_named(monkeypatch):
    monkeypatch.setenv("MTSIM_MAX_POOLED_COLUMNS", "2")
    with pytest.raises(mt.MtsimError, match=r"3 columns.*MTSIM_MAX_POOLED_COLUMNS"):
        analyzed(SMALL, "pooled")


def test_own_models_do_not_go_with_the_mixed_model():
    with pytest.raises(mt.MtsimError, match="models of your own"):
        analyzed(SMALL, "pooled", models=lambda rows: rows["dose"])


def test_within_survey_and_borrowing_work_with_it():
    early = analyzed(SMALL, within={"months": (-5, 13)})
    assert early.curve("1", "months").edges.max() <= 13 and len(early.tasks) == 24
    few = SMALL.query("patient <= 6")
    survey, study = mt.survey(few, task="patient", target="score"), analyzed(few, borrowing=True)
    assert survey.nearest("1").index[0] == study.nearest("1").index[0]
    assert_allclose(study.relations.coefficients().sum(axis=1), 1)
