"""A random forest of regression trees (Breiman 2001), in which every split may use every feature.

The rows are sorted once for all trees, which makes it several times quicker than scikit-learn's.
"""

from dataclasses import dataclass, field

import numpy as np

from mtsim_core._utils.arrays import Floats
from mtsim_core.measure.trees import Grower, Trees
from mtsim_core.measure.weighting import normalised


@dataclass(eq=False)
class Forest:
    """Parameters and attributes mean what they do in scikit-learn's `RandomForestRegressor`."""

    n_estimators: int
    random_state: int
    max_samples: int | None = None
    min_samples_leaf: int = 1
    oob_score: bool = False
    trees_: Trees = field(init=False)
    feature_importances_: Floats = field(init=False)
    oob_prediction_: Floats | None = None

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> "Forest":
        """A row's weight is its chance of being drawn."""
        random, grower = np.random.default_rng(self.random_state), Grower(X, y)
        chances = None if sample_weight is None else sample_weight / sample_weight.sum()
        nodes, importances, (totals, counts) = [], np.zeros(X.shape[1]), np.zeros((2, len(y)))
        for rows in random.choice(len(y), (self.n_estimators, self.max_samples or len(y)), p=chances):
            drawn = np.bincount(rows, minlength=len(y))
            tree, gains = grower.tree(drawn, self.min_samples_leaf, int(random.integers(2**31)))
            nodes.append(tree.nodes)
            importances += gains / (gains.sum() or 1)
            if self.oob_score:
                unseen = np.flatnonzero(drawn == 0)
                totals[unseen] += tree.predict(X.take(unseen, 0))
                counts[unseen] += 1
        self.trees_ = Trees(np.concatenate(nodes), np.cumsum([0, *map(len, nodes[:-1])]), 1 / len(nodes))
        self.feature_importances_ = normalised(importances)
        self.oob_prediction_ = totals / np.maximum(counts, 1) if self.oob_score else None
        return self

    def predict(self, X: Floats) -> Floats:
        return self.trees_.predict(X)
