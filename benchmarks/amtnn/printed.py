"""Algorithm 1 as printed. Each of mtsim's departures is undone by replacing one part, so nothing else differs.

The limits on donors and discriminators in a step are not here, since these sets have too few tasks to reach them.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch

from mtsim_core._utils.arrays import Floats
from mtsim_core.neural import amtnn
from mtsim_core.neural.amtnn import Adversaries, _relations
from mtsim_core.neural.training import Batches, Stacks

_divergences = Adversaries.divergences


def _on_training_rows(network: Any, judges: Any, batches: Batches, unseen: Batches) -> tuple[Floats, Floats]:
    """The task's head on the donor's training rows."""
    losses, divergences = _relations(network, judges, batches, batches)
    return losses.T, divergences


def _unscaled(self: Adversaries, features: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    return torch.cat(list(features[self.pairs[:, chosen]]), dim=1)


def _critics_penalty(self: Adversaries, slopes: torch.Tensor) -> torch.Tensor:
    """That of Gulrajani and others, which pulls a slope up to 1 as well as down. A classifier has none."""
    return (slopes - 1).square() * self.wasserstein


def _accuracies(self: Adversaries, features: torch.Tensor) -> torch.Tensor:
    found = _divergences(self, features)
    return found if self.wasserstein else ((found + 1) / 2).fill_diagonal_(0)


class _Paced(Adversaries):
    """Line 5: each learns in proportion to its pair's two coefficients."""

    def __init__(self, *sizes: int, wasserstein: bool) -> None:
        super().__init__(*sizes, wasserstein=wasserstein)
        for parameter in self.parameters():
            parameter.register_hook(lambda gradient: gradient * self.pace[:, None, None])

    def loss(self, features: torch.Tensor, pulls: torch.Tensor) -> torch.Tensor:
        self.pace = (pulls + pulls.T)[*self.pairs] / pulls[0].sum()  # a row sums to rho
        return super().loss(features, pulls)


class _StartingApart(Stacks):
    def __init__(self, count: int, *widths: int) -> None:
        super().__init__(count, *widths)
        for weights, biases in zip(self.weights, self.biases, strict=True):
            for part in (weights, biases):
                torch.nn.init.uniform_(part, -(weights.shape[1] ** -0.5), weights.shape[1] ** -0.5)


def _descent(parameters: Any, rate: float, fused: bool) -> torch.optim.SGD:
    """With momentum, as in the authors' program. Its good rates are larger than Adam's."""
    return torch.optim.SGD(parameters, 10 * rate, momentum=0.9, fused=fused)


DEPARTURES = {
    "held-out rows": (amtnn, "_relations", _on_training_rows),
    "unit of loss": (amtnn, "_units", lambda *_: 1.0),
    "unit spread": (Adversaries, "_sides", _unscaled),
    "penalty": (Adversaries, "_penalty", _critics_penalty),
    "H from 0": (Adversaries, "divergences", _accuracies),
    "even pace": (amtnn, "Adversaries", _Paced),
    "same start": (amtnn, "Stacks", _StartingApart),
    "Adam": (torch.optim, "Adam", _descent),
}
"""For each, what to replace, and with what."""


@contextmanager
def without(departures: Iterable[str]) -> Iterator[None]:
    with ExitStack() as stack:
        for name in departures:
            stack.enter_context(patch.object(*DEPARTURES[name]))
        yield
