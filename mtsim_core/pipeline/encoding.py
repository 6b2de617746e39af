"""From a table to tasks, through whichever encoder the user chose."""

import pandas as pd

from mtsim_core.pipeline.plan import Plan
from mtsim_core.progress import Progress
from mtsim_core.settings import Settings
from mtsim_core.tables import Cohort, split_tasks


def cohort_of(table: pd.DataFrame, plan: Plan, settings: Settings, progress: Progress) -> Cohort:
    return split_tasks(table, plan.columns, for_given_models=plan.models is not None, pairs=plan.pairs)
