"""From each task's explanation to the record of a study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mtsim_core.check import Check
from mtsim_core.errors import ModelError, MtsimError
from mtsim_core.measure import Curves, curve_distances, overlaps, pooled_axis
from mtsim_core.models import Explanation
from mtsim_core.pipeline.job import Job
from mtsim_core.pipeline.row_checks import row_checks
from mtsim_core.study import Provenance, Record
from mtsim_core.wording import listing


def assemble(job: Job, outcomes: Mapping[str, Explanation | ModelError], provenance: Provenance) -> Record:
    cohort, settings = job.cohort, job.settings
    explained = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Explanation)}
    failures = _failures(outcomes)
    if len(explained) < 2:
        causes = " ".join(failure.message for failure in failures[:3])
        raise MtsimError(f"Fewer than two tasks have a working model, so there is nothing to compare. {causes}")
    kept = [index for index, task in enumerate(cohort.tasks) if task.name in explained]
    tasks, features = [cohort.tasks[index] for index in kept], cohort.schema.features
    curves = Curves.stack([explanation.curves for explanation in explained.values()])
    summaries = tuple(explanation.summary for explanation in explained.values())
    scale = float(np.sqrt(np.mean([summary.variance for summary in summaries]))) or 1.0

    axes, shape = [], (len(features), len(tasks), len(tasks))
    distances, overlap = np.empty(shape), np.empty(shape)
    for index, feature in enumerate(features):
        job.progress("Comparing curves", index, len(features))
        columns = [task.values[:, index] for task in tasks]
        axes.append(pooled_axis(np.concatenate(columns), settings.bins, feature.categorical))
        distances[index] = curve_distances(curves[:, index], axes[-1], scale, settings)
        overlap[index] = overlaps(columns, feature.categorical)
        overlap[index][np.isnan(distances[index])] = 0.0
    job.progress("Comparing curves", len(features), len(features))

    return Record(
        tasks=tuple(explained),
        features=features,
        target=cohort.schema.target,
        columns=cohort.schema.columns,
        settings=settings,
        summaries=summaries,
        attributes={name: tuple(values[index] for index in kept) for name, values in cohort.attributes.items()},
        axes=tuple(axes),
        scale=scale,
        curves=curves,
        importances=np.stack([explanation.importances for explanation in explained.values()]),
        distances=distances,
        overlap=overlap,
        checks=(*cohort.checks, *job.assignment.checks, *failures, *_notes(explained), *row_checks(tasks, features)),
        provenance=provenance,
    )


def _failures(outcomes: Mapping[str, Explanation | ModelError]) -> list[Check]:
    by_cause = defaultdict(list)
    for name, outcome in outcomes.items():
        if isinstance(outcome, ModelError):
            by_cause[str(outcome)].append(name)
    return [
        Check(
            "model_failed",
            f"Set aside {listing(names, 50)}. {cause}",
            "Mend the model and run again.",
            tasks=tuple(names),
        )
        for cause, names in by_cause.items()
    ]


def _notes(explained: Mapping[str, Explanation]) -> Sequence[Check]:
    """What was noted about single models, once for all the tasks that it is true of."""
    tasks = defaultdict(list)
    for name, explanation in explained.items():
        for note in explanation.notes:
            tasks[note].append(name)
    return [
        replace(
            note,
            message=note.message if len(names) == len(explained) else f"For {listing(names)}: {note.message}",
            tasks=tuple(names),
        )
        for note, names in tasks.items()
    ]
