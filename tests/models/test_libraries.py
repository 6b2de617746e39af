"""Models of many libraries, each against its own predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

import mtsim_core as mt
from mtsim_core.models.external.boosters import parse_catboost
from mtsim_core.models.external.onnx_model import OnnxModel
from support.builders import codes

catboost, lightgbm, xgboost, skl2onnx, sm, smf = map(
    pytest.importorskip, ["catboost", "lightgbm", "xgboost", "skl2onnx", "statsmodels.api", "statsmodels.formula.api"]
)
pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(120, 2)), columns=["dose", "sleep"])
ROWS["y"] = -2 * ROWS.dose + 0.5 * ROWS.sleep + RANDOM.normal(0, 0.3, 120)
ROWS["ill"], ROWS["state"] = (ROWS.y > 0).astype(int), np.where(ROWS.y > 0, "worse", "better")
TABLE = pd.concat([ROWS.assign(task=task) for task in "ab"], ignore_index=True)
FITTED_ON = ["sleep", "dose"]
X, ARRAY = ROWS[FITTED_ON], ROWS[["dose", "sleep"]].to_numpy(np.float32)
CAT = {"iterations": 10, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def study_of(model, target, table=TABLE, **options):
    return mt.analyze(table, task="task", target=target, features=["dose", "sleep"], models=model, **options)


def by_name(model, method="predict", column=()):
    return model, lambda rows: np.asarray(getattr(model, method)(rows[FITTED_ON]))[:, *column]


def with_constant(results):
    return results, lambda rows: results.predict(sm.add_constant(rows[FITTED_ON]))


def as_cbm(model, method="predict", column=()):
    return parse_catboost(model._serialize_model()), by_name(model, method, column)[1]


def as_onnx(model, example=ARRAY, **options):
    return OnnxModel(skl2onnx.to_onnx(model, example, options=options or None).SerializeToString())


def onnx_classifier(model, **options):
    model.fit(ARRAY, ROWS.state)
    return as_onnx(model, **options), lambda rows: model.predict_proba(rows.to_numpy(np.float32))[:, 1]


def raw_booster():
    model = xgboost.XGBClassifier(n_estimators=5, objective="binary:logitraw", n_jobs=1).fit(X, ROWS.ill)
    return model.get_booster(), lambda rows: 1 / (1 + np.exp(-model.predict(rows[FITTED_ON], output_margin=True)))


KINDS = {
    "OLS": ("y", lambda: by_name(sm.OLS(ROWS.y, X).fit())),
    "OLS with a constant": ("y", lambda: with_constant(sm.OLS(ROWS.y, sm.add_constant(X)).fit())),
    "OLS by formula": ("y", lambda: by_name(smf.ols("y ~ sleep + dose", ROWS).fit())),
    "Logit": ("ill", lambda: with_constant(sm.Logit(ROWS.ill, sm.add_constant(X)).fit(disp=0))),
    "CatBoost": ("y", lambda: by_name(catboost.CatBoostRegressor(**CAT).fit(X, ROWS.y))),
    "CatBoost's file": ("y", lambda: as_cbm(catboost.CatBoostRegressor(**CAT).fit(X, ROWS.y))),
    "CatBoost's file of classes": (
        "state",
        lambda: as_cbm(catboost.CatBoostClassifier(**CAT).fit(X, ROWS.state), "predict_proba", [1]),
    ),
    "LightGBM": ("y", lambda: by_name(lightgbm.LGBMRegressor(n_estimators=9, verbose=-1, n_jobs=1).fit(X, ROWS.y))),
    "XGBoost's log-odds": ("ill", raw_booster),
    **{
        f"ONNX {type(model).__name__}, zipmap {zipmap}": (
            "state",
            lambda model=model, zipmap=zipmap: onnx_classifier(model, zipmap=zipmap),
        )
        for model in (LogisticRegression(), GaussianNB(), KNeighborsClassifier(), MLPClassifier(4, random_state=0))
        for zipmap in (False, True)
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_models_curves_are_those_of_its_own_predictions(kind):
    target, make = KINDS[kind]
    model, predict = make()
    study = study_of(model, target)
    for feature in FITTED_ON:
        expected = mt.ale(predict, ROWS[["dose", "sleep"]], feature).effect
        assert np.ptp(expected) > 0.01
        assert_allclose(study.curve("a", feature).effect, expected, atol=1e-5)
    assert not codes(study) & {"prediction_range", "classes_numbered"}
    assert ("column_order" in codes(study)) == kind.startswith("ONNX")


def test_catboost_is_read_from_its_own_file_and_a_pickle_and_can_be_resampled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = catboost.CatBoostRegressor(iterations=10, verbose=0).fit(X, ROWS.y)
    model.save_model(tmp_path / "a.cbm")
    pd.to_pickle(model, tmp_path / "b.pkl")
    study = study_of([tmp_path / "a.cbm", tmp_path / "b.pkl"], "y", resamples=10)
    expected = mt.ale(model, X, "dose").effect
    for task in "ab":
        assert_allclose(study.curve(task, "dose").effect, expected, atol=1e-9)
    assert study.losses.basis["b"] == "held out"


def test_an_estimator_that_takes_columns_by_position_is_named():
    class Positional:
        def predict(self, rows):
            return np.asarray(rows) @ [0.5, -2]

    for model in (Positional(), sm.OLS(ROWS.y, X.to_numpy()).fit()):
        with pytest.raises(mt.MtsimError, match=r"model_columns=\['sleep', 'dose'\]"):
            study_of(model, "y")
    assert "column_order" in codes(study_of(sm.OLS(ROWS.y, ARRAY).fit(), "y"))
    assert "column_order" not in codes(study_of(Positional(), "y", model_columns=FITTED_ON))


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBClassifier(n_estimators=20, n_jobs=1),
        MLPClassifier(8, solver="lbfgs", random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        RandomForestClassifier(10, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("labels", ["pq", "pqr"])
def test_each_label_of_a_multi_label_classifier_is_its_own_task(model, labels):
    table = X.assign(p=X.dose > 0, q=X.dose < 0, r=X.sleep > 0).astype(dict.fromkeys("pqr", int))
    model.fit(X, table[list(labels)])
    study = mt.analyze(table, target=list(labels), features=FITTED_ON, models=model)
    rises = [np.diff(study.curve(task, "dose").effect[[0, -1]])[0] for task in "pq"]
    assert rises == pytest.approx([1, -1], abs=0.3)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: as_onnx(kind().fit(ARRAY, ROWS.ill)) for kind in (SGDClassifier, SVC, LinearSVC)),
        lambda: xgboost.XGBClassifier(n_estimators=9, objective="binary:logitraw", n_jobs=1).fit(X, ROWS.ill),
    ],
)
def test_scores_do_not_pass_for_probabilities(make):
    with pytest.raises(mt.MtsimError, match="gives scores, not probabilities"):
        study_of(make(), "ill")


def test_a_blank_never_reaches_an_input_of_whole_numbers():
    table = TABLE.assign(dose=(10 * TABLE.dose).round(), sleep=(10 * TABLE.sleep).round())
    whole = table[["dose", "sleep"]].to_numpy(np.int64)
    model = as_onnx(LinearRegression().fit(whole, whole @ [2, 1]), whole)
    study = study_of(model, None, table.assign(sleep=table.sleep.mask(table.index % 9 == 0)))
    curve = study.curve("a", "dose")
    assert_allclose(np.diff(curve.effect) / np.diff(curve.edges), 2, rtol=1e-4)
    assert "blanks_filled" in codes(study)


def test_predictions_far_from_the_target_are_named():
    assert "prediction_range" in codes(study_of(lambda rows: 100 + rows.dose, "y"))


def test_lightgbm_weighs_features_by_their_gain():
    table = TABLE.assign(y=(TABLE.dose > 0) * 10 + RANDOM.normal(size=240))
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, min_child_samples=5).fit(table[FITTED_ON], table.y)
    assert study_of({"a": model, "b": model}, "y", table).importances.dose.min() > 0.95


@pytest.mark.parametrize(
    ("versions", "operator", "words"),
    [
        ('ir_version: 99, opset_import: ["" : 17]', "Relu", r"too new .* IR version \d+ or lower"),
        ('ir_version: 8, opset_import: ["" : 99]', "Relu", r"too new .* opset \d+ of ai.onnx or lower"),
        ('ir_version: 8, opset_import: ["" : 17, "mine" : 1]', "mine.Bend", "lacks its operator mine:Bend"),
    ],
)
def test_a_sound_onnx_file_that_the_runtime_cannot_run_is_not_called_damaged(versions, operator, words):
    text = f"<{versions}> net (float[1, 2] rows) => (float[1, 2] out) {{ out = {operator}(rows) }}"
    with pytest.raises(mt.MtsimError, match=words):
        OnnxModel(pytest.importorskip("onnx.parser").parse_model(text).SerializeToString())
