"""Whether tasks differ, in a sentence."""

import numpy as np

from mtsim_core._utils.wording import capital, listing, plural
from mtsim_core.results.study_data import StudyData


def differences_sentence(data: StudyData) -> str:
    """Empty where the study has no such test."""
    found, nouns = data.heterogeneity, plural(data.noun)
    if found is None:
        return ""
    if np.isnan(found.p).all():
        return f"The data cannot tell whether {nouns} differ in how they respond."
    if not found.differing.any() and features_interact(data):
        return f"Features act together, and one at a time they cannot tell whether {nouns} differ. See the checks."
    if not found.differing.any():
        return f"The data show no sign that {nouns} differ in how they respond."
    order = np.lexsort((-found.spread, ~found.differing))[: found.differing.sum()]
    return f"{capital(nouns)} differ in how they respond to {listing((data.feature_names[f] for f in order), 4)}."


def features_interact(data: StudyData) -> bool:
    """Whether the rows show an interaction that is no term of the distance."""
    return any(check.code == "interactions" for check in data.checks)
