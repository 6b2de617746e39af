"""Small files that stand for very much, and where the limit on memory comes from."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xlsxwriter import Workbook

import mtsim_core as mt
from mtsim_core.limits import container_memory

TEXT, ROWS = "x" * 32_000, 40_000


def parquet(path):
    texts = pa.DictionaryArray.from_arrays(pa.array([0] * ROWS, pa.int32()), [TEXT])
    pq.write_table(pa.table({"id": range(ROWS), "note": texts}), path, store_schema=False)


def repeated_text(path):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "note"])
        for row in range(1, ROWS):
            sheet.write_number(row, 0, row)
            sheet.write_string(row, 1, TEXT)


def stray_cell(path):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for cell in ("A1", "B1", "A2", "B2", "AZ1048576"):
            sheet.write_string(cell, cell)


def short_rows(path):
    path.write_bytes(b"a,b\n" + b"1,2\n" * 2**24)


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.parquet", parquet), ("a.xlsx", repeated_text), ("b.xlsx", stray_cell), ("a.csv", short_rows)],
)
def test_it_is_refused_before_it_is_laid_out(tmp_path, monkeypatch, name, write):
    write(tmp_path / name)
    monkeypatch.setenv("MTSIM_MAX_MEMORY_MB", "500")
    for reader in ("pyarrow.csv.read_csv", "pyarrow.parquet.ParquetFile.read", "mtsim_core.io.excel.CalamineWorkbook"):
        monkeypatch.setattr(reader, None)
    with pytest.raises(mt.MtsimError, match=r"would need .* and the limit is 500 MB"):
        mt.read_table(tmp_path / name)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY"])
def test_parquet_text_is_read_whole_however_it_is_stored(tmp_path, encoding):
    table = pd.DataFrame({"id": [f"p{n % 7}" for n in range(700)], "note": ["a", None] * 350}, range(5, 705))
    table.to_parquet(tmp_path / "a.parquet", use_dictionary=False, column_encoding={"id": encoding})
    pd.testing.assert_frame_equal(mt.read_table(tmp_path / "a.parquet"), table.reset_index(drop=True))


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/a/b", "a/memory.max"),
        ("4:memory:/docker/1f", "memory/memory.limit_in_bytes"),
        ("4:memory:/docker/1f", "memory/docker/1f/memory.limit_in_bytes"),
    ],
)
def test_a_containers_limit_is_found(tmp_path, line, file):
    for name, text in {"proc/self/cgroup": f"5:cpu:/\n{line}\n", f"sys/fs/cgroup/{file}": "1000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert container_memory(tmp_path) == [1000]
