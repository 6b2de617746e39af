"""Analyses that wait for the mixed model's groups."""

import pytest

import mtsim_core as mt
from benchmarks.cohorts.simulated import CONDITIONS, simulate
from mtsim_core import check_catalogue
from mtsim_core.study import analysis


class CountOfGroups(analysis.Analysis):
    name = "count_of_groups"
    uses_groups = True

    def compute(self, context, data, amount):
        count = len(next(iter(context.groups.values())))
        return analysis.Findings(checks=[check_catalogue.SAMPLED(f"It saw {count} groups.")])


@pytest.mark.parametrize("target", ["score", ["score", "other"]])
def test_an_analysis_that_waits_for_the_groups_keeps_its_checks(target, monkeypatch):
    monkeypatch.setitem(analysis._REGISTERED, CountOfGroups.name, CountOfGroups())
    table = simulate(CONDITIONS["plain"], "groups", 0).table
    table["other"] = table.score.sample(frac=1, random_state=0).to_numpy()
    study = mt.analyze(table, task="patient", target=target, features=["month"])
    assert [check.message for check in study.checks if check.code == "sampled"] == ["It saw 2 groups."]
