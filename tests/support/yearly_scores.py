"""A simulated cohort with seven yearly visits, as a matrix of patients by years."""

import numpy as np
import pandas as pd

import mtsim_core as mt

PATIENTS, YEARS = 100, np.arange(7.0)
PLACES = np.arange(PATIENTS)[:, None]
HALF = PLACES < PATIENTS // 2


def drawn(seed=0, patients=PATIENTS):
    """Standard normal levels and noise."""
    random = np.random.default_rng(seed)
    return random.normal(size=(patients, 1)), random.normal(size=(patients, len(YEARS)))


def table_of(scores):
    patient, year = np.indices(scores.shape).reshape(2, -1)
    return pd.DataFrame({"patient": patient, "year": year, "score": scores.ravel()}).dropna()


def study_of(scores):
    return mt.analyze(table_of(scores), task="patient", target="score")


def messages(study, code):
    return " ".join(check.message for check in study.checks if check.code == code)
