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
    if not found.differing.any():
        return f"The data show no sign that {nouns} differ in how they respond."
    order = np.lexsort((-found.spread, ~found.differing))[: found.differing.sum()]
    return f"{capital(nouns)} differ in how they respond to {listing((data.feature_names[f] for f in order), 4)}."
