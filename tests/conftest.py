"""Fixtures for the whole suite, and the switch that makes a skip a failure."""

import gc
import socket
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# The libraries' objects are millions, and by default a sixth of the time to import them goes on searching them.
gc.set_threshold(20_000)

settings.register_profile(
    "mtsim",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("mtsim")


class SkipsFail:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return self.failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return self.failed_if_skipped((yield))

    def failed_if_skipped(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"--fail-on-skip allows no skip. {report.longrepr[-1]}"
        return report


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="fail every test that would be skipped")


def pytest_configure(config):
    if config.getoption("--fail-on-skip"):
        config.pluginmanager.register(SkipsFail())


def pytest_collection_modifyitems(items):
    """The browser's files take longest. They go first, so that the processes end together, on short ones."""
    items.sort(key=lambda item: item.path.parent.name != "browser")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """What outlives a file's tests, such as the libraries that they imported, is not searched for garbage again."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def parkinson(shared):
    return pd.read_csv(shared / "parkinson" / "parkinsons_updrs.data")


@pytest.fixture(scope="session", autouse=True)
def _offline(tmp_path_factory):
    """In tests and the processes they start, the Parkinson download finds an empty cache and a port that refuses."""
    with socket.socket() as reserved, pytest.MonkeyPatch.context() as patch:
        reserved.bind(("127.0.0.1", 0))
        patch.setenv("MTSIM_PARKINSON_URL", f"http://127.0.0.1:{reserved.getsockname()[1]}/parkinsons_updrs.data")
        patch.setenv("MTSIM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def no_rival(monkeypatch):
    """A study whose model is named skips the trial of the other one, which only `better_model` needs."""
    monkeypatch.setattr("mtsim_core.analyses.heterogeneity.analysis.try_rival", lambda *_: [])
