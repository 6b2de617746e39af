"""Rows of tasks of unequal sizes, as batches of shape (tasks, rows, ...)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse

from mtsim_core.neural.runtime import tensor


@dataclass(frozen=True, eq=False)
class Examples:
    """One task's. `inputs` is an array or a sparse matrix, with the rows first."""

    inputs: Any
    targets: Any


class Batches:
    def __init__(self, tasks: Sequence[Examples], device: torch.device) -> None:
        parts = [task.inputs for task in tasks]
        self._sparse, self._device = sparse.issparse(parts[0]), device
        self._inputs = sparse.vstack(parts, "csr") if self._sparse else tensor(np.concatenate(parts), device)
        self._targets = tensor(np.concatenate([task.targets for task in tasks]), device)
        self.sizes = torch.tensor([len(task.targets) for task in tasks])
        self._starts = (self.sizes.cumsum(0) - self.sizes)[:, None]

    def drawn(self, rows: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Inputs and targets of as many random rows from each task, so that a small task counts like a large one."""
        return self._at((torch.rand(len(self.sizes), rows, dtype=torch.float64) * self.sizes[:, None]).long())

    def spread(self, most: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each task's rows, evenly thinned to `most` or padded, with weights that sum to 1 and skip the padding."""
        places, counts = torch.arange(min(most, int(self.sizes.max()))), self.sizes.clamp(max=most)[:, None]
        weights = (places < counts) / counts
        return *self._at(places % counts * self.sizes[:, None] // counts), weights.to(self._device)

    def _at(self, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self._starts + places
        if self._sparse:
            inputs = tensor(self._inputs[rows.ravel().numpy()].toarray(), self._device).unflatten(0, rows.shape)
        else:
            inputs = self._inputs[rows]
        return inputs, self._targets[rows]
