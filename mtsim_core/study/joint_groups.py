"""The groups of a study of several scores, which are found on all of them together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.parallel import one_thread
from mtsim_core.models.context import Groups
from mtsim_core.models.mixed.class_evidence import ClassEvidence
from mtsim_core.models.mixed.joint_classes import find_joint_classes
from mtsim_core.models.mixed.joint_grams import Score
from mtsim_core.models.protocol import FittedModel
from mtsim_core.study.result import StudyData


def with_joint_groups(data: StudyData, models: Sequence[FittedModel]) -> StudyData:
    """`models` has each score's. Any but the mixed model leaves the groups to the tree."""
    if data.mixed is None or data.heterogeneity is None or not any(data.heterogeneity.differs):
        return data
    models[0].context.progress("Looking for groups on all scores", 0, 1)
    fits = [own.fit for model in models if (own := model.additive_fit())]
    places = [_places(model, data.tasks) for model in models]
    with one_thread():
        found = find_joint_classes(fits, places, len(data.tasks), data.settings.seed)
    if found is None:
        return data
    classes = replace(data.mixed, probabilities=found.probabilities, separating=found.separating, joint=found.classes)
    return replace(data, mixed=classes).with_results(groups=ClassEvidence(found.candidates, found.separations))


def groups_of_new_tasks(data: StudyData, names: Sequence[str], models: Sequence[FittedModel]) -> Groups:
    """`models` are those of the scores that the new tasks have. Empty where the study has no joint classes."""
    if data.mixed is None or data.mixed.joint is None:
        return {}
    targets = [part.target.name for part in data.scores]
    scores = {
        targets.index(model.schema.target.name): Score(fit.design, fit.posterior, _places(model, names))
        for model in models
        if (fit := model.placed_fit())
    }
    return dict(zip(names, data.mixed.joint.probabilities(scores, len(names)), strict=True))


def _places(model: FittedModel, names: Sequence[str]) -> Ints:
    places = {name: place for place, name in enumerate(names)}
    return np.array([places[task.name] for task in model.tasks])
