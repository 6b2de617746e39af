"""What a study keeps of an adversarial network."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.manifold import TSNE

from mtsim_core.models.builtin.network import Layer
from mtsim_core.neural.amtnn import Outcome
from mtsim_core.neural.batching import Batches, Examples
from mtsim_core.neural.layers import export_layer
from mtsim_core.neural.multitask import Multitask
from mtsim_core.neural.runtime import array
from mtsim_core.results.borrowing import Training

ROWS_MAPPED, MOST_ROWS_OF_A_TASK = 600, 60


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
