"""The samples that mtsim offers, and their files to try uploading."""

import os
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from mtsim_core._utils.archive import replacing
from mtsim_core._utils.wording import listing
from mtsim_core.errors import MtsimError
from mtsim_core.options import Columns
from mtsim_core.sample_data import clinic, cohort, parkinson_clinic, shapes, synthetic
from mtsim_core.sample_data.parkinson import parkinson_table

TREES = 20


@dataclass(frozen=True, kw_only=True)
class Sample:
    """`noun` is what one of its tasks is called, and `table()` makes or fetches its rows, `images()` their zip."""

    title: str
    description: str
    noun: str
    simulated: bool
    columns: Columns
    file_name: str
    table: Callable[[], pd.DataFrame]
    images: Callable[[], bytes] | None = None
    with_models: bool = True
    """False where the records are too short for a model of each task's own."""
    on_start_page: bool = True
    """False for one that only stored set-ups and `mtsim sample` use."""
    early_window: tuple[str, float] | None = None
    """A score on which its planted groups part early, and the time by which they have, for comparing outcomes"""

    @property
    def zip_name(self) -> str:
        return str(Path(self.file_name).with_suffix(".zip"))


SAMPLES: dict[str, Sample] = {
    "clinic": Sample(
        title="Simulated Parkinson clinic",
        description="200 simulated patients with a motor score, a cognitive score and a count of falls, for up to "
        "eight years from diagnosis. Three courses and an effect of exercise are planted. You can place a new "
        "patient, compare outcomes, and see who has changed.",
        noun="patient",
        simulated=True,
        columns=Columns(
            task="patient",
            targets=parkinson_clinic.SCORES,
            outcome="care_home",
            outcome_time="years_followed",
        ),
        file_name="simulated_parkinson_clinic.csv",
        table=lambda: parkinson_clinic.simulate_parkinson_clinic()[0],
        with_models=False,
        early_window=("cognitive_score", 5.5),
    ),
    "visits": Sample(
        title="Clinic visits",
        description="120 simulated patients with 3 to 12 irregular visits, two arms and drop-out. Three courses are "
        "planted: stable, worsening and improving.",
        noun="patient",
        simulated=True,
        columns=Columns(task="patient", targets=(clinic.TARGET,), outcome="admitted", outcome_time="months_followed"),
        file_name="simulated_clinic_visits.csv",
        table=lambda: clinic.simulate_clinic()[0],
        with_models=False,
        on_start_page=False,
    ),
    "synthetic": Sample(
        title="Five simulated tasks",
        description="The design of the method's paper. Tasks 1 and 2 respond alike, as do 3 and 5, "
        "and x3 affects nothing.",
        noun="task",
        simulated=True,
        columns=Columns(task="task", targets=("y",)),
        file_name="simulated_tasks.csv",
        table=synthetic.simulate_tasks,
    ),
    "cohort": Sample(
        title="Simulated telemonitoring cohort",
        description="30 simulated patients followed for six months, with three planted response groups and an outlier.",
        noun="patient",
        simulated=True,
        columns=Columns(task="patient", targets=(cohort.TARGET,), features=cohort.FEATURES, block="visit"),
        file_name="simulated_cohort.csv",
        table=lambda: cohort.simulate_cohort().table,
    ),
    "parkinson": Sample(
        title="Parkinson's telemonitoring",
        description="Voice recordings and symptom scores of 42 real patients, by Tsanas, Little, McSharry and Ramig "
        "(CC BY 4.0). Downloads 1 MB from the UCI repository.",
        noun="patient",
        simulated=False,
        columns=Columns(
            task="subject#", targets=("total_UPDRS",), exclude=("motor_UPDRS", "age", "sex"), block="test_time"
        ),
        file_name="parkinsons_updrs.csv",
        table=parkinson_table,
    ),
    "images": Sample(
        title="Simulated pictures and tastes",
        description="600 generated pictures with five known concepts, and nine simulated viewers in three planted "
        "groups of taste.",
        noun="viewer",
        simulated=True,
        columns=Columns(targets=tuple(shapes.GROUPS), features=shapes.CONCEPTS),
        file_name="simulated_pictures.csv",
        table=shapes.shapes_table,
        images=shapes.shapes_zip,
    ),
}


def write_sample(name: str, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the table, and its images or in `models/` a small pickled forest for each task. The table comes first."""
    if name not in SAMPLES:
        raise MtsimError(f"There is no sample '{name}'. The samples are {listing(SAMPLES)}.")
    files = {Path(folder, file): content for file, content in _files(SAMPLES[name])}
    try:
        in_the_way = [path for path, content in files.items() if path.exists() and path.read_bytes() != content]
        if in_the_way:
            raise MtsimError(
                f"Nothing was written, because other content would be lost: {listing(in_the_way, 3)}. "
                "Choose another folder."
            )
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(content)
    except OSError as error:
        raise MtsimError(f"The sample cannot be written to '{folder}': {error.strerror}.") from None
    return list(files)


def _files(sample: Sample) -> Iterator[tuple[str, bytes]]:
    table, roles = sample.table(), sample.columns
    yield sample.file_name, table.to_csv(index=False, lineterminator="\n").encode()
    if sample.images:
        yield sample.zip_name, sample.images()
    if sample.images or not sample.with_models:
        return
    features = roles.features or table.columns.drop([roles.task, *roles.targets, *roles.exclude])
    for task, rows in table.groupby(roles.task):
        forest = RandomForestRegressor(TREES, min_samples_leaf=3, random_state=0)
        yield f"models/{sample.noun}_{task}.pkl", pickle.dumps(forest.fit(rows[list(features)], rows[roles.targets[0]]))
