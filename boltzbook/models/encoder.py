"""The encoder problem, learnt by the protocol of Ackley, Hinton and Sejnowski (1985).

Two groups of n visible units must agree on which one unit is on, though they can talk only through
a few hidden units. The machine runs at T = 10.
"""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from boltzbook.arrays import Array, Seed, as_count, as_rng, as_rows
from boltzbook.data.datasets import encoder
from boltzbook.models.boltzmann import BoltzmannMachine
from boltzbook.models.boltzmann_learning import sampled_gradient
from boltzbook.training import Options, Run, begin, iterate

#: The temperature in each unit of time: ten of annealing, then ten in which to gather statistics.
SCHEDULE = np.repeat([20.0, 15.0, 12.0, 10.0, 10.0], [2, 2, 2, 4, 10])


def encoder_wiring(n: int, n_hidden: int) -> Array:
    """Each visible group is wired within itself and to every hidden unit. There is nothing else."""
    group = np.repeat([0, 1, 2], [n, n, n_hidden])
    hidden = group == 2
    links = (hidden[:, None] != hidden) | ((group[:, None] == group) & ~hidden)
    return links & ~np.eye(len(group), dtype=bool)


def cycle_1985(
    machine: BoltzmannMachine,
    V: Array,
    noise: tuple[float, float],
    rng: np.random.Generator,
    schedule: Array = SCHEDULE,
) -> dict[str, Array]:
    """One cycle's changes: 2 sign(clamped - free), from one noisy annealing for each row of V."""
    on_to_off, off_to_on = noise
    noisy = rng.random(V.shape) < np.where(V, 1 - on_to_off, off_to_on)
    gradient = sampled_gradient(
        machine, noisy, rng, chains=len(V), temperatures=schedule, keep=10, order="random"
    )
    return {name: 2 * np.sign(difference) for name, difference in gradient.items()}


def codes(machine: BoltzmannMachine, V: Array) -> Array:
    """The hidden state that each row of V favours: 1 where a hidden unit's field is positive."""
    k = machine.n_visible
    return (as_rows(V, "V", width=k) @ machine.W[:k, k:] + machine.b[k:] > 0).astype(int)


def code_distance(machine: BoltzmannMachine) -> int:
    """The fewest bits in which the codes of two patterns differ. It is 0 while two share one."""
    C = codes(machine, encoder(machine.n_visible // 2))
    differences = (C[:, None] != C).sum(axis=2)
    np.fill_diagonal(differences, machine.n_hidden)
    return int(differences.min())


def train_encoder(
    n: int = 4,
    n_hidden: int = 2,
    *,
    cycles: int = 4000,
    noise: tuple[float, float] = (0.15, 0.05),
    repeats: int = 2,
    until: Callable[[BoltzmannMachine], bool] | None = None,
    rng: Seed = None,
    **options: Unpack[Options],
) -> Run[BoltzmannMachine]:
    """Train an n-n_hidden-n encoder from zero weights. `run.epoch` counts the cycles.

    Args:
        n: The units in each visible group.
        n_hidden: The hidden units between them.
        cycles: The most cycles to run.
        noise: The chances that clamping turns an on bit off, and an off bit on.
        repeats: Annealings for each pattern in each phase of a cycle.
        until: Stop once `until(machine)` holds, as `code_distance` does when all codes differ.
        rng: The seed.
        **options: `monitor`, `every`, `callback`, `progress` and `resume`, as for every trainer.
    """
    V = np.repeat(encoder(as_count(n, "n", least=2)), as_count(repeats, "repeats"), axis=0)
    links = encoder_wiring(n, as_count(n_hidden, "n_hidden"))
    if np.shape(noise) != (2,) or not all(0 <= chance <= 1 for chance in noise):
        raise ValueError(f"noise must be two probabilities, such as (0.15, 0.05), not {noise!r}.")
    blank = BoltzmannMachine(np.zeros(links.shape), n_hidden=n_hidden)
    settings = {"n": n, "n_hidden": n_hidden, "noise": noise, "repeats": repeats}
    run = begin(blank, settings, as_rng(rng), options.get("resume"))

    def commit(changes: dict[str, Array]) -> None:
        run.model.W += links * changes["W"]
        run.model.b += changes["b"]

    iterate(
        run,
        lambda: cycle_1985(run.model, V, noise, run.rng),
        commit,
        epochs=as_count(cycles, "cycles", least=0),
        finished=lambda: until is not None and bool(until(run.model)),
        **options,
    )
    return run
