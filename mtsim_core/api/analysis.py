"""`analyze` and `relate`."""

from typing import Any

import pandas as pd

from mtsim_core.api.arguments import takes
from mtsim_core.api.relations import Relations
from mtsim_core.api.study import Study
from mtsim_core.inputs import StudyInputs
from mtsim_core.io.reading import Source
from mtsim_core.pipeline.run import run_study
from mtsim_core.results.comparison import Comparison


@takes(StudyInputs)
def analyze(table: pd.DataFrame, inputs: StudyInputs) -> Study:
    """Compare tasks by how their models respond to each feature.

    table: a DataFrame, a file, or a list or dict of them. With no `task` column, each of several tables or of
        several targets is a task.
    target: optional when `models` are given.
    features: None takes every remaining column that varies within a task.
    block: a visit or time column, whose rows are held out and resampled together.
    models: None fits one for each task. Else a dict from task to an estimator or a function of a DataFrame, one
        such model for all tasks, or paths of model files, which are opened in a confined process.
    model_columns: the columns, in order, of models that were fitted without names.
    importances: your own, as a table, Series, dict or file: task by feature, (task, feature, importance), or one
        value a feature for all tasks.
    losses: your own, likewise: one for each task.
    within: from a column to its (lowest, highest) value; rows outside are left out.
    same: from a column to the one that it is another name for, such as {"edad": "age"}.
    encoder: a function from the table to a DataFrame of features, which stand in for its own.
    images: a zip of the images that the rows name. The features are then concepts, predicted from the images.
    guide: a study of the same tasks, whose distances set how strongly a network shares between each two.
    resamples: how often to refit each model to resampled rows, which gives bands, intervals and support. 30 is usual.
    borrowing: also ask from whom each task should borrow data, for `study.relations`.
    scheduler: the address of a Dask scheduler, or a Client. Rows and model files then travel to its workers.
    cache: a folder that keeps the models that mtsim fits, so that other bins or another preset need no refit.
    progress: called with (stage, done, total).
    """
    return Study(Comparison(run_study(table, inputs).data))


def relate(table: Source, **options: Any) -> Relations:
    """From whom should each task borrow data? It takes the options of `analyze`, and needs a `target`."""
    options["borrowing"] = True
    return analyze(table, **options).relations
