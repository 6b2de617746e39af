"""Outcomes as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Ints
from mtsim_core._utils.wording import capital, label, percent, plural, rounded
from mtsim_core.analyses.outcomes.by_group import compare_outcomes, counted_members, require_outcome
from mtsim_core.analyses.outcomes.estimates import average, round_times, survival
from mtsim_core.cohort.outcomes import Outcome
from mtsim_core.presentation.tables.display import DisplayTable
from mtsim_core.results.comparison import Comparison
from mtsim_core.results.study_data import StudyData


def outcome_table(outcome: Outcome, sets: Mapping[Any, Ints], times: Sequence[float] | None = None) -> pd.DataFrame:
    """A row for each set of tasks."""
    rows = []
    for tasks in sets.values():
        row: dict[str, float] = {"tasks": len(tasks)} | (
            {} if outcome.kind == "number" else {"events": int(outcome.values[tasks].sum())}
        )
        if outcome.kind == "event":
            curve = survival(outcome, tasks)
            for time in round_times(outcome) if times is None else times:
                names = [f"{part} at {label(time)}" for part in ("survival", "low", "high")]
                row |= dict(zip(names, curve.at(time), strict=True))
        else:
            names = ["mean" if outcome.kind == "number" else "proportion", "low", "high"]
            row |= dict(zip(names, average(outcome, tasks), strict=True))
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(list(sets), name="group"))


def outcomes_by_group(
    comparison: Comparison, count: int | None, linkage: str, times: Sequence[float] | None = None
) -> pd.DataFrame:
    members = counted_members(comparison, count, linkage)
    return outcome_table(require_outcome(comparison.data), dict(enumerate(members, 1)), times)


def outcome_test(comparison: Comparison, count: int | None, linkage: str) -> pd.Series:
    test = compare_outcomes(comparison, count, linkage)
    return pd.Series({"statistic": test.statistic, "p": test.p, "tasks": test.tasks}, name=test.name)


def outcome_rows(data: StudyData, sets: Mapping[str, Ints], guide: str) -> DisplayTable:
    outcome = require_outcome(data)
    table, write = outcome_table(outcome, sets), rounded if outcome.kind == "number" else percent
    counts = table.columns[: 1 if outcome.kind == "number" else 2]
    if outcome.kind == "event":
        estimates = [f"Event-free at {rounded(time, 6)}" for time in round_times(outcome)]
    else:
        estimates = ["Mean" if outcome.kind == "number" else "Share"]

    def words(value: float, low: float, high: float) -> str:
        return "–" if np.isnan(value) else write(value) + ("" if np.isnan(low) else f" ({write(low)} to {write(high)})")

    rows = [
        [
            str(name),
            *(f"{int(n):,}" for n in row[: len(counts)]),
            *(words(*each) for each in row[len(counts) :].reshape(-1, 3)),
        ]
        for name, row in zip(sets, table.to_numpy(float), strict=True)
    ]
    return DisplayTable(
        ["Who", capital(plural(data.plain_noun)), *["Events"][: len(counts) - 1], *estimates], rows, guide=guide
    )
