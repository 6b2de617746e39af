"""The loop that both encoders are trained by."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from mtsim_core.neural.runtime import require_finite
from mtsim_core.progress import Progress

ROWS_AT_ONCE = 512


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
