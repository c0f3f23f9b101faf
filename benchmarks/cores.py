"""How far apart the cores are. A virtual machine's can move between chips as it runs."""

import math
import threading
import time

import numpy as np
from numba import njit

from boltzbook.arrays import Array
from boltzbook.kernels.threads import THREADS, _add, _read

_TRIPS = 2000


@njit(nogil=True)
def _rally(ball: Array, player: int, trips: int) -> None:
    for _ in range(trips):
        while _read(ball, 0) % 2 != player:
            pass
        _add(ball, 0, 1)


def round_trip() -> float:
    """The nanoseconds in which one core sees another's write, and is seen to answer it."""
    if THREADS == 1:
        return math.nan
    ball = np.zeros(1, np.int64)
    _rally(ball, 0, 0)
    other = threading.Thread(target=_rally, args=(ball, 1, 2 * _TRIPS))
    other.start()
    _rally(ball, 0, _TRIPS)  # By the end of these, each thread has a core.
    start = time.perf_counter()
    _rally(ball, 0, _TRIPS)
    seconds = time.perf_counter() - start
    other.join()
    return 1e9 * seconds / _TRIPS
