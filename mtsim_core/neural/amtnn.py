"""The second paper's adversarial multi-task network (AMTNN)."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.manifold import TSNE
from torch import nn
from torch.nn import functional

from mtsim_core._utils.arrays import Floats
from mtsim_core.measure.weighting import coefficients
from mtsim_core.neural.model import Layer, Training
from mtsim_core.neural.training import Batches, Examples, Stacks, array, export_layer, require_finite, seeded, tensor
from mtsim_core.progress import Progress, silent
from mtsim_core.settings import Settings

MOST_PAIRS_A_STEP = 64
PAIRS_AT_ONCE = 256
GRADIENT_PENALTY = 10
STEEPEST_LOGIT = 2
"""A classifier with no bound soon makes no mistakes, and then passes back no gradient."""
MOST_COLUMNS_OF_A_TABLE = 500
"""More are taken for word counts, which need a wider layer and dropout."""
EPOCHS, FEWEST_STEPS_AN_EPOCH = 30, 25
OWN_AT_FIRST = 0.9
MOST_DONORS_A_STEP = 6
ROWS_TO_RELATE, MOST_ROWS_CHECKED = 1500, 500
"""The first is over all tasks, the second for each."""
ROWS_MAPPED, MOST_ROWS_OF_A_TASK = 600, 60


def reversed_gradient(values: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    """The same values, through which the gradient flows back as `-factor` times itself."""
    return values.detach() - factor * (values - values.detach())


class Adversaries(nn.Module):
    """With `wasserstein` each is a critic, else a classifier. A gradient penalty bounds the slope of either."""

    def __init__(self, tasks: int, features: int, width: int, *, wasserstein: bool) -> None:
        super().__init__()
        self.pairs = nn.Buffer(torch.triu_indices(tasks, tasks, 1))
        self.judges, self.wasserstein = Stacks(self.pairs.shape[1], features, width, 1), wasserstein

    def loss(self, features: torch.Tensor, pulls: torch.Tensor) -> torch.Tensor:
        """Descending it trains the judges, and pulls tasks t and i together by `pulls[t, i] + pulls[i, t]`.

        `features` is (tasks, rows, features). Among many pairs, a random few stand for all.
        """
        count = self.pairs.shape[1]
        chosen = torch.randperm(count)[:MOST_PAIRS_A_STEP].to(features.device)
        first, second = self.pairs[:, chosen]
        pull = (pulls + pulls.T)[first, second] * count / len(chosen)
        both = reversed_gradient(self._sides(features, chosen), pull[:, None, None])
        ones, others = self.judges(both, chosen)[..., 0].chunk(2, dim=1)
        errors = others - ones if self.wasserstein else functional.softplus(-ones) + functional.softplus(others)
        between = torch.lerp(*both.detach().chunk(2, dim=1), torch.rand_like(ones)[..., None]).requires_grad_()
        (slopes,) = torch.autograd.grad(self.judges(between, chosen).sum(), between, create_graph=True)
        return (errors + GRADIENT_PENALTY * self._penalty(slopes.norm(dim=-1))).mean(dim=1).sum()

    def divergences(self, features: torch.Tensor) -> torch.Tensor:
        """(tasks, tasks): 2 × accuracy − 1, or the critic's estimate in typical distances between two rows."""
        result = features.new_zeros(len(features), len(features))
        for chosen in torch.arange(self.pairs.shape[1], device=features.device).split(PAIRS_AT_ONCE):
            scores = self.judges(self._sides(features, chosen), chosen)[..., 0]
            ones, others = (scores if self.wasserstein else (scores > 0).float()).chunk(2, dim=1)
            result[*self.pairs[:, chosen]] = (ones - others).mean(dim=1).relu()
        return result + result.T

    def _penalty(self, slopes: torch.Tensor) -> torch.Tensor:
        return (slopes / (1 if self.wasserstein else STEEPEST_LOGIT) - 1).relu().square()

    def _sides(self, features: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
        """(pairs, both tasks' rows, features). Scaled, or the extractor could win by shrinking everything."""
        centred = features - features.mean(dim=(0, 1))
        scaled = centred / (2 * centred.square().sum(dim=2).mean() + 1e-12).sqrt()
        first, second = self.pairs[:, chosen]
        return torch.cat([scaled[first], scaled[second]], dim=1)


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
        layers = nn.Sequential(*first, nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), nn.Dropout(0.25))
        return layers.to(memory_format=torch.channels_last)  # in which a CPU pools faster
    if shape[0] > MOST_COLUMNS_OF_A_TABLE:
        return nn.Sequential(nn.Linear(shape[0], 128), nn.ReLU(), nn.Dropout(0.5))
    return nn.Sequential(nn.Linear(shape[0], 64), nn.ReLU())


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


def export_layers(network: Multitask) -> list[list[Layer]]:
    """Each task's, for a dense extractor."""
    shared = export_layer(network.extractor[0])
    return [[shared, *network.heads.export_layers(task)] for task in range(len(network.heads.weights[0]))]


@torch.no_grad()
def summarise_training(outcome: Outcome, names: tuple[str, ...], rows: Sequence[Examples], seed: int) -> Training:
    batches = Batches(rows, next(outcome.network.parameters()).device)
    inputs, _, weights = batches.spread(min(ROWS_MAPPED // len(rows), MOST_ROWS_OF_A_TASK))
    features, present = array(outcome.network.extract(inputs)), array(weights) > 0
    places = np.full((*present.shape, 2), np.nan)
    perplexity = min(30, (present.sum() - 1) / 3)
    mapper = TSNE(perplexity=perplexity, max_iter=500, init="random", random_state=seed)
    places[present] = mapper.fit_transform(features[present])
    return Training(names, outcome.coefficients, outcome.history, outcome.kept, places)
