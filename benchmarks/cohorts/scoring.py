"""What a study with default settings says of a cohort, against the truth."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mtsim_core as mt
from benchmarks.cohorts.cohort import Cohort, Truth
from mtsim_core.api.study import get_comparison


def differing(study: mt.Study) -> set[str]:
    """The features on which the study says that tasks differ."""
    found = get_comparison(study).data.heterogeneity
    return {feature for feature, differs in zip(study.features, found.differs, strict=True) if differs}


def drifting(study: mt.Study) -> set[str]:
    """Those of them of which it says only that tasks have drifted apart, which may not last."""
    return set(np.compress(get_comparison(study).data.heterogeneity.drifting, study.features))


def band_coverage(cohort: Cohort, study: mt.Study) -> float:
    """The share of the curves' points at which the band holds the truth, which is centred as the curve is."""
    curves = {int(task): study.curve(task, cohort.feature) for task in study.tasks}
    curves = {patient: curve for patient, curve in curves.items() if curve.estimable and curve.margin is not None}
    if cohort.true_curves is None or not curves:
        return np.nan
    points = np.unique(np.concatenate([curve.edges for curve in curves.values()]))
    truth, covered = cohort.true_curves(points), []
    for patient, curve in curves.items():
        gap = truth[patient, points.searchsorted(curve.edges)] - curve.effect
        covered += list(np.abs(gap - np.average(gap[-len(curve.share) :], weights=curve.share)) <= curve.margin)
    return float(np.mean(covered))


def groups_by_slope(cohort: Cohort, patients: pd.Index) -> np.ndarray:
    """A yardstick for what the eye sees: each one's slope of ranked scores, cut where that is most often right."""
    rows = cohort.table.assign(score=cohort.table.score.rank()).set_index("patient").loc[patients]
    covariances = rows.groupby("patient")[[cohort.feature, "score"]].cov().xs(cohort.feature, level=1)
    slopes = (covariances.score / covariances[cohort.feature]).to_numpy()
    cuts = slopes > slopes[:, None]
    return cuts[(cuts == cohort.groups[patients]).sum(axis=1).argmax()]


def score_study(cohort: Cohort, truth: Truth) -> dict[str, float]:
    """Groups are scored on those seen twice or more, where the unplaced count as a group of their own."""
    study = cohort.analyze()
    claimed, drifted, clusters = differing(study), drifting(study), study.clusters().rename(int)
    visits = cohort.table.groupby("patient")[cohort.feature].nunique()
    patients = visits.index[visits > 1]
    groups = clusters.reindex(patients, fill_value=0)
    found = {"placed": (groups > 0).mean(), "bands": band_coverage(cohort, study)}
    truly = set() if truth == "same" else {cohort.feature}
    if truly:
        found["true differ"] = cohort.feature in claimed - drifted
    if set(study.features) - truly:
        found["false differ"] = bool(claimed - drifted - truly)
    found["drifted"] = bool(drifted)
    found["true groups" if truth == "groups" else "false groups"] = clusters.max() > 1
    if truth == "groups":
        found["too many groups"] = clusters.max() > 2
        found["rand"] = adjusted_rand_score(cohort.groups[patients], groups)
        found["rand by slope"] = adjusted_rand_score(cohort.groups[patients], groups_by_slope(cohort, patients))
    return {name: float(value) for name, value in found.items()}
