"""A discriminator for each pair of tasks, which tries to tell their shared features apart."""

import torch
from torch import nn
from torch.nn import functional

from mtsim_core.neural.layers import Stacks

MOST_PAIRS_A_STEP = 64
PAIRS_AT_ONCE = 256
GRADIENT_PENALTY = 10
STEEPEST_LOGIT = 2
"""A classifier with no bound soon makes no mistakes, and then passes back no gradient."""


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
        steepest = 1 if self.wasserstein else STEEPEST_LOGIT
        return (errors + GRADIENT_PENALTY * (slopes.norm(dim=-1) / steepest - 1).relu().square()).mean(dim=1).sum()

    def divergences(self, features: torch.Tensor) -> torch.Tensor:
        """(tasks, tasks): 2 × accuracy − 1, or the critic's estimate in typical distances between two rows."""
        result = features.new_zeros(len(features), len(features))
        for chosen in torch.arange(self.pairs.shape[1], device=features.device).split(PAIRS_AT_ONCE):
            scores = self.judges(self._sides(features, chosen), chosen)[..., 0]
            ones, others = (scores if self.wasserstein else (scores > 0).float()).chunk(2, dim=1)
            result[*self.pairs[:, chosen]] = (ones - others).mean(dim=1).relu()
        return result + result.T

    def _sides(self, features: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
        """(pairs, both tasks' rows, features). Scaled, or the extractor could win by shrinking everything."""
        centred = features - features.mean(dim=(0, 1))
        scaled = centred / (2 * centred.square().sum(dim=2).mean() + 1e-12).sqrt()
        first, second = self.pairs[:, chosen]
        return torch.cat([scaled[first], scaled[second]], dim=1)
