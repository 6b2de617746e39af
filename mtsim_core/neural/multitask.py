"""The network of the second paper: one extractor for all tasks, and a head for each."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from mtsim_core.neural.layers import Stacks

MOST_COLUMNS_OF_A_TABLE = 500
"""More are taken for word counts, which need a wider layer and dropout."""


class Multitask(nn.Module):
    """`shape` is that of one row: (columns,) or (channels, height, width). With no `classes` it is a regression."""

    def __init__(self, tasks: int, shape: Sequence[int], classes: int) -> None:
        super().__init__()
        self.classes, self.extractor = classes, _extractor(shape)
        self.features = self.extractor(torch.zeros(1, *shape)).shape[1]
        self.width = max(self.features // 4, 32)
        self.heads = Stacks(tasks, self.features, self.width, classes if classes > 2 else 1)

    def extract(self, inputs: torch.Tensor) -> torch.Tensor:
        """From (tasks, rows, ...) to (tasks, rows, features)."""
        return self.extractor(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])

    def cross_losses(self, features: torch.Tensor, targets: torch.Tensor, donors: torch.Tensor) -> torch.Tensor:
        """(tasks, donors): the mean loss of each task's head on the rows of each of its `donors`."""
        outputs, wanted = self.heads(features[donors].flatten(1, 2)), targets[donors].flatten(1, 2)
        if self.classes > 2:
            losses = functional.cross_entropy(outputs.transpose(1, 2), wanted.long(), reduction="none")
        else:
            error = functional.binary_cross_entropy_with_logits if self.classes else functional.mse_loss
            losses = error(outputs[..., 0], wanted, reduction="none")
        return losses.unflatten(1, (donors.shape[1], -1)).mean(dim=2)

    def squared_errors(self, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """(tasks, rows), of each head on its own task: for classes, the Brier score."""
        outputs = self.heads(self.extract(inputs))
        if self.classes > 2:
            return (outputs.softmax(dim=2) - functional.one_hot(targets.long(), self.classes)).square().sum(dim=2)
        return ((outputs.sigmoid() if self.classes else outputs)[..., 0] - targets).square()


def _extractor(shape: Sequence[int]) -> nn.Sequential:
    if len(shape) == 3:  # LeNet's two convolutions
        first = nn.Conv2d(shape[0], 16, 5), nn.MaxPool2d(2), nn.ReLU()
        return nn.Sequential(*first, nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), nn.Dropout(0.25))
    if shape[0] > MOST_COLUMNS_OF_A_TABLE:
        return nn.Sequential(nn.Linear(shape[0], 128), nn.ReLU(), nn.Dropout(0.5))
    return nn.Sequential(nn.Linear(shape[0], 64), nn.ReLU())
