"""A small table whose answer is known, and models for it."""

import pickle
import zipfile

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import mtsim_core as mt

SLOPES = {"1": 2.0, "2": 2.2, "10": -2.0}


def visits(rows=40):
    """Patients 1 and 2 respond alike to dose, and patient 10 the other way round."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"patient": np.repeat(list(SLOPES), rows), "age": np.repeat([60, 71, 55], rows)})
    table["record_id"] = np.arange(len(table))
    table["dose"], table["sleep"] = random.uniform(0, 1, (2, len(table))).round(4)
    table["score"] = (table["patient"].map(SLOPES) * table["dose"] + table["sleep"]).round(6)
    return table


def write_table(path, table=None):
    (visits() if table is None else table).to_csv(path, index=False)
    return path


def write_models(folder):
    folder.mkdir(exist_ok=True)
    for patient, rows in visits().groupby("patient"):
        model = LinearRegression().fit(rows[["dose", "sleep"]], rows["score"])
        (folder / f"patient_{patient}.pkl").write_bytes(pickle.dumps(model))
    return sorted(folder.iterdir())


def small_study():
    settings = mt.Settings(model="linear")
    return mt.analyze(visits(), task="patient", target="score", features=["dose", "sleep"], settings=settings)


def write_workbook(path, sheets):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
