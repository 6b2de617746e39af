"""Whether tasks differ, and how sure the pooled model's groups are, in plain words."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from mtsim_core._utils.wording import counted, in_words, listing, percent
from mtsim_core.analyses.groups.number_of_groups import group_tasks, latent_classes, shows_classes
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData


def too_few_sentence(data: StudyData) -> str:
    count = int(data.too_few[data.reference].sum())
    return f"Too few visits to tell for {count:,} of {counted(data.reference.stop, data.noun)}." if count else ""


def membership_sentence(comparison: Comparison, task: int) -> str:
    """Empty unless the pooled model's groups are in force."""
    pooled = comparison.data.pooled
    if pooled is None or not shows_classes(comparison, None) or pooled.too_few[task]:
        return ""
    chances = pooled.membership[task]
    first, second = np.argsort(-chances, kind="stable")[:2]
    if not pooled.unsure[task]:
        return f"The chance of belonging to group {first + 1} is {percent(min(chances[first], 0.999))}."
    return (
        f"The group is unsure: group {first + 1} has a chance of {percent(chances[first])}, and group {second + 1} "
        f"of {percent(chances[second])}."
    )


def classes_sentence(comparison: Comparison, count: int | None, linkage: str) -> str:
    """How the groups on show relate to the pooled model's and to the tree. Empty where the model has none."""
    data, pooled = comparison.data, comparison.data.pooled
    if pooled is None or (classes := int(pooled.groups.max())) == 1:
        return ""
    if latent_classes(comparison) is None:
        features = zip(data.feature_names, pooled.separating, comparison.mean_weights, strict=True)
        off = listing(name for name, separates, weight in features if separates and not weight)
        rest = f", which rest on {off}" if off else ""
        return f"These weights leave out the pooled model's {in_words(classes)} groups{rest}, so the tree alone counts."
    if not shows_classes(comparison, count):
        return f"This is a cut of the tree, which follows the weights. The pooled model has {in_words(classes)} groups."
    by_tree = group_tasks(comparison, linkage).cut(classes)
    told, table = ~data.too_few & (by_tree > 0), np.zeros((classes + 1, classes + 1), int)
    np.add.at(table, (pooled.groups[told], by_tree[told]), 1)
    agreeing = table[linear_sum_assignment(table, maximize=True)].sum()
    return (
        "These groups come from the pooled model, and stay as they are when the weights change. The tree follows the "
        f"weights: cut into {in_words(classes)}, it agrees on {agreeing:,} of {counted(int(told.sum()), data.noun)}."
    )
