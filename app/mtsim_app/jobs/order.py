"""What a job is to work on."""

from dataclasses import dataclass, field

import pandas as pd

from mtsim_app.workspace import StudyFolder, TableSource, Upload
from mtsim_core import MtsimError, Settings
from mtsim_core.confined import ModelFiles
from mtsim_core.pipeline import Plan
from mtsim_core.progress import Progress
from mtsim_core.sample_data.catalogue import SAMPLES
from mtsim_core.tables import Columns, as_table


@dataclass(frozen=True, kw_only=True)
class Order:
    """A copy of the set-up as it was when the job was asked for. With no `models`, mtsim fits its own."""

    table: TableSource
    columns: Columns = field(default_factory=Columns)
    settings: Settings = field(default_factory=Settings)
    models: tuple[Upload, ...] = ()
    matches: dict[str, str | None] = field(default_factory=dict)

    def read_table(self, folder: StudyFolder, progress: Progress) -> pd.DataFrame:
        progress("Reading the table", 0, 1)
        if self.table.sample is not None:
            return SAMPLES[self.table.sample].table()
        try:
            return as_table([folder.place_of(file) for file in self.table.files], task=self.columns.task)
        except MtsimError as error:
            message = str(error)
            for file in self.table.files:
                message = message.replace(str(folder.place_of(file)), file.stored).replace(file.stored, file.name)
            raise MtsimError(message) from None

    def plan(self, folder: StudyFolder) -> Plan:
        paths = {upload.name: folder.place_of(upload) for upload in self.models}
        return Plan(
            columns=self.columns, settings=self.settings, models=ModelFiles(paths, self.matches) if paths else None
        )
