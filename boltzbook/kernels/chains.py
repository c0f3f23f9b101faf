"""Block Gibbs sampling between two layers of two-state units.

Few units flip in a step, so each layer's fields are kept as running sums, to which only the
flipped units' rows of weights are added.
"""

import numpy as np

from boltzbook.arrays import Array
from boltzbook.kernels.jit import instalments, kernel, task
from boltzbook.kernels.layers import layer
from boltzbook.kernels.products import (
    STRIP,
    TILE,
    Active,
    add_active_rows,
    append_active,
    new_active,
    pack_strip,
    portion,
    read,
    workspace,
)
from boltzbook.kernels.simd import convert, full, lane_sum, load, muladd, store, where
from boltzbook.kernels.softplus import LANES, factorise, log_product
from boltzbook.kernels.threads import SIZE, share, team
from boltzbook.kernels.units import SPIN, respond

# The running sums are rebuilt from the states this often, before rounding errors build up.
_REFRESH = 128
# A task advances up to this many chains together, so that they share each strip of weights.
_CHAINS = 64
# Layers are padded to whole strips, with units whose bias keeps them off.
_OFF = -80.0

#: A layer: its states and fields (chain, unit); its biases at beta = 1 and 0 (2, unit); which
#: units may change (chain, unit), or no rows if all may; and its incoming weights, in strips.
Side = tuple[Array, Array, Array, Array, Array]


@task
def _resample(
    side: Side,
    function: int,
    beta: Array,
    key: int,
    step: int,
    start: int,
    stop: int,
    refresh: bool,
    flips: Active,
) -> None:
    """Draw new states, and list the changes (or, to refresh, the new states), tile by tile."""
    states, fields, biases, free, _ = side
    like, count = full(STRIP, 0), 0
    for i in range(start, stop):
        for j in range(0, states.shape[1], STRIP):
            z = muladd(beta[i], load(fields, i, j, like), (1 - beta[i]) * load(biases, 1, j, like))
            old, new = load(states, i, j, like), respond(z, function, key, step, i, j)
            if len(free):
                new = where(load(free, i, j, like) != 0, new, old)
            store(states, i, j, new)
            r, count = j // TILE * (stop - start) + i - start, count if j % TILE else 0
            flips[2][r] = count = append_active(flips, r, count, new if refresh else new - old, j)


@task
def _absorb(side: Side, start: int, stop: int, refresh: bool, flips: Active) -> None:
    """Bring the fields up to date with the other layer's flips."""
    _, fields, biases, _, strips = side
    for s in range(len(strips)):
        strip, j, like = strips[s], s * STRIP, full(STRIP, 0)
        for t in range((len(strip) + TILE - 1) // TILE):
            for i in range(start, stop):
                z = load(biases, 0, j, like) if refresh and t == 0 else load(fields, i, j, like)
                r = t * (stop - start) + i - start
                store(fields, i, j, add_active_rows(z, flips, r, strip, 0))


@task
def _advance_task(
    index: int,
    parts: int,
    sides: tuple[Side, Side],
    functions: tuple[int, int],
    beta: Array,
    key: int,
    first: int,
    last: int,
) -> None:
    start, stop = portion(index, parts, len(beta))
    tiles = max(sides[0][0].shape[1], sides[1][0].shape[1]) // TILE + 1
    flips = new_active(tiles * (stop - start), np.int64(TILE))
    for half in range(2 * first, 2 * last):
        turn, refresh = 1 - half % 2, half // 2 % _REFRESH == _REFRESH - 1
        _resample(sides[turn], functions[turn], beta, key, half, start, stop, refresh, flips)
        _absorb(sides[1 - turn], start, stop, refresh, flips)


@kernel
def _advance(
    board: Array,
    sides: tuple[Side, Side],
    functions: tuple[int, int],
    beta: Array,
    key: int,
    first: int,
    last: int,
) -> None:
    threads = min(board[SIZE], len(beta))
    parts = threads * ((len(beta) - 1) // (threads * _CHAINS) + 1)
    share(board, _advance_task, parts, (parts, sides, functions, beta, key, first, last))


@task
def _weigh_task(
    index: int,
    parts: int,
    sides: tuple[Side, Side],
    spin: bool,
    beta: float,
    bias: Array,
    width: int,
    out: Array,
) -> None:
    v, z = sides[0][0], sides[1][1]
    factors = np.empty((2, (width + LANES - 1) // LANES * LANES))
    ones = np.empty_like(factors)
    for j in range(ones.shape[1]):
        ones[0, j] = 1
    start, stop = portion(index, parts, len(out))
    for i in range(start, stop):
        total = full(16, 0.0)
        for j in range(0, bias.shape[1], 16):
            total = muladd(
                convert(load(v, i, j, total), np.float64), read(bias, 0, j, total), total
            )
        out[i] = lane_sum(total) + factorise(factors, z, i, width, (1 + spin) * beta)
        out[i] += log_product(factors, ones, 0, 0.0)
        for j in range(width * spin):
            out[i] -= beta * z[i, j]


@kernel
def _weigh(
    board: Array,
    sides: tuple[Side, Side],
    spin: bool,
    beta: float,
    bias: Array,
    width: int,
    out: Array,
) -> None:
    parts = min(board[SIZE], len(out))
    share(board, _weigh_task, parts, (parts, sides, spin, beta, bias, width, out))


@kernel
def _aligned(rows: int, columns: int) -> Array:
    return workspace(rows, columns)


@kernel
def _pack(strips: Array, W: Array, transposed: bool) -> None:
    for s in range(len(strips)):
        pack_strip(strips[s], W, s * STRIP, transposed, (np.int64(0), len(W)))
        strips[s, W.shape[int(transposed)] :] = 0


def _whole_strips(width: int) -> int:
    return -(-width // STRIP) * STRIP


def _padded(X: Array, rows: int, fill: float) -> Array:
    padded = _aligned(rows, _whole_strips(X.shape[-1]))
    padded[:, : X.shape[-1]], padded[:, X.shape[-1] :] = X, fill
    return padded


class Chains:
    """Independent chains, one a row of V, for the energy -v'Wh - a'v - b'h.

    `functions` says how the visible and the hidden units are drawn (units.BINARY or SPIN). Only
    the visible units where `free` holds may change. At inverse temperature beta, the energy is
    beta times the above, plus (1 - beta) times -base'v.
    """

    def __init__(
        self,
        W: Array,
        a: Array,
        b: Array,
        V: Array,
        functions: tuple[int, int],
        key: int,
        free: Array | None = None,
        base: Array | None = None,
    ) -> None:
        W, n = np.ascontiguousarray(W, np.float32), len(V)
        self.shape, self.functions, self.key, self.step = W.shape, functions, key, 0
        self.beta = np.ones(n, np.float32)

        def side(
            states: Array, fields: Array, bias: Array, at_zero: Array | None, down: bool
        ) -> Side:
            biases = np.stack([bias, 0 * bias if at_zero is None else at_zero])
            inputs = _whole_strips(W.shape[down])
            strips = _aligned(_whole_strips(len(bias)), inputs).reshape(-1, inputs, STRIP)
            _pack(strips, W, down)
            mask = _padded(free, n, 0) if down and free is not None else _aligned(0, 0)
            return (
                _padded(states, n, 0),
                _padded(fields, n, _OFF),
                _padded(biases, 2, _OFF),
                mask,
                strips,
            )

        self.sides = side(V, a, a, base, True), side(0 * b, layer(V, W, b), b, None, False)

    def advance(self, steps: int, beta: float | Array = 1.0) -> None:
        """Draw h given v, then v given h, `steps` times. `beta` may differ from chain to chain."""
        self.beta[:] = beta
        work = len(self.beta) * (self.shape[0] + STRIP) * (self.shape[1] + STRIP)
        for start, stop in instalments(steps, work):
            span = self.step + start, self.step + stop
            _advance(team(work * steps), self.sides, self.functions, self.beta, self.key, *span)
        self.step += steps

    def log_weight(self, beta: float) -> Array:
        """ln of the sum over h of exp(-energy at beta), for each chain's visible state."""
        out = np.empty(len(self.beta))
        bias = np.dot([[beta, 1 - beta]], self.sides[0][2][:, : self.shape[0]])
        board = team(16 * len(out) * self.shape[1])
        _weigh(board, self.sides, self.functions[1] == SPIN, float(beta), bias, self.shape[1], out)
        return out

    @property
    def v(self) -> Array:
        """The visible states now (a view)."""
        return self.sides[0][0][:, : self.shape[0]]

    @property
    def h(self) -> Array:
        """The hidden states from which v was drawn (a view)."""
        return self.sides[1][0][:, : self.shape[1]]

    @property
    def hidden_fields(self) -> Array:
        """v @ W + b (a view)."""
        return self.sides[1][1][:, : self.shape[1]]
