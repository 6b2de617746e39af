"""What every network's training shares: the device, batches, stacked layers and the loop over epochs."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn

from mtsim_core.errors import MtsimError
from mtsim_core.neural.model import Layer
from mtsim_core.progress import Progress

ROWS_AT_ONCE = 512


@contextmanager
def seeded(seed: int) -> Iterator[torch.device]:
    """Yields the GPU if there is one, else the CPU. The caller's own random state is left as it was."""
    gpu = torch.cuda.is_available()
    with (
        torch.random.fork_rng(devices=range(torch.cuda.device_count()) if gpu else []),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),  # or a GPU's convolutions vary
    ):
        torch.manual_seed(seed)
        yield torch.device("cuda" if gpu else "cpu")


def tensor(values: Any, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device)


def array(values: torch.Tensor) -> Any:
    return values.detach().cpu().numpy().astype(np.float64)


def require_finite(loss: torch.Tensor, what: str, epoch: int, remedy: str) -> None:
    if not torch.isfinite(loss).all():
        raise MtsimError(f"Training {what} diverged in epoch {epoch + 1}: its loss is no longer a number. {remedy}")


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


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """It ends once `patience` epochs in a row have each gained less than `least_gain` in held-out loss."""

    what: str
    epochs: int
    batch: int
    rate: float
    patience: int
    least_gain: float


def train(
    network: torch.nn.Module,
    loss_on: Callable[[torch.Tensor], torch.Tensor],
    training: torch.Tensor,
    held_out: torch.Tensor,
    schedule: Schedule,
    progress: Progress,
) -> None:
    """`loss_on` takes the numbers of some rows. The network is left as it was at its best, ready to predict."""
    optimiser = torch.optim.Adam(network.parameters(), schedule.rate)
    stage, best, kept, idle = f"Training {schedule.what}", math.inf, {}, 0
    for epoch in range(schedule.epochs):
        network.train()
        shuffled = training[torch.randperm(len(training))]
        for step, rows in enumerate(shuffled.tensor_split(math.ceil(len(training) / schedule.batch))):
            if step % 100 == 0:  # also how a cancelled job is stopped
                progress(stage, epoch, schedule.epochs)
            optimiser.zero_grad()
            loss_on(rows).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            loss = sum(loss_on(rows) * len(rows) for rows in held_out.split(ROWS_AT_ONCE)) / len(held_out)
        require_finite(loss, schedule.what, epoch, "Try another seed.")
        idle = 0 if float(loss) < best - schedule.least_gain else idle + 1
        if float(loss) < best:
            best, kept = float(loss), copy.deepcopy(network.state_dict())
        if idle == schedule.patience:
            break
    network.load_state_dict(kept)
    progress(stage, schedule.epochs, schedule.epochs)


class Stacks(nn.Module):
    """`count` dense networks of the same `widths`, as one, so that no loop runs over tasks or pairs.

    They start alike, so that a unit means the same in each.
    """

    def __init__(self, count: int, *widths: int) -> None:
        super().__init__()
        first = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        self.weights = nn.ParameterList(layer.weight.detach().T.repeat(count, 1, 1) for layer in first)
        self.biases = nn.ParameterList(layer.bias.detach().repeat(count, 1, 1) for layer in first)

    def forward(self, hidden: torch.Tensor, chosen: torch.Tensor | slice = slice(None)) -> torch.Tensor:
        """From (networks, rows, inputs) to (networks, rows, outputs), for all networks or the `chosen` ones."""
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(biases[chosen], hidden.relu() if depth else hidden, weights[chosen])
        return hidden

    def export_layers(self, place: int) -> list[Layer]:
        pairs = zip(self.weights, self.biases, strict=True)
        return [(array(weights[place]), array(biases[place, 0])) for weights, biases in pairs]


def export_layer(linear: nn.Linear) -> Layer:
    return array(linear.weight.T), array(linear.bias)
