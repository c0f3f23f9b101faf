"""What limits the slowest rows: each call beside the same call with one kind of work taken out."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import boltzbook as bb
from benchmarks.data import binary_digits
from benchmarks.limits import seconds
from benchmarks.machines import glass
from boltzbook.kernels.layers import layer

HEADER = "| Work | Our time | Stripped | How |\n|---|---|---|---|"


def row(work: str, call: Callable[[Any], Any], whole: Any, stripped: Any, how: str) -> str:
    times = [seconds(lambda x=x: call(x), 5) for x in (whole, stripped)]
    return f"| {work} | {times[0]:.3g} s | {times[1]:.3g} s | {how} |"


def rows() -> Iterator[str]:
    rng, V = np.random.default_rng(0), binary_digits()
    rbm = bb.train_rbm(V, 500, epochs=5, rng=0, progress=False).model
    yield row(
        "Block Gibbs, 784x500, 100 chains",
        lambda model: model.gibbs(V[:100], 500, rng=0),
        rbm,
        bb.RBM(0 * rbm.W, np.full(784, -30), np.full(500, -30)),
        "Every unit stays off",
    )
    machine = glass(512)
    yield row(
        "Annealing 512 units",
        lambda temperatures: machine.anneal(32, temperatures, rng=0),
        np.geomspace(2, 0.1, 1000),
        np.full(1000, 0.001),
        "So cold that flips soon stop",
    )
    patterns = bb.datasets.random_patterns(10, 100, rng).astype(np.float32)
    net, truth = bb.Hopfield.store(patterns), patterns[rng.integers(10, size=100_000)]
    yield row(
        "100,000 Hopfield recalls",
        lambda cues: net.recall(cues, rng=0),
        np.where(rng.random(truth.shape) < 0.1, -truth, truth),
        truth,
        "The cues are the stored patterns",
    )
    yield row(
        "50,000 updates of a 9x4 RBM",
        lambda task: bb.train_rbm(*task, method="cd", epochs=50_000, rng=0, progress=False),
        (bb.datasets.bars_and_stripes(3, duplicates=True), 4),
        ([[1]], 1),
        "One weight and one row",
    )
    X = rng.standard_normal((200, 2))
    yield row(
        "Perceptron, 100 passes over 200 x 2",
        lambda task: bb.train_perceptron(*task, epochs=100, rng=0),
        (X, X.sum(axis=1) + rng.normal(0, 0.3, 200) > 0),
        ([[1], [1]], [0, 1]),
        "Two rows that contradict each other",
    )
    H, W = rng.random((100, 500), np.float32), rng.random((500, 2000), np.float32)
    ours = seconds(lambda: layer(H, W, W[0]), 300)
    numpy = seconds(lambda: H @ W, 300)
    rates = (f"{2e-9 * len(H) * W.size / time:.0f}" for time in (ours, numpy))
    yield "\nA dense 100x500x2000 product: {} GFLOP/s, and in NumPy {}.".format(*rates)
