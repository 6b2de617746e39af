"""A program written against the first release. calls-1.json is what it printed there. Never edit either."""

import inspect
import json
import os
import tempfile

import numpy as np
import pandas as pd

import mtsim_core as mt
from mtsim_app.cli import main
from mtsim_core import plots

SLOPES = {"a": (1, 2), "b": (1.2, 2), "c": (-1, 0.5), "d": (-1.1, 0.4)}


def values():
    """Under the published preset, with models that are given, no later default has a say."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((160, 2)), columns=["u", "v"]).assign(id=np.repeat(list(SLOPES), 40))
    slopes = np.repeat(list(SLOPES.values()), 40, axis=0)
    table["y"] = (slopes * table[["u", "v"]]).sum(axis=1) + np.sin(table.index) / 9
    table.to_csv("rows.csv", index=False)
    models = {task: lambda X, u=u, v=v: u * X.u + v * X.v**2 for task, (u, v) in SLOPES.items()}
    settings = mt.Settings(preset="published", bins=5, importance="equal", smoothing="display")
    asked = {"task": "id", "target": "y", "features": ["u", "v"], "within": {"u": (0, 0.99)}}
    mt.analyze(mt.read_table("rows.csv", task="id"), **asked, models=models, settings=settings).save("a.mtsim")
    study, survey = mt.load("a.mtsim"), mt.survey("rows.csv", **asked, models=models, settings=settings)
    numbers = {
        "distances": study.distances(),
        "weighted": study.weighted({"u": 3}, mode="scale", adjust_for_loss=True).distances(),
        "feature_distances": study.feature_distances("v"),
        "nearest": study.nearest("a").distance,
        "explain": study.explain("a", "c")[["distance", "weight", "contribution"]],
        "curve": study.curve("a", "v").effect,
        "clusters": study.clusters(2, linkage="average"),
        "smoothing": study.smoothing(),
        "losses": study.losses.loss,
        "importances": study.importances,
        "survey": survey.study(["a", "c"]).distances(),
        "ale": mt.ale(models["a"], table[["u", "v"]], "v", bins=4, partition="width").effect,
        "frechet": mt.frechet([[0, 0], [1, 0]], [[0, 1], [1, 2]], [1, 2], [2, 2], aggregate="max"),
        "regions": mt.attention_regions([[1, 1, 0, 0], [0, 0, 2, 2], [3, 3]], 2).scores,
    }
    fitted = mt.analyze(table, **asked, settings=mt.Settings(model="linear"), resamples=10, borrowing=True)
    relations = fitted.relations
    tables = {
        "nearest": fitted.nearest("a"),
        "explain": fitted.explain("a", "b"),
        "stability": fitted.stability("a"),
        "outliers": fitted.outliers(),
        "losses": fitted.losses,
        "support": fitted.support(2).to_frame(),
        "coefficients": relations.coefficients(kappa1=2),
        "cross_losses": relations.cross_losses(),
        "divergences": relations.divergences("wasserstein"),
        "bound": relations.bound(),
        "gains": relations.gains(),
        "groups": survey.groups(2).to_frame(),
    }
    tasks = {"ranking": ["a"], "curves": ["a"], "breakdown": ["a", "b"]}
    drawn = [name for name in plots.__all__ if getattr(plots, name)(fitted, *tasks.get(name, [])).data]
    names = {name: [each.index.name, *each.columns] for name, each in tables.items()} | {"plots": drawn}
    return {name: np.ravel(each).tolist() for name, each in numbers.items()}, names


def interface():
    """The parameters of each public name, with the place of those that have one, and the flags of each command."""
    public = {name: getattr(mt, name) for name in mt.__all__ if name != "MtsimError"}
    for kind in (mt.Study, mt.Survey, mt.Relations):
        del public[kind.__name__]
        public |= {f"{kind.__name__}.{name}": each for name, each in vars(kind).items() if not name.startswith("_")}
    public |= {f"plots.{name}": getattr(plots, name) for name in plots.__all__}
    names = {
        name: [
            each.name if each.kind is each.KEYWORD_ONLY else f"{place}:{each.name}"
            for place, each in enumerate(inspect.signature(getattr(thing, "fget", thing)).parameters.values())
        ]
        for name, thing in public.items()
    }
    for name in main.list_commands(None):
        names[f"mtsim {name}"] = [flag for each in main.get_command(None, name).params for flag in each.opts]
    return names


def run():
    numbers, names = values()
    return {"numbers": numbers, "names": {**names, **interface()}}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(json.dumps(run()))
