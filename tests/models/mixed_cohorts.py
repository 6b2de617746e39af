"""Simulated cohorts, and fits of them, that several tests of the mixed model share."""

import numpy as np
import pandas as pd

import mtsim_core as mt
from mtsim_core.models.mixed import Rows, fit_mixed


def analyzed(table):
    return mt.analyze(table, task="patient", target="score", settings=mt.Settings(model="pooled"))


def fitted(table):
    tasks = [
        Rows(rows[["month"]].to_numpy(), rows.score.to_numpy(), np.arange(len(rows)), rows.month.to_numpy())
        for _, rows in table.groupby("patient")
    ]
    return fit_mixed(tasks, [False])


def with_slopes(on_month, on_dose, noise=0.5):
    """Ten visits each."""
    random, shape = np.random.default_rng(0), (len(on_month), 10)
    month, dose = np.linspace(-1.5, 1.5, 10) + random.uniform(-0.1, 0.1, shape), random.standard_normal(shape)
    score = on_month[:, None] * month + on_dose[:, None] * dose + random.normal(0, noise, shape)
    columns = {"month": month.ravel(), "dose": dose.ravel(), "score": score.ravel()}
    return pd.DataFrame({"patient": np.arange(len(on_month)).repeat(10), **columns})
