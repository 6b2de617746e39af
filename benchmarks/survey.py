"""How well a survey's cheap groups agree with those planted in a simulated cohort."""

import argparse
from collections.abc import Sequence

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import mtsim_core as mt
from mtsim_core.sample_data.cohort import TARGET, simulate_cohort

GROUPS = 4


def agreement(patients: int, rows: int) -> dict[str, float]:
    """Adjusted Rand indices against the planted groups, and how often a split keeps a patient with the nearest."""
    cohort = simulate_cohort(patients=patients, rows=rows, groups=GROUPS, outlier=False)
    survey = mt.survey(cohort.table, task="patient", target=TARGET, exclude=["visit"])
    full, planted = survey.study(survey.tasks), cohort.groups[list(survey.tasks)]
    nearest = [full.nearest(task).index[0] for task in full.tasks]
    found = {
        "cheap groups": survey.groups(GROUPS),
        "full study": full.clusters(GROUPS),
        "importances alone": KMeans(GROUPS, n_init=10, random_state=0).fit_predict(normalize(full.importances)),
    }
    figures = {name: adjusted_rand_score(planted, groups) for name, groups in found.items()}
    for count in (GROUPS, 3 * GROUPS):
        groups = survey.groups(count)
        figures[f"with nearest, {count} groups"] = (groups.to_numpy() == groups[nearest].to_numpy()).mean()
    return figures


def report(patients: int, rows: Sequence[int]) -> None:
    table = pd.DataFrame({count: agreement(patients, count) for count in rows}).rename_axis(columns="rows a patient")
    print(table.round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=120)
    parser.add_argument("--rows", type=int, nargs="+", default=(160, 40, 20))
    report(**vars(parser.parse_args()))
