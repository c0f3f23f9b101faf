"""Timing several ways of doing one piece of work, and reporting the ratios."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.cores import round_trip

OURS = "boltzbook"


@dataclass
class Case:
    """One row of the table.

    Attributes:
        work: What is timed.
        sides: For OURS and for each peer, a call that does the whole work and returns its result.
            Say in a peer's name if it runs on one core.
        target: The wanted ratio of the fastest peer's time to ours.
        quality: Turns a side's result into a number that shows it is as good. It is not timed.
        measure: What that number is.
    """

    work: str
    sides: dict[str, Callable[[], Any]]
    target: float
    quality: Callable[[Any], float]
    measure: str


def race(case: Case, rounds: int = 3) -> str:
    """Time every side, and return a row of a Markdown table.

    The sides take turns, so that a slow spell of the machine hits them alike, and each keeps its
    best time, which leaves out compilation. A peer that twice takes over double the best peer's
    time is not run again.
    """
    best, results = dict.fromkeys(case.sides, math.inf), {}
    trips = {}
    for turn in range(rounds + 1):
        fastest = min((t for name, t in best.items() if name != OURS), default=math.inf)
        for name, run in case.sides.items():
            if turn > 1 and name != OURS and best[name] > 2 * fastest:
                continue
            time.sleep(0.15)  # Let the last side's threads stop spinning.
            start = time.perf_counter()
            results[name] = run()
            seconds = time.perf_counter() - start
            best[name] = min(best[name], seconds)
            if name == OURS:
                time.sleep(0.005)
                trips[seconds] = round_trip()

    ours = best.pop(OURS)
    peers = sorted(best, key=best.__getitem__)
    ratio = best[peers[0]] / ours
    cells = [
        case.work,
        f"{ours:.3g} s",
        f"{trips[ours]:.0f} ns",
        f"**{ratio:.1f}x**",
        f"{case.target:g}x" + (", missed" if ratio < case.target else ""),
        "; ".join(f"{name} {best[name] / ours:.1f}x" for name in peers),
        f"{case.measure} {case.quality(results[OURS]):.5g} / {case.quality(results[peers[0]]):.5g}",
    ]
    return f"| {' | '.join(cells)} |"


HEADER = (
    "| Work | Our time | Round trip | Ratio | Target | Each peer over ours "
    "| Result: ours / fastest peer |\n|---|---|---|---|---|---|---|"
)
