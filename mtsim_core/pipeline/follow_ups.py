"""A follow-up to a finished study, from the inputs that the study was made of."""

from typing import Any

import pandas as pd

from mtsim_core.errors import MtsimError
from mtsim_core.follow_ups import FollowUp
from mtsim_core.inputs import Inputs
from mtsim_core.pipeline.cohort_models import with_cohort_model
from mtsim_core.pipeline.interactions import with_interactions
from mtsim_core.pipeline.prepare_models import open_context
from mtsim_core.pipeline.provenance import make_provenance
from mtsim_core.pipeline.sharing_weights import open_guide
from mtsim_core.results.study_data import StudyData


def run_follow_up(
    follow_up: FollowUp, table: pd.DataFrame, inputs: Inputs, data: StudyData, within_seconds: float | None = None
) -> dict[str, Any] | float:
    """The fields of `data` that change; or, if that would take longer than `within_seconds`, the seconds needed."""
    analysis = follow_up.load()
    with open_context(table, inputs) as context:
        if make_provenance(table, context.catalogue.hashes, inputs.images).inputs != data.provenance.inputs:
            raise MtsimError("The table or the models have changed since this study ran. Run it again first.")
        analysis.check(context)
        context = with_interactions(with_cohort_model(context, open_guide(inputs.guide)), data.interactions)
        if within_seconds is not None:
            context.progress("Estimating the time", 0, 1)
            if (seconds := analysis.estimate_seconds(context, data, follow_up.usual)) > within_seconds:
                return seconds
        return analysis.run(context, data, follow_up.usual)
