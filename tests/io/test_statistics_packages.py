"""SPSS, Stata and SAS files."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

import mtsim_core as mt
from mtsim_core.api.study import get_comparison

WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}


@pytest.mark.parametrize("suffix", WRITERS)
def test_pbc_gives_the_distances_of_its_csv(shared, tmp_path, suffix):
    clean = mt.read_table(shared / "clinical" / "pbc.csv").rename(columns={"alk.phos": "alk_phos"})
    WRITERS[suffix](clean, tmp_path / f"pbc.{suffix}", column_labels={"albumin": "Serum albumin"})
    roles = {"task": "id", "target": "log_bili", "features": ["day", "albumin"]}
    study = mt.analyze(tmp_path / f"pbc.{suffix}", **roles)
    assert_frame_equal(study.distances(), mt.analyze(clean, **roles).distances())
    assert [feature.title for feature in get_comparison(study).data.features] == ["day", "albumin (Serum albumin)"]


def test_labels_dates_and_declared_missing_values(tmp_path):
    days = [date(2011, 3, 1), None, date(1950, 1, 2)]
    pyreadstat.write_sav(
        pd.DataFrame({"sex": [1, 2, 9], "stage": [2, 1, 3], "pain": [0, 4, 10], "day": days, "note": ["é", "", "b"]}),
        tmp_path / "t.sav",
        variable_value_labels={
            "sex": {1: "male", 2: "female"},
            "stage": {1: "mild", 2: "bad", 3: "grave"},
            "pain": {0: "none", 10: "worst"},
        },
        variable_measure={"stage": "ordinal"},
        missing_ranges={"sex": [9]},
    )
    table = mt.read_table(tmp_path / "t.sav")
    assert table.iloc[0].tolist() == ["male", "bad", 0, pd.Timestamp(2011, 3, 1), "é"]
    assert table.stage.cat.categories.tolist() == ["mild", "bad", "grave"] and table.pain.tolist() == [0, 4, 10]
    assert np.argwhere(table.isna()).tolist() == [[1, 3], [1, 4], [2, 0]]


@pytest.mark.parametrize(
    ("suffix", "words"),
    [("sav", "of SPSS"), ("dta", "of Stata"), ("sas7bdat", "of SAS"), ("xpt", "of SAS"), ("PDF", "is no table")],
)
def test_a_file_that_cannot_be_read_is_not_blamed_on_its_encoding(tmp_path, suffix, words):
    (tmp_path / f"t.{suffix}").write_bytes(b"%PDF-1.7\n\xe2\xe3\xcf\xd3\n" * 40)
    with pytest.raises(mt.MtsimError, match=words):
        mt.read_table(tmp_path / f"t.{suffix}")
