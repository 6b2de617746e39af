"""Simulated clinics, one of which has its own names, order and units for the columns."""

import numpy as np
import pandas as pd

import mtsim_core as mt

SPANISH = {"dose": "dosis", "age": "edad", "hours": "horas"}
STRENGTHS = {"north": (2, 1.5, 1), "south": (1, 3, 2.2), "west": (3.5, 0.6, 0.4), "madrid": (1.1, 2.9, 2.1)}


def response(task):
    """A rise, a valley and a wave. Madrid is nearly south, and counts age in months."""
    rise, valley, wave = STRENGTHS[task]

    def predict(rows):
        if task == "madrid" and "edad" in rows and rows["edad"].notna().any():
            rows = pd.DataFrame({name: rows[other] for name, other in SPANISH.items()}).assign(age=rows["edad"] / 12)
        return rise * (rows["age"] - 50) / 30 + valley * (rows["dose"] - 1) ** 2 + wave * np.sin(rows["hours"] / 2)

    return predict


def clinics(rows=200, *, renamed=True):
    random, tables = np.random.default_rng(0), {}
    for task in STRENGTHS:
        table = pd.DataFrame(random.uniform([20, 0, 0], [80, 2, 12], (rows, 3)), columns=["age", "dose", "hours"])
        tables[task] = table.assign(y=response(task)(table) + random.normal(0, 0.1, rows))
    if renamed:
        madrid = tables["madrid"]
        tables["madrid"] = madrid.assign(age=12 * madrid["age"])[["hours", "y", "age", "dose"]].rename(columns=SPANISH)
    return tables


def exact_study(**settings):
    models = {task: response(task) for task in STRENGTHS}
    return mt.analyze(clinics(), target="y", models=models, settings=mt.Settings(**settings))
