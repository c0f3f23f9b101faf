"""Training a deep belief network: greedily, and then as a whole by the up-down algorithm."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from boltzbook.arrays import (
    Array,
    Seed,
    as_count,
    as_labels,
    as_rng,
    as_rows,
    spread_rows,
)
from boltzbook.kernels.units import draw
from boltzbook.models.dbn import DBN, means_below, up_pass
from boltzbook.models.rbm import RBM, hidden_means
from boltzbook.models.rbm_rules import contrast, run_chains
from boltzbook.models.rbm_training import (
    choose_rule,
    in_float32,
    independent_biases,
    new_rbm,
    reconstruction_error,
)
from boltzbook.training import Gradient, Options, Run, Schedule, fit, linear, mean, mean_outer
from boltzbook.training.schedules import enough_epochs


def layer_input(dbn: DBN, l: int, x: Array, y: Array) -> Array:
    """What RBM l learns from: the means of the layer below and, at the top, the labels y."""
    v = up_pass(dbn.rbms[:l], x)
    return np.hstack([v, y]) if dbn.rbms[l].labels else v


def _of_rbm(l: int, gradient: Gradient) -> dict[str, Any]:
    return {f"rbms.{l}.{name}": direction for name, direction in gradient.items()}


def _one_hot(labels: ArrayLike | None, n: int, classes: int | None = None) -> Array:
    if labels is None:
        return np.zeros((n, 0), np.uint8)
    numbers = as_labels(labels, n, classes)
    return np.eye(classes or numbers.max() + 1, dtype=np.uint8)[numbers]


def _working_copy(
    dbn: Any, name: str, X: ArrayLike, labels: ArrayLike | None
) -> tuple[DBN, Array, Array]:
    """A float32 copy of a given DBN, with the data and one-hot labels checked against it."""
    if not isinstance(dbn, DBN):
        raise ValueError(f"{name} must be a DBN, such as train_dbn(...).model, not {dbn!r}.")
    if (labels is None) != (dbn.top.labels == 0):
        raise ValueError(f"Give labels if and only if the network has label units: it is {dbn}.")
    rows = dbn.check(X)
    twin = DBN(
        [in_float32(rbm) for rbm in dbn.rbms], [G.astype(np.float32) for G in dbn.generative]
    )
    return twin, rows, _one_hot(labels, rows.shape[0], dbn.top.labels)


def train_dbn(
    X: ArrayLike,
    labels: ArrayLike | None = None,
    layers: Sequence[int] = (500, 500, 2000),
    *,
    method: str = "cd",
    top_method: str = "cd",
    k: int = 1,
    epochs: int | None = None,
    batch_size: int = 100,
    rate: Schedule = linear(0.25, warmup=0.3),  # noqa: B008
    momentum: Schedule = 0.9,
    weight_decay: float = 0.0001,
    start: DBN | None = None,
    gradient: Callable[[RBM, Array, np.random.Generator], Gradient] | None = None,
    rng: Seed = None,
    **options: Unpack[Options],
) -> Run[DBN]:
    """Train a stack of RBMs greedily, each on the hidden means of the one below.

    The history has the layer in training (from 1) and its reconstruction error. Epochs are
    counted on through all the layers, while the schedules start afresh for each.

    Args:
        X: Intensities in [0, 1], one sample a row. It may be a sparse matrix.
        labels: A class number 0, 1, ... for each row. These become softmax units in the top RBM.
        layers: The width of each hidden layer.
        method: "cd" or "pcd", for the RBMs below the top.
        top_method: The same choice for the top RBM.
        k: Gibbs steps for each update.
        epochs: Passes over X for each layer. By default 20, or as many as make 3,000 updates.
        batch_size: Rows for each update.
        rate: A number or a schedule. Without a warm-up, a high rate switches most units of a
            wide layer off for good.
        momentum: The share of the last change that is repeated; a number or a schedule.
        weight_decay: Pulls the weights towards zero.
        start: A DBN with tied weights to begin from, in place of `layers`. It is not changed.
        gradient: Your own rule for every RBM, as in `train_rbm`.
        rng: The seed.
        options: `monitor`, `every`, `callback`, `progress` and `resume`: see `training.Options`.
    """
    rng = as_rng(rng)
    if start is None:
        rows = as_rows(X, values="probability", sparse=True)
        Y = _one_hot(labels, rows.shape[0])
        dbn = _new_dbn(rows.shape[1], np.atleast_1d(layers).tolist(), Y.shape[1], rng)
    else:
        dbn, rows, Y = _working_copy(start, "start", X, labels)
        if dbn.generative:
            raise ValueError("This DBN's weights have been untied. Go on with bb.up_down.")
    epochs = enough_epochs(epochs, 20, rows.shape[0], batch_size)
    methods = [method] * (len(dbn.rbms) - 1) + [top_method]
    rules = [choose_rule(rbm, name, k) for rbm, name in zip(dbn.rbms, methods)]
    sample, probe = ((spread_rows(rows, n), spread_rows(Y, n)) for n in (1000, 200))

    def direction(run: Run[DBN], x: Array, y: Array) -> Gradient:
        l = run.epoch // epochs
        rbm, v = run.model.rbms[l], layer_input(run.model, l, x, y)
        if run.memory.get("layer") != l:  # A new layer starts with chains of its own.
            kept = {name: x for name, x in run.memory.items() if name not in ("chains", "ladder")}
            run.memory = kept | {"layer": np.array(l)}
            if start is None:
                # Left at zero, these biases would push most hidden units off for good. Setting
                # them in place is safe under Ctrl-C, since doing it again changes nothing.
                rbm.a[:] = independent_biases(mean(layer_input(run.model, l, *sample)), "binary")
        found = gradient(rbm, v, run.rng) if gradient else rules[l](rbm, v, run.rng, run.memory)
        return _of_rbm(l, found)

    def measure(run: Run[DBN]) -> dict[str, float]:
        l = run.epoch // epochs
        error = reconstruction_error(run.model.rbms[l], layer_input(run.model, l, *probe))
        return {"layer": l + 1, "reconstruction_error": error}

    return fit(
        dbn,
        (rows, Y),
        direction,
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
        momentum=momentum,
        weight_decay=weight_decay,
        stages=len(rules),
        measure=measure,
        settings={"model": dbn, "method": gradient or methods, "k": k},
        rng=rng,
        **options,
    )


def _new_dbn(inputs: int, widths: list[int], classes: int, rng: np.random.Generator) -> DBN:
    if not widths:
        raise ValueError("layers must give the width of at least one hidden layer, as in (500,).")
    sizes = [inputs, *(as_count(width, "Each width in layers") for width in widths)]
    lower = [new_rbm(np.zeros(m), n, rng) for m, n in pairwise(sizes[:-1])]
    return DBN([*lower, new_rbm(np.zeros(sizes[-2] + classes), sizes[-1], rng, labels=classes)])


def up_down_gradient(dbn: DBN, x: Array, y: Array, k: int, rng: np.random.Generator) -> Gradient:
    """One step of contrastive wake-sleep, for pixels x and one-hot labels y."""
    top, depth, uphill = dbn.top, len(dbn.rbms) - 1, dict[str, Any]()
    # Up: recognition draws each layer, and the generative weights learn to predict the one below.
    below = x
    for l in range(depth):
        above = draw(hidden_means(dbn.rbms[l], below), "binary", rng)
        error = below - means_below(dbn, l, above)
        uphill[f"generative.{l}"], uphill[f"rbms.{l}.a"] = mean_outer(above, error), mean(error)
        below = above
    # Top: contrastive divergence, from the state that the up-pass reached.
    v = np.hstack([below, y])
    h = hidden_means(top, v)
    free = run_chains(top, h, k, rng)
    uphill |= _of_rbm(depth, contrast((v, h), free))
    # Down: generation draws each layer, and the recognition weights learn to predict the one above.
    above = free[0][:, : below.shape[1]]
    for l in reversed(range(depth)):
        means = means_below(dbn, l, above)
        below = draw(means, "binary", rng) if l > 0 else means
        error = above - hidden_means(dbn.rbms[l], below)
        uphill |= _of_rbm(l, {"W": mean_outer(below, error), "b": mean(error)})
        above = below
    return uphill


def up_down(
    dbn: DBN,
    X: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    k: int = 3,
    epochs: int = 10,
    batch_size: int = 100,
    rate: Schedule = linear(0.01),  # noqa: B008
    momentum: Schedule = 0.9,
    weight_decay: float = 0.0,
    gradient: Callable[[DBN, Array, Array, np.random.Generator], Gradient] | None = None,
    rng: Seed = None,
    **options: Unpack[Options],
) -> Run[DBN]:
    """Fine-tune a copy of a DBN, with its recognition and generative weights untied.

    `k` is the number of Gibbs steps at the top. `gradient(dbn, x, y, rng)`, with y one-hot, may
    replace `up_down_gradient`. The other arguments are those of `train_dbn`. The history has
    the top RBM's reconstruction error.
    """
    net, rows, Y = _working_copy(dbn, "dbn", X, labels)
    depth, k = len(net.rbms) - 1, as_count(k, "k")
    net.generative = [net.down_weights(l).copy(order="C") for l in range(depth)]
    probe = spread_rows(rows, 200), spread_rows(Y, 200)

    def direction(run: Run[DBN], x: Array, y: Array) -> Gradient:
        if gradient is not None:
            return gradient(run.model, x, y, run.rng)
        return up_down_gradient(run.model, x, y, k, run.rng)

    def measure(run: Run[DBN]) -> dict[str, float]:
        v = layer_input(run.model, depth, *probe)
        return {"reconstruction_error": reconstruction_error(run.model.top, v)}

    return fit(
        net,
        (rows, Y),
        direction,
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
        momentum=momentum,
        weight_decay=weight_decay,
        measure=measure,
        settings={"model": net, "k": k, "gradient": gradient},
        rng=rng,
        **options,
    )
