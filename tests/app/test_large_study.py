"""The dashboard on a study that stores no pairs."""

import io

import pandas as pd
import pytest

import mtsim_core as mt
from benchmarks.registry import simulate_registry
from mtsim_app.views.study import rendering
from mtsim_app.views.study.downloads import export_menu
from mtsim_app.workspace import Workspace
from mtsim_core.api.study import get_comparison
from support.web_client import application, client_of


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MTSIM_MAX_PAIRED_TASKS", "10")
        return mt.analyze(simulate_registry(40)[0], task="patient", target="score", outcome="admitted")


@pytest.fixture(scope="module")
def served(study, tmp_path_factory):
    with application(place := tmp_path_factory.mktemp("large")) as app:
        folder = Workspace(place).create()
        folder.save_result(get_comparison(study).data)
        yield client_of(app, address="127.0.0.1"), folder


@pytest.mark.parametrize("query", ["task=R00003", "task=R00004&mode=equal&groups=30&order=mean&zoom=5_35_0_40"])
def test_every_view_is_drawn(served, query):
    client, folder = served
    for tab in rendering.list_tabs(folder.study_data()):
        for more in ({}, {"late": "1"}, {"held": "mode=model"}):
            drawn = client.post(f"/study/{folder.id}/view", data={"query": f"view={tab.name}&{query}", **more}).json
            assert "parts" in drawn, (tab.name, drawn)


def test_shared_data_is_left_out(served):
    client, folder = served
    query = "view=pair&task=R00003&other=R00004"
    page = client.post(f"/study/{folder.id}/view", data={"query": query}).text
    assert "Contribution" in page and "Shared data" not in page and "nan%" not in page


def test_exports_are_of_everybody_and_those_of_all_pairs_are_not_offered(served, study):
    client, folder = served
    menu, address = str(export_menu(folder)), f"/study/{folder.id}/export"
    assert "clusters.csv" in menu and "distances.csv" not in menu and "neighbours.csv" not in menu
    ranking = pd.read_csv(io.BytesIO(client.get(f"{address}/ranking.csv?task=R00003").data))
    assert ranking.task.tolist() == study.nearest("R00003").index.tolist()
    book = pd.read_excel(io.BytesIO(client.get(f"{address}/workbook.xlsx").data), None, engine="calamine")
    assert len(book["Groups"]) == 40 and "Distances" not in book
    refused = client.get(f"{address}/features.csv")
    assert refused.status_code == 400 and "every pair of the 40 patients" in refused.text
