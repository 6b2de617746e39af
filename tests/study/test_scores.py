"""Several scores at once, on simulated cohorts."""

import io
import zipfile
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import mtsim_core as mt
from benchmarks.pooled.departures import simulate_courses
from mtsim_app.cli import main
from mtsim_core.analyses.distances.sentences import pair_sentence
from mtsim_core.analyses.groups.departures import Departures
from mtsim_core.analyses.updates.derived_specs import overruled
from mtsim_core.api.study import get_comparison
from mtsim_core.reporting.registry import list_sections
from mtsim_core.reporting.spreadsheets import workbook
from mtsim_core.reporting.view import StudyView
from mtsim_core.study.analysis import follow_ups
from mtsim_core.study.joining import join_scores
from mtsim_core.study.run import run_follow_up
from mtsim_core.study.spec import StudyInputs

SCORES = ["motor", "memory"]
LINEAR = mt.Settings(model="linear")


def cohort(tasks=24, visits=6):
    """p00 lacks memory, and p01 lacks motor. Memory is on a scale a hundred times larger."""
    random = np.random.default_rng(0)
    who, year = np.repeat(np.arange(tasks), visits), np.tile(np.arange(visits, dtype=float), tasks)
    slopes = random.normal([1, -1], 0.5, (tasks, 2))[who]
    table = pd.DataFrame({"id": [f"p{n:02}" for n in who], "year": year, "arm": np.where(who % 2, "a", "b")})
    table[SCORES] = (slopes * year[:, None] + random.normal(0, 0.4, slopes.shape)) * [1, 100]
    table.loc[who == 0, "memory"] = table.loc[who == 1, "motor"] = np.nan
    return table


@pytest.fixture(scope="module")
def study():
    return mt.analyze(cohort(), task="id", target=SCORES)


@pytest.fixture(scope="module")
def alone():
    return {score: mt.analyze(cohort(), task="id", target=score, features="year") for score in SCORES}


def test_each_term_has_the_distances_and_rates_of_its_score_alone(study, alone):
    assert study.features == ("motor ~ year", "memory ~ year")
    assert len(study.tasks) == 24
    for score, own in alone.items():
        tasks = list(own.tasks)
        assert np.array_equal(study.feature_distances(f"{score} ~ year").loc[tasks, tasks], own.distances())
        pd.testing.assert_frame_equal(study.rates(target=score), own.rates())
    with pytest.raises(mt.MtsimError, match="Name one of 'motor' and 'memory'"):
        study.rates()


def test_scores_count_equally_and_a_missing_one_is_left_out(study, alone):
    each = [own.distances().loc["p05", "p06"] for own in alone.values()]
    assert study.distances().loc["p05", "p06"] == pytest.approx(np.mean(each))
    assert study.importances.loc["p00"].tolist() == [1, 0]
    assert study.explain("p05", "p00").weight.to_dict() == {"motor ~ year": 1, "memory ~ year": 0}
    assert np.isnan(study.distances().loc["p00", "p01"])
    assert "p00 lacks memory" in pair_sentence(get_comparison(study), 5, 0)


def test_a_score_has_one_weight(study, alone):
    assert study.weighted({"memory": 1}).distances().loc["p05", "p06"] == alone["memory"].distances().loc["p05", "p06"]
    assert "motor" not in study.weighted({"motor": 0}, mode="scale").summary()


def test_resampled_distances_are_in_each_score_s_scale(study):
    found = study.stability("p05").loc[["p06", "p07", "p08"]]
    assert (found.high - found.low).between(0.01, 0.5).all()


def test_tests_allow_for_all_scores(study, alone):
    effects = study.attribute_effects().groupby("target").first()
    for score, own in alone.items():
        assert effects.p_adjusted[score] == pytest.approx(min(1, 2 * own.attribute_effects().p_adjusted[0]))


def test_a_score_has_only_drifted_where_the_whole_study_says_so(study):
    whole = get_comparison(study).data
    parts = [
        part.with_results(heterogeneity=replace(part.heterogeneity, p_lasting=np.array([p])))
        for part, p in zip(whole.scores, (0.04, 0.02), strict=True)
    ]
    joined = join_scores(whole, parts)
    assert joined.heterogeneity.drifting.tolist() == [True, False]
    assert [part.heterogeneity.drifting[0] for part in joined.scores] == [True, False]


def test_a_departure_from_one_s_own_course_allows_for_all_scores():
    table = simulate_courses(0, patients=40, fall=9).assign(other=simulate_courses(1, patients=40).score)
    alone, both = (
        mt.analyze(table, task="patient", target=own, features=["month"]) for own in ("score", ["score", "other"])
    )
    found = [get_comparison(study).data.parts[0].result(Departures).found[0] for study in (alone, both)]
    assert found[0].task == found[1].task == 0 and found[1].p == pytest.approx(2 * found[0].p, rel=1e-6, abs=0)


def test_a_score_is_a_feature_of_another_only_if_named():
    named = mt.analyze(cohort(6, 12).dropna(), task="id", target=SCORES, features=["year", "motor"], settings=LINEAR)
    assert named.features == ("motor ~ year", "memory ~ year", "memory ~ motor")
    assert named.importances["motor ~ year"].tolist() == pytest.approx([0.5] * 4)


def test_the_file_keeps_each_score_and_its_pairs_once(study, tmp_path):
    study.save(tmp_path / "s.mtsim")
    opened = mt.load(tmp_path / "s.mtsim")
    assert opened.summary() == study.summary()
    pd.testing.assert_frame_equal(opened.table("rates"), study.table("rates"))
    with zipfile.ZipFile(tmp_path / "s.mtsim") as archive:
        shapes = [np.load(archive.open(name)).shape for name in archive.namelist() if name.endswith(".npy")]
    assert [shape for shape in shapes if shape[1:] in ((24, 24), (23, 23))] == [(2, 24, 24)] * 2
    assert [shape[2] for shape in shapes if len(shape) == 4] == [1, 1]  # resampled curves, of each score alone
    np.testing.assert_array_equal(*(get_comparison(each).data.resamples.effect for each in (opened, study)))


def test_a_newcomer_is_placed_on_the_scores_that_it_has(study):
    table = cohort()
    twin, partial = table.query("id == 'p07'").assign(id="twin"), table.query("id == 'p08'").assign(id="part")
    placed = study.place(pd.concat([twin, partial.assign(motor=np.nan)]))
    assert placed.explain("twin", "p07").distance.max() < 0.15
    assert placed.importances.loc["part"].tolist() == [0, 1]
    assert placed.rates(target="memory").estimate["part"] == pytest.approx(
        study.rates(target="memory").estimate["p08"], 0.02
    )
    assert np.array_equal(placed.distances().iloc[:24, :24], study.distances(), equal_nan=True)
    with pytest.raises(mt.MtsimError, match="'twin' has no row with a value"):
        study.place(twin.assign(motor=np.nan, memory=np.nan))
    with pytest.raises(mt.MtsimError, match="has 'p00' already"):
        study.place(twin.assign(id="p00", motor=np.nan))


def test_sections_are_repeated_and_link_to_the_right_tasks(study, tmp_path):
    view = StudyView(get_comparison(study), chosen_task=0)
    sections = {section.heading(view): section for section in list_sections(view.data, "report")}
    rates = sections["memory: Who changes fastest?"].blocks(view)[-1]
    assert [row[0] for row in rates.rows] == [study.tasks[task] for (task,) in rates.subjects]
    assert "motor: Who changes fastest?" in sections
    study.report(tmp_path / "report.html")
    sheet = pd.read_excel(io.BytesIO(workbook(view)), "Rates", engine="calamine")
    assert sheet.target.tolist() == ["motor"] * 23 + ["memory"] * 23


def test_a_follow_up_resamples_every_score():
    table, options = cohort(5, 12), {"task": "id", "target": SCORES, "features": ["year"], "settings": LINEAR}
    data = get_comparison(mt.analyze(table, **options)).data
    found = run_follow_up(replace(follow_ups()["resamples"], usual=10), table, StudyInputs(**options), data)
    at_once = get_comparison(mt.analyze(table, resamples=10, **options)).data
    assert np.array_equal(found.applied(data).resamples.effect, at_once.resamples.effect, equal_nan=True)


@pytest.mark.parametrize("kind", [LinearRegression, DecisionTreeRegressor])
def test_models_come_with_several_outputs_or_one_for_each_score(kind):
    table = cohort(6, 12).dropna()
    together = {task: kind().fit(rows[["year"]], rows[SCORES]) for task, rows in table.groupby("id")}
    apart = {s: {task: kind().fit(rows[["year"]], rows[s]) for task, rows in table.groupby("id")} for s in SCORES}
    one, other = (mt.analyze(table, task="id", target=SCORES, models=models) for models in (together, apart))
    assert np.allclose(one.distances(), other.distances())
    assert one.rates(target="memory").estimate.mean() < -30
    with pytest.raises(mt.MtsimError, match="one for each of 'motor' and 'memory'"):
        mt.analyze(table, task="id", target=SCORES, models=apart["motor"])


def test_model_files_are_named_after_their_scores(tmp_path):
    table = cohort(4, 12).dropna()
    for score in SCORES:
        for task, rows in table.groupby("id"):
            joblib.dump(LinearRegression().fit(rows[["year"]], rows[score]), tmp_path / f"{task}_{score}.joblib")
    found = mt.analyze(table, task="id", target=SCORES, models=tmp_path).rates(target="memory").estimate
    assert found["p03"] == pytest.approx(joblib.load(tmp_path / "p03_memory.joblib").coef_[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"borrowing": True}, "cannot go with borrowing"),
        ({"periods": {"year": [3]}}, "cannot go with periods"),
        ({"settings": mt.Settings(match="best")}, "cannot go with best match"),
        ({"settings": mt.Settings(axes="raw")}, "no unit in common"),
        ({"models": {"motor": LinearRegression()}}, "No model is named after 'memory'"),
    ],
)
def test_what_cannot_work_is_refused(options, words):
    with pytest.raises(mt.MtsimError, match=words):
        mt.analyze(cohort(4, 12), task="id", target=SCORES, **options)


def test_the_command_line_runs_and_updates(tmp_path):
    table, first, second = cohort(6, 12), str(tmp_path / "first.mtsim"), str(tmp_path / "second.mtsim")
    table.query("id != 'p00'").to_csv(tmp_path / "old.csv", index=False)
    table.to_csv(tmp_path / "new.csv", index=False)
    flags = ["--task", "id", "--target", "motor,memory", "--model", "linear"]
    assert CliRunner().invoke(main, ["run", str(tmp_path / "old.csv"), *flags, "--out", first]).exit_code == 0
    said = CliRunner().invoke(main, ["run", str(tmp_path / "new.csv"), "--like", first, "--out", second]).output
    assert "1 patient joined" in said
    assert "Set aside" not in said
    assert mt.load(second).features == ("motor ~ year", "memory ~ year")


def test_a_score_that_never_changes_is_refused():
    with pytest.raises(mt.MtsimError, match="'memory' never changes within a task"):
        mt.analyze(cohort().assign(memory=lambda table: table.id.factorize()[0] * 1.5), task="id", target=SCORES)


def test_a_score_of_pure_noise_is_named_and_hardly_moves_the_distances(study):
    table = cohort()
    noisy = mt.analyze(table.assign(memory=np.random.default_rng(1).normal(size=len(table))), task="id", target=SCORES)
    assert [check.features for check in noisy.checks if check.code == "score_without_signal"] == [("memory ~ year",)]
    motor, noise = (noisy.feature_distances(term).stack().std() for term in noisy.features)
    assert noise < motor / 2
    for quiet in (study, noisy.weighted({"motor": 1})):
        assert "score_without_signal" not in [check.code for check in quiet.checks]


def test_a_forecast_is_that_of_its_score_alone(study, alone):
    rows = pd.DataFrame({"id": ["p05"], "year": [5.5]})
    pd.testing.assert_frame_equal(study.predict(rows, target="memory"), alone["memory"].predict(rows))
    pd.testing.assert_frame_equal(study.backtest(target="motor"), alone["motor"].backtest())
    with pytest.raises(mt.MtsimError, match="p00"):
        study.predict(rows.assign(id="p00"), target="memory")


def test_a_newcomer_s_models_are_given_as_the_study_s_were():
    table = cohort(6, 12).dropna()
    models = {task: LinearRegression().fit(rows[["year"]], rows[SCORES]) for task, rows in table.groupby("id")}
    study, new = mt.analyze(table, task="id", target=SCORES, models=models), table.query("id == 'p03'").assign(id="n")
    apart = {score: {"n": LinearRegression().fit(new[["year"]], new[score])} for score in SCORES}
    for given in ({"n": models["p03"]}, apart):
        rates = study.place(new, models=given).rates(target="memory").estimate
        assert rates["n"] == pytest.approx(rates["p03"])
    with pytest.raises(mt.MtsimError, match="one for each of 'motor' and 'memory'"):
        study.place(new, models=apart["motor"])


def test_an_update_keeps_a_score_that_was_named_as_a_feature():
    spec = StudyInputs(task="id", target=SCORES, features=["year", "dose", "motor"]).spec
    assert overruled(spec, {}, {}).columns.features == ("year", "dose", "motor")
    assert overruled(spec, {}, {"targets": ["motor"]}).columns.features == ("year", "dose")
    assert overruled(spec, {}, {"targets": [*SCORES, "dose"]}).columns.features == ("year", "motor")
