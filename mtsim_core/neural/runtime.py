"""What every network's training shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from mtsim_core.errors import MtsimError


@contextmanager
def seeded(seed: int) -> Iterator[torch.device]:
    """Yields the GPU if there is one, else the CPU. The caller's own random state is left as it was."""
    gpu = torch.cuda.is_available()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if gpu else []):
        torch.manual_seed(seed)
        yield torch.device("cuda" if gpu else "cpu")


def tensor(values: Any, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device)


def array(values: torch.Tensor) -> Any:
    return values.detach().cpu().numpy().astype(np.float64)


def require_finite(loss: torch.Tensor, what: str, epoch: int, remedy: str) -> None:
    if not torch.isfinite(loss).all():
        raise MtsimError(f"Training {what} diverged in epoch {epoch + 1}: its loss is no longer a number. {remedy}")
