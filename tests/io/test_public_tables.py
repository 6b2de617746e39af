"""Real tables, as their publishers saved them."""

import numpy as np
import pytest
from click.testing import CliRunner

import mtsim_core as mt
from mtsim_app.cli import main
from mtsim_core.cohort.role_guessing import Advice, advise, guess_targets, guess_task

TORQUES = tuple(f"torque{n}" for n in range(1, 8))
TABLES = {
    "school.csv.gz": ("school", ("score",), 139, "--task school --features x1,x4,x6,x8 --importance equal"),
    "heart_disease_uci.csv": ("dataset", ("num",), 4, "--task dataset --exclude id"),
    "winequality-*.csv": ("file", ("quality",), 2, ""),
    "valencia_morebikes_75_csv.zip": ("file", ("bikes",), 75, "--features weekday,bikes_3h_ago --importance equal"),
    "sarcos_test.csv.gz": (None, TORQUES, 7, ""),
}


@pytest.mark.parametrize("pattern", TABLES)
def test_its_roles_are_guessed_and_it_runs_from_the_command_line(shared, tmp_path, pattern):
    task, targets, count, flags = TABLES[pattern]
    files, out = sorted(map(str, (shared / "tables").glob(pattern))), tmp_path / "a.mtsim"
    table = mt.read_table(files)
    assert (guess_task(table), guess_targets(table, task)) == (task, targets)

    arguments = ["run", *files, "--target", ",".join(targets), "--model", "linear", "--out", str(out), *flags.split()]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    study = mt.load(out)
    assert len(study.tasks) == count

    # Worked out from the table, and not from the study, so that a lost curve cannot hide.
    by_task = table.groupby(table[task].astype(str) if task else np.zeros(len(table)))[list(study.features)]
    estimable = (by_task.nunique() > 1) & (by_task.count() >= 10)
    estimable = estimable.loc[list(study.tasks) if task else [0] * count].to_numpy(int)
    shares_a_feature = (estimable * (study.importances.to_numpy() > 0)) @ estimable.T > 0
    assert shares_a_feature.mean() > 0.9
    assert np.isfinite(study.distances().to_numpy()[shares_a_feature]).all()


def test_no_table_is_left_out(shared):
    folder = shared / "tables"
    assert {path for pattern in TABLES for path in folder.glob(pattern)} == set(folder.iterdir())


def test_the_parkinson_table(shared, parkinson):
    table = mt.read_table(shared / "parkinson" / "parkinsons_updrs.data")
    assert (guess_task(table), guess_targets(table, "subject#")) == ("subject#", ("total_UPDRS",))
    advice = advise(table, ["motor_UPDRS", "HNR"], table["subject#"].to_numpy(), ["total_UPDRS"])
    assert advice == {"motor_UPDRS": Advice("target_copy", "nearly copies the target 'total_UPDRS' (r = 0.95)")}
    assert table.dtypes.equals(parkinson.dtypes)
    np.testing.assert_allclose(table, parkinson, rtol=1e-12)
