import gzip

import numpy as np
import pandas as pd
import pytest

import mtsim_core as mt
from support.builders import plane_table
from support.small_study import zipped

TWO_MEGABYTES = b"a,b\n" + b"1,2\n" * 2**19


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    (folder / "t.csv").write_bytes(TWO_MEGABYTES)
    (folder / "t.csv.gz").write_bytes(gzip.compress(TWO_MEGABYTES))
    zipped(folder / "t.zip", {"a.csv": TWO_MEGABYTES, "b.csv": "a,b\n1,2\n"})
    zipped(folder / "nested.zip", {"a.csv.gz": gzip.compress(TWO_MEGABYTES)})
    pd.DataFrame(np.zeros((2**17, 2)), columns=["a", "b"]).to_parquet(folder / "t.parquet")
    pd.DataFrame({"a": [f"{n:2000}" for n in range(1000)], "b": 1}).to_excel(folder / "t.xlsx", engine="xlsxwriter")
    pd.DataFrame(np.eye(2, 6002)).add_prefix("x").to_csv(folder / "wide.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        *(("MAX_UNPACKED_MB", name) for name in ("t.csv.gz", "t.zip", "nested.zip", "t.xlsx")),
        *(("MAX_MEMORY_MB", name) for name in ("t.csv", "t.csv.gz", "t.parquet", "t.xlsx")),
        ("MAX_ARCHIVE_FILES", "t.zip"),
        ("MAX_FEATURES", "wide.csv"),
    ],
)
def test_a_file_past_a_limit(files, monkeypatch, limit, name):
    monkeypatch.setenv(f"MTSIM_{limit}", "1")
    with pytest.raises(mt.MtsimError, match=f"'{name.replace('nested.zip', 'a.csv.gz')}'.*raise MTSIM_{limit}"):
        mt.read_table(files / name)


def test_a_raised_limit_lets_the_file_in(files, monkeypatch):
    monkeypatch.setenv("MTSIM_MAX_UNPACKED_MB", "3")
    assert mt.read_table(files / "t.csv.gz").shape == (2**19, 2)


def test_unpacking_stops_as_soon_as_the_size_is_foreseen(tmp_path, monkeypatch):
    """The file's damaged end is never reached, though it comes before the limit."""
    monkeypatch.setenv("MTSIM_MAX_UNPACKED_MB", "100")
    piece = gzip.compress(b"1,2\n" * 2**22)
    (tmp_path / "t.csv.gz").write_bytes(piece * 3 + b"damaged" * len(piece) * 10)
    with pytest.raises(mt.MtsimError, match="MTSIM_MAX_UNPACKED_MB"):
        mt.read_table(tmp_path / "t.csv.gz")


@pytest.mark.parametrize(
    ("limit", "found"),
    [("TASKS", "3 tasks"), ("FEATURES", "4 features"), ("LEVELS", "3 different texts"), ("MEMORY_MB", "400 MB")],
)
def test_a_study_past_a_limit_calls_no_model(monkeypatch, limit, found):
    monkeypatch.setenv(f"MTSIM_MAX_{limit}", "2")
    table, calls = plane_table(rows=9).assign(ward=list("xyz") * 9), []
    with pytest.raises(mt.MtsimError, match=f"{found}.*MTSIM_MAX_{limit}"):
        mt.analyze(table, task="task", target="y", models=calls.append)
    assert not calls
