"""The encoders' networks: the paper's autoencoder (Appendix C.1) and its concept bottleneck (section 4.4)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from mtsim_core._utils.arrays import Floats, Ints
from mtsim_core.neural.training import ROWS_AT_ONCE, Schedule, array, seeded, tensor, train
from mtsim_core.progress import Progress

AUTOENCODER_EPOCHS, AUTOENCODER_PATIENCE, STEPS_IN_AN_EPOCH = 100, 10, 40
CHANNELS = (3, 16, 32, 32, 64)
CONCEPT_EPOCHS, CONCEPT_PATIENCE = 30, 3
MOST_IMAGES_SEEN = 600_000
"""Unless the epochs are set, so that a large collection takes a few passes and not thirty."""
TASK_WEIGHT = 0.25
"""Below 1, or the network would bend its concepts to carry whatever else the tasks need."""


@dataclass(frozen=True, eq=False)
class Autoencoder:
    encode: Callable[[Floats], Floats]
    errors: Floats
    """The mean squared error of each input, on held-out rows."""


def hidden_width(inputs: int, latent: int) -> int:
    """Two fifths of the way from the latent layer to the input, and never a second bottleneck.

    >>> hidden_width(16, 6), hidden_width(3, 2)
    (10, 8)
    """
    return max(round(latent + 0.4 * (inputs - latent)), latent + 4, 8)


def trained_autoencoder(
    rows: Floats, held_out: int, latent: int, epochs: int | None, seed: int, progress: Progress
) -> Autoencoder:
    """`rows` are scaled and shuffled, and the first `held_out` of them decide when to stop."""
    inputs = rows.shape[1]
    hidden = hidden_width(inputs, latent)
    with seeded(seed) as device:
        # A ReLU in the latent layer can die, which leaves a feature with one value and no curve.
        encoder = nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, latent))
        decoder = nn.Sequential(nn.Linear(latent, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, inputs))
        network, values = nn.Sequential(encoder, decoder).to(device), tensor(rows, device)

        def squared_errors(chosen: torch.Tensor) -> torch.Tensor:
            batch = values[chosen]
            return (network(batch) - batch).square()

        schedule = Schedule(
            what="the autoencoder",
            epochs=epochs or AUTOENCODER_EPOCHS,
            batch=max(len(rows) // STEPS_IN_AN_EPOCH, 8),
            rate=0.005,
            patience=AUTOENCODER_PATIENCE,
            least_gain=5e-4,
        )
        testing, training = torch.arange(held_out), torch.arange(held_out, len(rows))
        train(network, lambda chosen: squared_errors(chosen).mean(), training, testing, schedule, progress)
    network.requires_grad_(False)
    return Autoencoder(lambda new: array(encoder(tensor(new, device))), array(squared_errors(testing).mean(0)))


def concept_probabilities(
    pixels: np.ndarray,
    concepts: Floats,
    targets: Floats,
    training: Ints,
    stopping: Ints,
    epochs: int | None,
    seed: int,
    progress: Progress,
) -> Floats:
    """(images, concepts). `pixels` are bytes, (images, side, side, 3). Labels run from 0 to 1, and a blank is NaN."""
    with seeded(seed) as device:
        encoder = _cnn(pixels.shape[1], concepts.shape[1])
        head = nn.Sequential(nn.Sigmoid(), nn.Linear(concepts.shape[1], 64), nn.ReLU(), nn.Linear(64, targets.shape[1]))
        network = nn.ModuleList([encoder, head]).to(device)
        images, shown, wanted = torch.from_numpy(pixels), tensor(concepts, device), tensor(targets, device)

        def logits(rows: torch.Tensor) -> torch.Tensor:
            return encoder(images[rows].to(device).permute(0, 3, 1, 2) / 127.5 - 1)

        def loss_on(rows: torch.Tensor) -> torch.Tensor:
            found = logits(rows)
            return _cross_entropy(found, shown[rows]) + TASK_WEIGHT * _cross_entropy(head(found), wanted[rows])

        schedule = Schedule(
            what="the concept encoder",
            epochs=epochs or int(np.clip(MOST_IMAGES_SEEN // len(training), 2, CONCEPT_EPOCHS)),
            batch=int(np.clip(len(training) // 40, 16, 128)),
            rate=0.002,
            patience=CONCEPT_PATIENCE,
            least_gain=0.01,
        )
        train(network, loss_on, torch.from_numpy(training), torch.from_numpy(stopping), schedule, progress)
        with torch.no_grad():
            return np.vstack([array(logits(rows).sigmoid()) for rows in torch.arange(len(images)).split(ROWS_AT_ONCE)])


def _cnn(side: int, concepts: int) -> nn.Sequential:
    layers = [
        layer
        for before, after in pairwise(CHANNELS)
        for layer in (nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
    ]
    cells = CHANNELS[-1] * (side >> (len(CHANNELS) - 1)) ** 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(cells, 128), nn.ReLU(), nn.Linear(128, concepts))


def _cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    known = labels.isfinite()
    total = nn.functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), known.float(), reduction="sum")
    return total / known.sum().clamp(min=1)
