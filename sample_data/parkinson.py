"""The Parkinson's telemonitoring data (UCI data set 189), downloaded on request and kept in a cache."""

from pathlib import Path

import pandas as pd
import pooch
from pydantic import Field

from mtsim_core.errors import MtsimError
from mtsim_core.limits import Environment
from mtsim_core.tables import read_table

FILE_NAME = "parkinsons_updrs.data"
URL = f"https://archive.ics.uci.edu/ml/machine-learning-databases/parkinsons/telemonitoring/{FILE_NAME}"
SHA256 = "f2c7d5025dec4e92e7feae367a5f7ccf58789a10ac6b54bdf15976c599f9dd39"
SECONDS_TO_ANSWER = 10


class Download(Environment):
    parkinson_url: str = URL
    cache_dir: Path = Field(default_factory=lambda: pooch.os_cache("mtsim"))


def parkinson_table() -> pd.DataFrame:
    source = Download.read()
    remedy = f"Get the file from {URL} on any machine that reaches it, and upload it as your table."
    downloader = pooch.HTTPDownloader(timeout=SECONDS_TO_ANSWER)
    try:
        path = pooch.retrieve(source.parkinson_url, SHA256, FILE_NAME, source.cache_dir, downloader=downloader)
    except OSError as error:  # the errors of requests are among these
        cause = f"'{source.cache_dir}' cannot be written" if error.errno else "its server could not be reached"
        raise MtsimError(f"The Parkinson data was not downloaded: {cause}. {remedy}") from error
    except ValueError as error:
        raise MtsimError(
            f"What was downloaded is not the published Parkinson data: its SHA-256 differs. {remedy}"
        ) from error
    return read_table(path)
