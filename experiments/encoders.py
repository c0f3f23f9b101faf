"""The encoders of Ackley, Hinton and Sejnowski (1985), by their protocol."""

import numpy as np

import boltzbook as bb
from boltzbook.arrays import Array
from boltzbook.models.encoder import (
    SCHEDULE,
    code_distance,
    cycle_1985,
    encoder_wiring,
    train_encoder,
)
from experiments.lab import Lab

PAPER = "Ackley et al. 1985"
CODE = "We take a pattern's code to be the signs of the hidden units' fields."
# Twice as long at each temperature of learning, and then on down to half the last.
GENTLE = np.repeat([20, 15, 12, 10, 8, 6, 5], [4, 4, 4, 8, 4, 4, 8])
#: Two remedies for a sampler that freezes: a longer annealing from higher up, and weight decay.
THOROUGH, DECAY = np.append(np.geomspace(60, 10, 60), [10] * 10), 0.003
RECIPE = (
    "Our recipe: learning anneals for 60 units of time from T = 60, for their 10 from T = 20, and "
    f"the weights and biases shrink by {DECAY:.1%} a cycle."
)


def step(machine: bb.BoltzmannMachine, links: Array, changes: dict, decay: float) -> None:
    """Change the weights on `links`, and the bias of each unit that has one."""
    machine.W += links * changes["W"] - decay * machine.W
    machine.b += links.any(axis=1) * changes["b"] - decay * machine.b


def race(n: int, n_hidden: int, apart: int, off_to_on: float, limit: int, seeds: range) -> list:
    """For each seed: the cycles until all codes differ in `apart` bits, and whether they did."""

    def solved(machine: bb.BoltzmannMachine) -> bool:
        return code_distance(machine) >= apart

    settings: dict = {"cycles": limit, "noise": (0.15, off_to_on), "progress": False}
    runs = (train_encoder(n, n_hidden, until=solved, rng=seed, **settings) for seed in seeds)
    return [(run.epoch, solved(run.model)) for run in runs]


def remedied(schedule: Array, decay: float, limit: int, seeds: range) -> list:
    """For each seed of 8-3-8: the cycles used, whether it was solved, and its largest weight."""
    V, links, results = np.repeat(bb.datasets.encoder(8), 2, axis=0), encoder_wiring(8, 3), []
    for rng in map(np.random.default_rng, seeds):
        machine, cycle = bb.BoltzmannMachine(np.zeros(links.shape), n_hidden=3), 0
        while cycle < limit and not code_distance(machine):
            step(machine, links, cycle_1985(machine, V, (0.15, 0.02), rng, schedule), decay)
            cycle += 1
        results.append((cycle, code_distance(machine) > 0, np.abs(machine.W).max()))
    return results


def large(cycles: list[int], seed: int, schedule: Array = SCHEDULE, decay: float = 0) -> dict:
    """Train 40-10-40. After so many cycles: the percentage of cues that give just their twin."""
    rng, V, links = np.random.default_rng(seed), bb.datasets.encoder(40), encoder_wiring(40, 10)
    machine, visible = bb.BoltzmannMachine(np.zeros((90, 90)), n_hidden=10), np.arange(90) < 80
    first = np.arange(80) < 40
    cues = np.tile(np.vstack([np.where(first, V, np.nan), np.where(first, np.nan, V)]), (25, 1))
    scores: dict = {"gentle": [], "ten_times_slower": []}
    for cycle in range(1, cycles[-1] + 1):
        changes = cycle_1985(machine, V, (0.1, 0.0025) if cycle <= 800 else (0, 0), rng, schedule)
        learning = visible | (cycle > 300)
        step(machine, links * np.outer(learning, learning), changes, decay)
        if cycle in cycles:
            for name, T in zip(scores, (GENTLE, np.repeat(GENTLE, 10))):
                S = machine.anneal(len(cues), T, rng, clamp=cues, order="random")
                scores[name].append(100 * (S[:, :80] == np.tile(V, (50, 1))).all(axis=1).mean())
    return scores


def small_encoders(lab: Lab, limit: int) -> None:
    for n, n_hidden, apart, off_to_on, runs, published in [
        (4, 2, 1, 0.05, 250, "110; 250 of 250 solved; longest 1810"),
        (4, 3, 2, 0.05, 200, "270; longest of 200 runs 1090"),
        (8, 3, 1, 0.02, 20, "1570; 16 of 20 solved"),
    ]:
        name = f"{n}-{n_hidden}-{n}"
        results = lab.once(name, race, n, n_hidden, apart, off_to_on, limit, lab.seeds(runs))
        cycles, solved = np.array(results).T
        goal = "distinct codes" if apart == 1 else "codes two bits apart"
        lab.row(
            name,
            f"{name} encoder: median cycles to {goal}",
            [np.median(cycles)],
            paper=PAPER,
            published=published,
            differs=f"{CODE} {solved.sum()} of {len(solved)} runs were solved; the rest count as "
            f"{limit} cycles. The quartiles are {np.percentile(cycles, 25):.0f} and "
            f"{np.percentile(cycles, 75):.0f}.",
            stages=[name],
            solved=solved.sum(),
            runs=len(solved),
            longest_solved=cycles[solved == 1].max(initial=0),
        )
        lab.curve(name, cycles=np.sort(cycles))


def remedies(lab: Lab, limit: int) -> None:
    """8-3-8 with neither remedy, each alone, and both."""
    trials = {"neither": (SCHEDULE, 0), "annealing": (THOROUGH, 0), "decay": (SCHEDULE, DECAY)}
    solved, largest = {}, {}
    for name, trial in (trials | {"both": (THOROUGH, DECAY)}).items():
        results = lab.once(f"remedy-{name}", remedied, *trial, limit, lab.seeds(40))
        cycles, done, weights = np.array(results).T
        solved[name], largest[name] = int(done.sum()), np.median(weights[cycles == cycles.max()])
    lab.row(
        "8-3-8-remedied",
        "8-3-8 encoder, with our remedies: median cycles to distinct codes",
        [np.median(cycles)],
        paper=PAPER,
        published="1570; 16 of 20 solved",
        differs=f"{RECIPE} {solved['both']} of {len(done)} runs were solved. From the same seeds, "
        f"the annealing alone solved {solved['annealing']}, the decay alone {solved['decay']}, "
        f"and neither {solved['neither']}.",
        stages=["remedy-both"],
        solved=solved["both"],
        runs=len(done),
        solved_with=solved,
        largest_weight_when_stuck=largest,
    )


def large_encoder(lab: Lab, key: str, title: str, differs: str, *remedy: Array | float) -> None:
    tested = lab.size([400, 500, 600, 800, 1000, 1200], [2])
    scores = [lab.once(f"{key}-seed-{s}", large, tested, s, *remedy) for s in lab.seeds(5)]
    means = {name: np.mean([score[name] for score in scores], axis=0) for name in scores[0]}
    lab.curve(key, cycle=tested, **means)
    lab.row(
        key,
        f"{title}: correct completions, %",
        [score["gentle"][-1] for score in scores],
        paper=PAPER,
        published="98.6",
        differs=f"{differs} A test ten times slower gives {means['ten_times_slower'][-1]:.0f}%.",
        stages=[f"{key}-seed"],
    )


def run(lab: Lab) -> None:
    limit = lab.size(4000, 5)
    small_encoders(lab, limit)
    remedies(lab, limit)
    ours = (
        "The length of training (1,200 cycles) and the test's steps below T = 10 are our choices. "
        "A completion counts only if all 40 units are right."
    )
    large_encoder(lab, "40-10-40", "40-10-40 encoder", ours)
    title = "40-10-40 encoder, with our remedies"
    large_encoder(lab, "40-10-40-remedied", title, RECIPE, THOROUGH, DECAY)
