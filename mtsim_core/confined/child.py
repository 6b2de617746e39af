"""The loop inside a confined child."""

import io
import pickle
import warnings
from multiprocessing.connection import Connection

from joblib import parallel_config

from mtsim_core._utils.archive import write_archive
from mtsim_core.confined.loading import OUT_OF_BOUNDS, Loaded, load
from mtsim_core.confined.messages import Contents, Entry, Open, Ready, Run
from mtsim_core.errors import ModelError, NotAModelError, describe_error
from mtsim_core.models.external.inspection import list_classes
from mtsim_core.models.external.model import ExternalModel


def serve(request_pipe: int, reply_pipe: int, missing: list[str]) -> None:
    requests, replies = Connection(request_pipe, writable=False), Connection(reply_pipe, readable=False)

    def reply(value: object, error: str | None = None, fault: str | None = None) -> None:
        message = io.BytesIO()
        write_archive(message, value, error=error, fault=fault)
        replies.send_bytes(message.getbuffer())

    warnings.simplefilter("ignore")
    parallel_config(backend="sequential")  # a model saved with n_jobs=-1 may start no processes here
    reply(Ready(tuple(missing)))
    loaded = Loaded({}, {})
    while True:
        try:
            request = pickle.loads(requests.recv_bytes())
            if isinstance(request, Open):
                loaded = Loaded({}, {})  # frees the last file first
                loaded = load(request)
                reply(_contents(loaded))
            else:
                reply(_run(request, loaded))
        except MemoryError:
            reply(None, fault="memory")
        except ModelError as error:
            reply(None, str(error), "file" if isinstance(error, NotAModelError) else None)
        except Exception as error:
            reply(None, f"The model failed ({describe_error(error)}).")


def _contents(loaded: Loaded) -> Contents:
    return Contents(
        tuple(Entry(key, () if lack else list_classes(loaded.models[key]), lack) for key, lack in loaded.lacks.items())
    )


def _run(request: Run, loaded: Loaded) -> object:
    context = request.task, request.schema, request.settings
    try:
        model = ExternalModel(loaded.models[request.key], *context, shared=request.shared)
        model.notes += loaded.notes
        return request.step.function(model, *context)
    except ModelError as error:
        if isinstance(error.__cause__, PermissionError):
            raise ModelError(OUT_OF_BOUNDS) from None
        raise ModelError(" ".join(map(str, [error, *loaded.notes]))) from None
