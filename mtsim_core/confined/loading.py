"""A file's bytes to models. Only a confined child may call this."""

import io
import warnings
from dataclasses import dataclass
from typing import Any

import joblib
from sklearn.exceptions import InconsistentVersionWarning

from mtsim_core.check import Check
from mtsim_core.errors import ModelError, NotAModelError, cause_of
from mtsim_core.models import is_model
from mtsim_core.wording import label


@dataclass(frozen=True)
class Loaded:
    """A file's models by their key in it; the key of a lone model is None."""

    models: dict[str | None, Any]
    notes: tuple[Check, ...]


def load(content: bytes) -> Loaded:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = joblib.load(io.BytesIO(content))
        except (ImportError, AttributeError) as error:
            raise ModelError(f"It needs code that is not installed here ({cause_of(error)}).") from None
        except MemoryError:
            raise
        except Exception as error:
            raise NotAModelError(f"It is damaged, or is no model file ({cause_of(error)}). Save it again.") from None
    versions = {
        (warning.message.original_sklearn_version, warning.message.current_sklearn_version)
        for warning in caught
        if isinstance(warning.message, InconsistentVersionWarning)
    }
    notes = tuple(
        Check(
            "version_mismatch",
            f"The model was saved by scikit-learn {saved}, and this is {running}.",
            f"It may predict differently here. Save it again with {running} to be sure.",
        )
        for saved, running in sorted(versions)
    )
    return Loaded(_models_in(found), notes)


def _models_in(found: object) -> dict[str | None, Any]:
    if is_model(found):
        return {None: found}
    models: dict[str | None, Any] = {}
    if isinstance(found, dict):
        models = {label(key): value for key, value in found.items() if is_model(value)}
    if not models:
        raise NotAModelError(f"It holds a {type(found).__name__}, not a model or a dict from task to model.")
    return models
