import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mtsim_core as mt
from mtsim_core.io.reading import as_table
from mtsim_core.io.reshaping.concatenation import telling_names
from support.builders import plane_table, planes
from support.small_study import zipped


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["wine-red.csv", "wine-white.xlsx"], ["red", "white"]),
        (["p007.csv", "p7.csv", "p1a.csv"], ["007", "7", "1a"]),
        (["v1.10.csv", "v1.1.csv"], ["1.10", "1.1"]),
        (["x/north/data.csv", "x/south/data.csv"], ["north", "south"]),
        (["ward.csv", "ward_2.csv"], ["ward", "ward_2"]),
        (["a.csv", "a.tsv"], ["a.csv", "a.tsv"]),
    ],
)
def test_tasks_are_named_by_what_tells_their_files_apart(files, names):
    assert telling_names(files) == names


def test_every_way_of_giving_tasks_gives_one_study(tmp_path):
    table = plane_table(rows=20)
    frames = {task: rows.drop(columns="task") for task, rows in table.groupby("task")}
    members = {f"site_{task}.csv": rows.to_csv(index=False) for task, rows in frames.items()}
    (folder := tmp_path / "sites").mkdir()
    for name, content in members.items():
        (folder / name).write_text(content)
    litter = {"__MACOSX/._site_a.csv": b"\0", "README.txt": "About", "plot.png": b"\0"}
    expected = mt.analyze(table, task="task", target="y", models=planes()).distances()
    for source in (frames, folder, sorted(folder.iterdir()), zipped(tmp_path / "all.zip", members | litter)):
        assert mt.analyze(source, target="y", models=planes()).distances().equals(expected)


def test_files_of_different_columns_and_habits(tmp_path):
    members = {
        "a.csv": "day,dose,grade,smoker,file\n13/01/2024,1.5,1,,x\n",
        "b.csv.gz": gzip.compress(b"grade;day;dose;smoker;extra\nII;01/02/2024;2,5;TRUE;7\n"),
    }
    table = mt.read_table(zipped(tmp_path / "all.zip", members))
    assert table.attrs["task"] == "file_"
    assert table.astype(object).where(table.notna(), None).to_dict("list") == {
        "file_": ["a", "b"],
        "day": [pd.Timestamp(2024, 1, 13), pd.Timestamp(2024, 2, 1)],
        "dose": [1.5, 2.5],
        "grade": ["1", "II"],
        "smoker": [None, True],
        "file": ["x", None],
        "extra": [None, 7],
    }


def test_files_of_one_name_go_by_their_folders_and_a_file_given_twice_is_refused(tmp_path):
    paths = [tmp_path / ward / "data.csv" for ward in ("north", "south")]
    for path in paths:
        path.parent.mkdir()
        path.write_text("x,y\n1,2\n")
    assert_array_equal(mt.read_table(paths)["file"], ["north", "south"])
    with pytest.raises(mt.MtsimError, match="More than one table is named"):
        mt.read_table(paths[:1] * 2)


def test_a_stray_word_is_placed_in_its_own_file(tmp_path):
    rows = "".join(f"{n},{n % 3}\n" for n in range(10))
    archive = zipped(tmp_path / "all.zip", {"a.csv": "x,y\n" + rows, "b.csv": "x,y\n" + rows.replace("4,", "four,")})
    with pytest.raises(mt.MtsimError, match=r"'x' holds numbers, but row 6 of 'b\.csv' has 'four'"):
        mt.analyze(archive, target="y")


@pytest.mark.parametrize(("source", "message"), [([], "No table"), (np.eye(2), "not a ndarray")])
def test_what_is_no_table(source, message):
    with pytest.raises(mt.MtsimError, match=message):
        as_table(source)
