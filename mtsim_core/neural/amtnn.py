"""Algorithm 1 of the second paper. Its four baselines are settings of the same trainer."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch

from mtsim_core._utils.arrays import Floats
from mtsim_core.measure.relation_coefficients import coefficients
from mtsim_core.neural.adversaries import Adversaries
from mtsim_core.neural.batching import Batches, Examples
from mtsim_core.neural.multitask import Multitask
from mtsim_core.neural.runtime import array, require_finite, seeded, tensor
from mtsim_core.progress import Progress, silent
from mtsim_core.settings import Settings

EPOCHS, FEWEST_STEPS_AN_EPOCH = 30, 25
OWN_AT_FIRST = 0.9
MOST_DONORS_A_STEP = 6
ROWS_TO_RELATE, MOST_ROWS_CHECKED = 1500, 500
"""The first is over all tasks, the second for each."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """The network and coefficients of the epoch that did best on the held-out rows."""

    network: Multitask
    coefficients: Floats
    kept: int
    history: Floats
    """For each epoch: the weighted loss, the held-out squared error, and the mean divergence between tasks."""


def train(
    training: Sequence[Examples],
    held_out: Sequence[Examples],
    settings: Settings,
    progress: Progress = silent,
    *,
    classes: int,
    rate: float = 3e-3,
) -> Outcome:
    """Targets are the numbers of `classes`, or with 0 classes standardised amounts."""
    count, epochs = len(training), settings.epochs or EPOCHS
    with seeded(settings.seed) as device:
        batches, unseen = Batches(training, device), Batches(held_out, device)
        checking = unseen.spread(MOST_ROWS_CHECKED)
        network = Multitask(count, checking[0].shape[2:], classes).to(device)
        if not classes:
            network.heads.biases[-1].data[:, 0, 0] = tensor([task.targets.mean() for task in training], device)
        judges = _judges(network, count, settings).to(device) if settings.divergence != "none" else None
        parameters = [*network.parameters(), *(judges.parameters() if judges else ())]
        optimiser = torch.optim.Adam(parameters, rate, fused=True)
        batch = 64 if count <= MOST_DONORS_A_STEP else 32
        steps = max(math.ceil(batches.sizes.float().mean() / batch), FEWEST_STEPS_AN_EPOCH)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * steps)

        learns = settings.coefficients == "learnt"
        alpha = np.eye(count) if not learns else _at_first(count)
        history, kept = np.zeros((epochs, 3)), (network, alpha, 0)
        for epoch in range(epochs):
            progress("Training the adversarial network", epoch, epochs)
            weights = tensor(alpha, device)
            # With no coefficients to say which pairs matter, all are pulled together alike.
            pulls = settings.rho * (weights if learns else torch.full_like(weights, 1 / count))
            network.train()
            for _ in range(steps):
                inputs, targets = batches.drawn(batch)
                features, (donors, shares) = network.extract(inputs), _donors(weights, learns)
                label_loss = (shares * network.cross_losses(features, targets, donors)).sum()
                loss = label_loss + judges.loss(features, pulls) if judges else label_loss
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                history[epoch, 0] += label_loss.item() / (count * steps)

            network.eval()
            with torch.no_grad():
                checked = (checking[2] * network.squared_errors(*checking[:2])).sum() / count
                require_finite(loss + checked, "the adversarial network", epoch, "Lower rho, or choose another model.")
                losses, divergences = _relations(network, judges, batches, unseen)
            history[epoch, 1:] = checked.item(), divergences.sum() / max(count * (count - 1), 1)
            if history[: epoch + 1, 1].argmin() == epoch:
                kept = deepcopy(network), alpha, epoch
            if learns:
                alpha = coefficients(losses / _units(training, classes), divergences, settings.kappa1, settings.kappa2)
    return Outcome(*kept, history)


def _judges(network: Multitask, count: int, settings: Settings) -> Adversaries:
    return Adversaries(count, network.features, network.width, wasserstein=settings.divergence == "wasserstein")


def _at_first(count: int) -> Floats:
    return np.where(np.eye(count, dtype=bool), OWN_AT_FIRST if count > 1 else 1, (1 - OWN_AT_FIRST) / max(count - 1, 1))


def _donors(weights: torch.Tensor, learns: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Whose rows each head meets in this step, and their shares. Among many, its own and a few drawn by weight."""
    own = torch.arange(len(weights), device=weights.device)[:, None]
    if not learns:
        return own, weights.gather(1, own)
    if len(weights) <= MOST_DONORS_A_STEP:
        return own.T.expand_as(weights), weights
    drawn = torch.multinomial(weights.scatter(1, own, 0) + 1e-30, MOST_DONORS_A_STEP - 1, replacement=True)
    kept = weights.gather(1, own)
    return torch.cat([own, drawn], dim=1), torch.cat([kept, ((1 - kept) / drawn.shape[1]).expand_as(drawn)], dim=1)


def _relations(
    network: Multitask, judges: Adversaries | None, batches: Batches, unseen: Batches
) -> tuple[Floats, Floats]:
    """(tasks, donors): the loss of each donor's head on the task's unseen rows, and every pair's divergence.

    The paper has the task's head on the donor's training rows. But a head predicts best whatever it has been trained
    on, so one wrong loan then confirms itself, and a task can end up with the labels of its opposite.
    """
    count = len(batches.sizes)
    rows = max(ROWS_TO_RELATE // count, 64)
    inputs, targets = unseen.drawn(rows)
    everyone = torch.arange(count, device=inputs.device).expand(count, count)
    losses = array(network.cross_losses(network.extract(inputs), targets, everyone)).T
    if judges is None:
        return losses, np.zeros(losses.shape)
    return losses, array(judges.divergences(network.extract(batches.drawn(rows)[0])))


def _units(training: Sequence[Examples], classes: int) -> Floats:
    """The loss of guessing, so that the kappas mean the same for any target."""
    variances = np.array([[math.log(classes) if classes else task.targets.var()] for task in training])
    return np.where(variances > 1e-12, variances, variances.mean() or 1)
