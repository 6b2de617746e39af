import weakref

import numpy as np
import pandas as pd
from cachetools import LRUCache

import mtsim_core as mt
from mtsim_app.views.study.view_state import compare
from mtsim_app.workspace import Workspace
from mtsim_app.workspace import study_cache as records
from mtsim_core.api.study import get_comparison
from mtsim_core.results.weights import Weights


def test_a_record_and_its_comparisons_are_freed_to_make_room(tmp_path, monkeypatch):
    table = pd.DataFrame({"id": np.repeat(["a", "b"], 30), "x": np.tile(np.linspace(0, 1, 30), 2)})
    folders = [Workspace(tmp_path).create() for _ in range(3)]
    for folder in folders:
        folder.save_result(get_comparison(mt.analyze(table, task="id", models=lambda X: X.x)).data)
    monkeypatch.setattr(records, "WORKING_BYTES", 0)
    monkeypatch.setattr(records, "_held", LRUCache(2.5 * folders[0].result.stat().st_size, records._entries.getsizeof))
    held = [weakref.ref(compare(folder.study_data(), Weights())) for folder in folders]
    assert [comparison() is not None for comparison in held] == [False, True, True]
    assert compare(folders[1].study_data(), Weights()) is held[1]()
