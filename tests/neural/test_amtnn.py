import numpy as np
import pytest
from scipy import sparse

import mtsim_core as mt
from support.builders import plane_table

torch = pytest.importorskip("torch")

from benchmarks.amtnn.printed import DEPARTURES, without  # noqa: E402
from mtsim_core.neural import amtnn  # noqa: E402
from mtsim_core.neural.amtnn import Adversaries, reversed_gradient  # noqa: E402
from mtsim_core.neural.training import Batches, Examples  # noqa: E402

CPU = torch.device("cpu")


def tasks(signs, sizes, shifts=None, seed=0, classes=2):
    """The target follows the first feature; `shifts` move the last, which bears on nothing."""
    random, made = np.random.default_rng(seed), []
    for sign, size, shift in zip(signs, sizes, shifts or [0] * len(signs), strict=True):
        inputs = random.normal(size=(size, 3)) + np.array([0, 0, shift])
        made.append(Examples(inputs, sign * inputs[:, 0] > 0 if classes else sign * inputs[:, 0]))
    return made


def trained(training, held_out, classes=2, epochs=4, **settings):
    return amtnn.train(training, held_out, mt.Settings(epochs=epochs, **settings), classes=classes, rate=0.01)


@pytest.mark.parametrize(("divergence", "classes"), [("h", 2), ("wasserstein", 0), ("none", 2)])
@pytest.mark.parametrize("twins", [2, 8])
def test_twins_borrow_from_each_other_and_not_from_the_flipped_task(divergence, classes, twins):
    signs, sizes = [1] * twins + [-1], [60, *[300] * twins]
    given = (tasks(signs, sizes, seed=seed, classes=classes) for seed in (0, 1))
    outcome = trained(*given, classes, divergence=divergence)
    np.testing.assert_allclose(outcome.coefficients[:twins, :twins], 1 / twins, atol=0.1)
    assert not outcome.coefficients[:twins, -1].any() and outcome.coefficients[-1, -1] == 1
    assert outcome.history[outcome.kept, 1] < 0.04


@pytest.mark.parametrize("divergence", ["h", "wasserstein"])
def test_the_adversary_removes_a_shift_that_the_heads_do_not_need(divergence):
    given = [tasks([1, 1], [400, 400], [0, 4], seed) for seed in (0, 1)]
    free, pulled = (trained(*given, epochs=10, divergence=divergence, coefficients="own", rho=rho) for rho in (0, 5))
    assert pulled.history[-1, 2] < 0.5 * free.history[-1, 2] and pulled.history[-1, 1] < 0.05
    np.testing.assert_array_equal(pulled.coefficients, np.eye(2))


def test_a_reversed_gradient_changes_no_value():
    values = torch.tensor([1.0, 2.0], requires_grad=True)
    passed = reversed_gradient(values, torch.tensor(0.5))
    passed.square().sum().backward()
    assert (passed.tolist(), values.grad.tolist()) == ([1, 2], [-1, -2])


def test_the_critic_estimates_the_distance_of_a_shift():
    torch.manual_seed(0)
    features, critic = (
        torch.randn(1, 500, 1) + torch.tensor([0.0, 2])[:, None, None],
        Adversaries(2, 1, 16, wasserstein=True),
    )
    optimiser = torch.optim.Adam(critic.parameters(), 0.02)
    for _ in range(150):
        optimiser.zero_grad()
        critic.loss(features, torch.zeros(2, 2)).backward()
        optimiser.step()
    # A shift of 2, in units of sqrt(2 × the pooled variance of 2). A penalty lets the slope pass 1 by a twentieth.
    assert critic.divergences(features)[0, 1].item() == pytest.approx(1.05, abs=0.05)


@pytest.mark.parametrize("kind", ["images", "words"])
def test_images_and_sparse_words_are_learnt(kind):
    def domain(seed):
        random = np.random.default_rng(seed)
        labels = random.integers(3, size=150)
        if kind == "words":
            return Examples(sparse.hstack([np.eye(3)[labels], sparse.random(150, 600, 0.005, rng=seed)], "csr"), labels)
        return Examples(
            random.normal(0, 0.3, (150, 1, 16, 16)) + (np.arange(16) // 6 == labels[:, None, None, None]), labels
        )

    outcome = trained([domain(0), domain(1)], [domain(2), domain(3)], classes=3, epochs=2)
    assert outcome.history[outcome.kept, 1] < 0.1  # guessing gives 2/3


def test_unequal_tasks_are_padded_with_rows_that_weigh_nothing():
    batches = Batches([Examples(np.zeros((size, 1)), np.arange(size)) for size in (2, 8)], CPU)
    _, targets, weights = batches.spread(4)
    assert (targets.tolist(), weights.tolist()) == ([[0, 1, 0, 1], [0, 2, 4, 6]], [[0.5, 0.5, 0, 0], [0.25] * 4])


def test_a_diverging_loss_is_named():
    with pytest.raises(mt.MtsimError, match=r"adversarial network diverged in epoch 1.*Lower rho"):
        trained(tasks([1, 1], [50, 50]), tasks([1, 1], [50, 50]), rho=1e300)


def test_on_planted_tasks_the_flipped_one_lends_nothing_and_uniform_weights_lose():
    signs = [1, 1, 1, -1]
    given = [tasks(signs, [30] * 4, seed=seed) for seed in (0, 1)]
    learnt, uniform = (trained(*given, epochs=10, divergence="none", kappa1=kappa1) for kappa1 in (0.2, 1e9))
    assert learnt.coefficients[:3, 3].max() < 0.01 and learnt.coefficients[3, 3] > 0.99
    assert learnt.history[learnt.kept, 1] < uniform.history[uniform.kept, 1]


def test_each_departure_that_the_benchmark_undoes_changes_the_training_and_is_put_back():
    given = [tasks([1, 1, -1], [30] * 3, [0, 4, 0], seed) for seed in (0, 1)]

    def history(*undone):
        with without(undone):
            return trained(*given, epochs=2, divergence="h").history.tolist()

    ours = history()
    assert [name for name in DEPARTURES if history(name) == ours] == []
    assert history() == ours


def test_a_run_trains_its_network_once(monkeypatch):
    calls, train = [], amtnn.train
    monkeypatch.setattr(amtnn, "train", lambda *given, **named: calls.append(1) or train(*given, **named))
    settings = mt.Settings(model="amtnn", epochs=2)
    study = mt.analyze(plane_table(rows=30), task="task", target="y", settings=settings, borrowing=True)
    assert len(calls) == 1 and len(study.relations.coefficients()) == 3
