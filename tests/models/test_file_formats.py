"""Each kind of model file gives the curves that its model gives in Python. All are mixed in one study."""

import pickle
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR

import mtsim_core as mt

xgboost, lightgbm, skops, skl2onnx, onnx = (
    pytest.importorskip(name) for name in ("xgboost", "lightgbm", "skops.io", "skl2onnx", "onnx")
)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "dose mg": RANDOM.normal(size=150),
        "visits": RANDOM.integers(0, 40, 150),
        "ward": RANDOM.choice(["north", "east", "west"], 150),
        "grade": RANDOM.choice([30, 10, 20], 150),
    }
)
Y = np.sin(X["dose mg"]) + X.visits / 20 + 2 * (X.ward == "east") + (X.grade == 20)
CLASSES = pd.Series(np.array(["mild", "severe", "absent"])[pd.qcut(Y, 3, labels=False)])
CODES = CLASSES.map({"absent": 0, "mild": 1, "severe": 2})
NUMBERS = X[["dose mg", "visits"]]
# Not in sorted order, so that codes cannot be had by sorting again.
CATEGORIES = X.astype(
    {"ward": pd.CategoricalDtype(["west", "north", "east"]), "grade": pd.CategoricalDtype([20, 30, 10])}
)
LIGHT = {"n_estimators": 8, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1, "n_jobs": 1}


def encoded(model):
    columns = make_column_transformer(
        (OneHotEncoder(), ["ward"]), (StandardScaler(), ["dose mg", "visits"]), sparse_threshold=1
    )
    return make_pipeline(columns, model)


def to_onnx(model, path, inputs=NUMBERS, **options):
    example = inputs.astype({"dose mg": np.float32, "visits": np.float32})
    path.write_bytes(
        skl2onnx.to_onnx(
            model, example if "ward" in inputs else example.to_numpy(), options=options
        ).SerializeToString()
    )


SAVERS = {
    ".pkl": lambda model, path: path.write_bytes(pickle.dumps(model)),
    ".joblib": joblib.dump,
    ".joblib.xz": joblib.dump,
    ".skops": skops.dump,
    ".json": lambda model, path: model.save_model(path),
    ".ubj": lambda model, path: model.save_model(path),
    ".txt": lambda model, path: model.booster_.save_model(path),
    ".pickle": lambda model, path: path.write_bytes(
        pickle.dumps(getattr(model, "booster_", None) or model.get_booster())
    ),
}


def regressors():
    boosted = xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1).fit(CATEGORIES, Y)
    light = lightgbm.LGBMRegressor(**LIGHT).fit(CATEGORIES, Y)
    return {
        "forest.pkl": RandomForestRegressor(5, n_jobs=-1).fit(NUMBERS, Y),
        "gradient.joblib.xz": GradientBoostingRegressor(n_estimators=8).fit(NUMBERS, Y),
        "histogram.joblib": HistGradientBoostingRegressor(max_iter=8).fit(CATEGORIES, Y),
        "sparse.joblib": encoded(Ridge()).fit(X, Y),
        "search.pkl": GridSearchCV(encoded(SVR()), {"svr__C": [0.1, 1]}, cv=2).fit(X, Y),
        "neighbours.pkl": make_pipeline(FunctionTransformer(np.tanh), KNeighborsRegressor()).fit(NUMBERS, Y),
        "gaussian.pkl": GaussianProcessRegressor(alpha=0.1).fit(NUMBERS, Y),
        "safe.skops": encoded(RandomForestRegressor(5)).fit(X, Y),
        "wrapped.pkl": encoded(xgboost.XGBRegressor(n_estimators=8, n_jobs=1)).fit(X, Y),
        **{
            f"x{word}.{suffix}": boosted
            for word, suffix in zip("abcde", ["pkl", "json", "ubj", "pickle", "skops"], strict=True)
        },
        **{
            f"l{word}.{suffix}": light
            for word, suffix in zip("abcd", ["joblib", "txt", "pickle", "skops"], strict=True)
        },
    }


def classifiers():
    return {
        "forest.pkl": RandomForestClassifier(5).fit(NUMBERS, CLASSES),
        "histogram.joblib": HistGradientBoostingClassifier(max_iter=5).fit(NUMBERS, CLASSES),
        "light.pkl": lightgbm.LGBMClassifier(**LIGHT).fit(CATEGORIES, CLASSES),
        "text.txt": lightgbm.LGBMClassifier(**LIGHT).fit(CATEGORIES, CLASSES),
        "boosted.json": xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(NUMBERS, CODES),
    }


def as_trained(model):
    """The model on the frame that it was fitted on, with nothing of mtsim's between."""
    names = getattr(model, "feature_names_in_", NUMBERS.columns)
    columns = [name.replace("_", " ") for name in names]
    return lambda rows: predict(model, rows.astype(CATEGORIES.dtypes.to_dict())[columns])


def predict(model, rows):
    if not hasattr(model, "classes_"):
        return model.predict(rows)
    return model.predict_proba(rows)[:, list(model.classes_).index("mild" if "mild" in list(model.classes_) else 1)]


def assert_same_curves(folder, models, y, tolerance, **options):
    tasks = {name.partition(".")[0]: model for name, model in models.items()}
    pd.concat(X.assign(task=task, y=y) for task in tasks).to_csv(folder / "table.csv", index=False)
    with zipfile.ZipFile(folder / "batch 2.zip", "w") as archive:
        for name in models:
            archive.write(folder / name, f"models/{name}")
        archive.writestr("__MACOSX/models/._forest.pkl", "not a model")
        archive.writestr("README.txt", "notes")
    found = mt.analyze(folder / "table.csv", task="task", target="y", models=folder / "batch 2.zip", **options)
    assert set(found.tasks) == set(tasks), [check.message for check in found.checks]
    expected = mt.analyze(
        folder / "table.csv",
        task="task",
        exclude="y",
        models={task: as_trained(model) for task, model in tasks.items()},
    )
    for task in tasks:
        assert np.ptp(expected.curve(task, "visits").effect) > 0.01
        for feature in X:
            np.testing.assert_allclose(
                found.curve(task, feature).effect,
                expected.curve(task, feature).effect,
                atol=tolerance,
                rtol=0,
                err_msg=task,
            )
    return found


def saved(folder, models):
    for name, model in models.items():
        SAVERS["." + name.partition(".")[2]](model, folder / name)
    return models


def test_regressors(tmp_path):
    models = saved(tmp_path, regressors())
    study = assert_same_curves(tmp_path, models, Y, 1e-9)
    gains = models["lb.txt"].booster_.feature_importance("gain")
    for task, own in [("xb", models["xb.json"].feature_importances_), ("lb", gains)]:
        np.testing.assert_allclose(study.importances.loc[task], own / own.sum(), rtol=1e-6)


def test_classifiers(tmp_path):
    settings = mt.Settings(target_class="mild")
    study = assert_same_curves(tmp_path, saved(tmp_path, classifiers()), CLASSES, 1e-9, settings=settings)
    (numbered,) = (check for check in study.checks if check.code == "classes_numbered")
    assert numbered.tasks == ("boosted", "text") and "'absent', 'mild' and 'severe'" in numbered.message


def test_onnx_regressors(tmp_path):
    models = {"forest.onnx": RandomForestRegressor(5).fit(NUMBERS, Y), "named.onnx": encoded(Ridge()).fit(X, Y)}
    models["network.onnx"] = Ridge().fit(NUMBERS, Y)
    to_onnx(models["forest.onnx"], tmp_path / "forest.onnx")
    to_onnx(models["named.onnx"], tmp_path / "named.onnx", X.drop(columns="grade"))
    # As PyTorch exports a layer when no axis is declared dynamic.
    weights = ", ".join(map(str, models["network.onnx"].coef_))
    graph = f"net (float[1, 2] rows) => (float[1, 1] out) <float[2, 1] w = {{{weights}}}> {{ out = MatMul(rows, w) }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), tmp_path / "network.onnx")
    assert_same_curves(tmp_path, models, Y, 1e-4, model_columns=list(NUMBERS))


def test_onnx_classifiers(tmp_path):
    models = {f"{name}.onnx": LogisticRegression().fit(NUMBERS, CLASSES) for name in ("mapped", "plain")}
    for name, model in models.items():
        to_onnx(model, tmp_path / name, zipmap=name == "mapped.onnx")
    assert_same_curves(
        tmp_path, models, CLASSES, 1e-4, model_columns=list(NUMBERS), settings=mt.Settings(target_class="mild")
    )


def test_a_column_that_cannot_be_restored_is_named():
    model = lightgbm.LGBMRegressor(**LIGHT).fit(CATEGORIES, Y)
    with pytest.raises(mt.MtsimError, match=r"Column 'ward' cannot be restored.*'west', 'north' and 'east'"):
        mt.ale(model, X.assign(ward=X.ward.str[0]), "visits")


def test_an_ordered_category_is_restored_too():
    ordered = CATEGORIES.assign(grade=CATEGORIES.grade.cat.as_ordered())
    model = lightgbm.LGBMRegressor(**LIGHT).fit(ordered, Y)
    expected = mt.ale(lambda rows: model.predict(rows.astype(ordered.dtypes.to_dict())), X, "grade")
    np.testing.assert_allclose(mt.ale(model.booster_, X, "grade").effect, expected.effect)
