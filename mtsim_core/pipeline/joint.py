"""Models that are trained on all tasks at once, and then explained one task at a time like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mtsim_core.arrays import Floats, Ints
from mtsim_core.errors import MtsimError
from mtsim_core.extras import require
from mtsim_core.measure import accumulate
from mtsim_core.models import Network, Resampled, Scaling, bins_of, drawn_rows, folds_of, in_content_order, random_for
from mtsim_core.pipeline.job import Job
from mtsim_core.pipeline.sources import ToFit, Trained
from mtsim_core.pipeline.ties import ties_among
from mtsim_core.progress import Progress, silent
from mtsim_core.relations import Training
from mtsim_core.settings import JOINT_MODELS, Settings
from mtsim_core.tables import Schema, Task

NAMES = {"network": "multi-task network", "amtnn": "adversarial network"}
MOST_ADVERSARIAL_TASKS = 100
"""Each pair has a discriminator of its own."""


@dataclass(frozen=True, eq=False)
class Joint:
    """The tasks that are trained together, with their rows in content order."""

    tasks: Sequence[Task]
    schema: Schema
    settings: Settings
    ties: Floats | None

    def train(self, progress: Progress, counts: Sequence[Ints] | None = None) -> tuple[list[Network], Training | None]:
        """`counts` says how often a resample drew each row. A fifth of the rows is held out all the same."""
        from mtsim_core.neural import amtnn, batching, hybrid, summing_up

        scaling = Scaling.of(np.concatenate([task.values for task in self.tasks]), self.schema.features)
        ys, classifies = [np.asarray(task.y) for task in self.tasks], self.schema.target.chosen is not None
        # Where one task's head meets another's rows, both targets must count from the same level.
        adversarial, overall = self.settings.model == "amtnn", np.mean([y.mean() for y in ys])
        levels = [0.0 if classifies else float(overall if adversarial else y.mean()) for y in ys]
        scale = None if classifies else float(np.sqrt(np.mean([y.var() for y in ys])))
        training, testing, unseen = [], [], []
        for place, task in enumerate(self.tasks):
            held = folds_of(task, np.arange(len(task.values)), self.settings.seed) == 0
            drawn = ~held * (1 if counts is None or not counts[place][~held].any() else counts[place])
            inputs, targets = scaling(task.values).astype(np.float32), (ys[place] - levels[place]) / (scale or 1)
            training.append(batching.Examples(inputs.repeat(drawn, axis=0), targets.repeat(drawn)))
            testing.append(batching.Examples(inputs[held], targets[held]))
            unseen.append(np.flatnonzero(held))
        if adversarial:
            outcome = amtnn.train(training, testing, self.settings, progress, classes=2 * classifies)
            names = tuple(task.name for task in self.tasks)
            layers = summing_up.layers_of(outcome.network)
            story = summing_up.training_of(outcome, names, training, self.settings.seed) if counts is None else None
        else:
            layers = hybrid.train(training, testing, self.ties, self.settings, progress, classifies=classifies)
            story = None
        parts = zip(layers, levels, unseen, strict=True)
        return [
            Network(NAMES[self.settings.model], scaling, own, level, scale, rows) for own, level, rows in parts
        ], story

    def resamples(self, count: int, progress: Progress) -> dict[str, Resampled]:
        """The whole network is trained again for each, from another start."""
        binned = [bins_of(task, self.schema, self.settings) for task in self.tasks]
        randoms = [random_for(task, self.settings.seed) for task in self.tasks]
        effects: list[list[Floats]] = [[] for _ in self.tasks]
        for number in range(count):
            progress("Training the network on resamples", number, count)
            counts = list(map(drawn_rows, self.tasks, randoms))
            again = replace(self, settings=replace(self.settings, seed=(self.settings.seed + 1 + number) % 2**31))
            for place, model in enumerate(again.train(silent, counts)[0]):
                curves = accumulate(model.differences, self.tasks[place].values, binned[place], counts[place])
                effects[place].append(curves.effect)
        return {task.name: Resampled(np.stack(own)) for task, own in zip(self.tasks, effects, strict=True)}


def joint_of(job: Job, guide: Any) -> Joint | None:
    """None unless the settings ask for a joint model, and some task has no model of its own."""
    if guide is not None and job.settings.model != "network":
        raise MtsimError("A guide sets how a network shares between tasks, so the model must be 'network'.")
    tasks = [task for task in job.cohort.tasks if job.assignment.sources[task.name] == ToFit()]
    if job.settings.model not in JOINT_MODELS or not tasks:
        return None
    require("torch")
    if job.settings.model == "amtnn" and not 2 <= len(tasks) <= MOST_ADVERSARIAL_TASKS:
        raise MtsimError(
            f"The adversarial network trains from 2 to {MOST_ADVERSARIAL_TASKS} tasks, and here it would have "
            f"{len(tasks):,}. Choose the model 'network', which takes any number."
        )
    ties = ties_among([task.name for task in tasks], job, guide) if job.settings.model == "network" else None
    return Joint(list(map(in_content_order, tasks)), job.cohort.schema, job.settings, ties)


def with_trained(job: Job, joint: Joint | None) -> tuple[Job, Training | None]:
    if joint is None:
        return job, None
    models, training = joint.train(job.progress)
    trained = {task.name: Trained(model) for task, model in zip(joint.tasks, models, strict=True)}
    return replace(job, assignment=replace(job.assignment, sources={**job.assignment.sources, **trained})), training
