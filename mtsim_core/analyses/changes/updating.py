"""What a new study takes over from an earlier one, and how the two are set side by side."""

from dataclasses import replace

import numpy as np

from mtsim_core.cohort.tasks import FeatureSource
from mtsim_core.columns import Columns
from mtsim_core.errors import MtsimError
from mtsim_core.results.study_data import Record
from mtsim_core.results.weights import Weights
from mtsim_core.settings import PRESETS, Settings


def columns_of(record: Record) -> Columns:
    """With the features spelled out, so that a column that is new in a later table stays out."""
    features = record.columns.features if has_features_from(record, "latent") else record.feature_names
    return replace(record.columns, features=features, exclude=())


def has_features_from(record: Record, source: FeatureSource) -> bool:
    return any(feature.source == source for feature in record.features)


def require_images(record: Record, images: object, remedy: str) -> None:
    """Without them, a study like this one would quietly be of the table's labels, and not of predicted concepts."""
    if images is None and has_features_from(record, "concept"):
        raise MtsimError(f"'{record.title}' was made from images, which a study file does not hold. {remedy}")


def settings_of(record: Record) -> Settings:
    """What merely follows the preset is left open again, so that another preset takes effect."""
    settings = record.settings
    implied = [name for name, value in PRESETS[settings.preset].items() if getattr(settings, name) == value]
    return replace(settings, **dict.fromkeys(implied), target_class=record.target.chosen)  # type: ignore[arg-type]


def has_given_models(record: Record) -> bool:
    return any(summary.origin != "fitted" for summary in record.summaries)


def other_model(record: Record) -> str | None:
    """The kind of model to run the study again with; None where the models are the user's own."""
    return None if has_given_models(record) else "forest" if record.pooled else "pooled"


def with_weights(record: Record, weights: Weights, weight_sets: dict[str, Weights]) -> Record:
    """The weights were set for an earlier run, so they may name features that are gone."""

    def known(chosen: Weights) -> Weights:
        return replace(chosen, values={k: v for k, v in chosen.values.items() if k in record.feature_names})

    opening = known(weights)
    if np.isnan(record.losses).any():
        opening = replace(opening, adjust_for_loss=False)
    if not opening.applied(record.importances, record.feature_names).any():
        opening = Weights()
    return replace(record, weights=opening, weight_sets={name: known(each) for name, each in weight_sets.items()})
