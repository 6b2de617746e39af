"""Files to a table, and a table to tasks."""

from mtsim_core.tables.cohort import Attribute, Cohort, Columns, Feature, Schema, Target, Task
from mtsim_core.tables.encoding import DAY, as_dates, class_key, encode_feature
from mtsim_core.tables.files import Reading, TableFile
from mtsim_core.tables.guessing import Advice, advise, guess_targets, guess_task
from mtsim_core.tables.reading import Source, as_table, read_table
from mtsim_core.tables.splitting import FEWEST_ROWS, lone_task, split_tasks, with_class
from mtsim_core.tables.synonyms import with_synonyms
from mtsim_core.tables.workbooks import sheets_of

__all__ = [
    "DAY",
    "FEWEST_ROWS",
    "Advice",
    "Attribute",
    "Cohort",
    "Columns",
    "Feature",
    "Reading",
    "Schema",
    "Source",
    "TableFile",
    "Target",
    "Task",
    "advise",
    "as_dates",
    "as_table",
    "class_key",
    "encode_feature",
    "guess_targets",
    "guess_task",
    "lone_task",
    "read_table",
    "sheets_of",
    "split_tasks",
    "with_class",
    "with_synonyms",
]
