"""Whether groups, bands and outliers can be believed, on simulated cohorts and on the school data."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from mtsim_core.sample_data.cohort import FEATURES, TARGET, simulate_cohort

SCHOOLS = Path(__file__).parents[2] / "shared" / "data" / "tables" / "school.csv.gz"


def study_of(table, resamples=0):
    return mt.analyze(table, task="patient", target=TARGET, features=FEATURES, resamples=resamples)


def groups(seeds):
    scores, supports, silent, lone = [], [], 0, 0
    for seed in range(seeds):
        planted = simulate_cohort(seed=seed, groups=3 + seed % 2)
        study = study_of(planted.table, resamples=30 if seed < 2 else 0)
        scores.append(adjusted_rand_score(planted.groups, study.clusters()))
        supports += study.support().dropna().tolist()
        lone += study.outliers().index[0] == planted.outlier
        silent += study_of(simulate_cohort(seed=seed, groups=1, outlier=False).table).clusters().max() == 1
    print(f"Planted groups: adjusted Rand index {np.mean(scores):.3f}, lowest {min(scores):.3f}")
    print(f"Support of planted groups (two cohorts): lowest {min(supports):.0%}")
    print(f"The planted outlier ranks first in {lone} of {seeds}")
    print(f"No planted groups: 'no clear groups' in {silent} of {seeds}")


def bands(model, tasks=30, rows=160):
    """y = 2u - v + noise. The truth is centred as the curve is."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (tasks * rows, 2)), columns=["u", "v"])
    table = table.assign(
        task=np.arange(tasks).repeat(rows), y=2 * table.u - table.v + random.normal(0, 0.5, len(table))
    )
    study = mt.analyze(table, task="task", target="y", resamples=30, settings=mt.Settings(model=model))
    covered = []
    for task in study.tasks:
        for feature, slope in [("u", 2), ("v", -1)]:
            curve = study.curve(task, feature)
            covered += list(
                np.abs(slope * (curve.edges - curve.edges[1:] @ curve.share) - curve.effect) <= curve.margin
            )
    print(f"90% bands, {model}: cover the true effect at {np.mean(covered):.1%} of points")


def outliers():
    table = pd.read_csv(SCHOOLS)
    found = mt.analyze(table, task="school", target="score", resamples=30).outliers()
    found["rows"] = table["school"].astype(str).value_counts()
    by_size = found.corr("spearman")["rows"]
    print(f"Schools: rank correlation with size {by_size['distance']:.2f} by distance, {by_size['score']:.2f} by score")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    groups(parser.parse_args().seeds)
    for kind in ("forest", "boosting", "linear"):
        bands(kind)
    outliers()
