"""One training run, kept on disk so that the benchmark can be resumed."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from benchmarks.amtnn.data import SETS
from benchmarks.amtnn.printed import without
from mtsim_core import MtsimError, Settings
from mtsim_core.neural import amtnn
from mtsim_core.neural.amtnn import Multitask
from mtsim_core.neural.training import Batches, Examples

EPOCHS = {"planted": 30, "amazon": 10, "digits": 20}


@dataclass(frozen=True)
class Run:
    name: str
    seed: int = 0
    divergence: Any = "none"
    coefficients: Any = "own"
    rate: float = 1e-3
    kappa1: float = 1.0
    kappa2: float = 0.2
    rho: float = 0.1
    undone: tuple[str, ...] = ()
    """Which of mtsim's departures from the paper."""

    def result(self, data: Path, kept: Path) -> dict[str, Any]:
        """Each domain's accuracy in percent on `validation` and `test`, and the `coefficients`. NaN if it diverged."""
        path = kept / f"{hashlib.sha256(repr((self, EPOCHS)).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            path.with_suffix(".part").write_text(json.dumps(asdict(self) | self._measured(data)))
            path.with_suffix(".part").rename(path)
        return json.loads(path.read_text())

    def _measured(self, data: Path) -> dict[str, Any]:
        torch.set_num_threads(1)
        load, _, classes = SETS[self.name]
        training, validation, test = zip(*load(data, self.seed), strict=True)
        fields = {name: value for name, value in asdict(self).items() if name not in ("name", "rate", "undone")}
        settings = Settings(epochs=EPOCHS[self.name.partition("-")[0]], **fields)
        try:
            with without(self.undone):
                outcome = amtnn.train(training, validation, settings, classes=classes, rate=self.rate)
        except MtsimError:
            blank = [math.nan] * len(training)
            return {"validation": blank, "test": blank, "coefficients": [blank] * len(training)}
        scores = {
            part: [_accuracy(outcome.network, task, rows) for task, rows in enumerate(domains)]
            for part, domains in {"validation": validation, "test": test}.items()
        }
        return scores | {"coefficients": outcome.coefficients.tolist()}


@torch.no_grad()
def _accuracy(network: Multitask, task: int, rows: Examples) -> float:
    inputs, targets, _ = Batches([rows], next(network.parameters()).device).spread(len(rows.targets))
    outputs = network.heads(network.extract(inputs), slice(task, task + 1))
    return (
        100 * ((outputs.argmax(dim=2) if network.classes > 2 else outputs[..., 0] > 0) == targets).float().mean().item()
    )
