"""A whole layer's response to the layer beside it: f(X @ W + bias), in float32.

Moving W from one core's cache to another's costs more than multiplying by it. So here and in
`updates` a thread keeps to its own rows of W, whether they are outputs (W transposed) or inputs.
In the second case the sum is made in two halves, with one thread or many, to give the same bits.
"""

from typing import Any

import numpy as np

from boltzbook.arrays import Array
from boltzbook.kernels.jit import kernel, leaf, task
from boltzbook.kernels.products import (
    STRIP,
    TILE,
    add_active_rows,
    band,
    dense_rows,
    density,
    list_active,
    multiply_dense,
    new_active,
    pack_strip,
    portion,
    read,
    workspace,
    write,
)
from boltzbook.kernels.simd import full, load, store
from boltzbook.kernels.threads import SIZE, share, team
from boltzbook.kernels.units import LINEAR, respond

# This many rows of X are taken at a time, and stay in the cache beside a strip of W.
_ROWS = 200
# For fewer rows than this, reading W where it lies beats copying each strip first.
_WORTH_PACKING = 24
# Below this many weights, counting a strip more for the inputs' own traffic, halving does not pay.
_WORTH_HALVING = 50_000
# Going tile by tile pays above this density.
_WORTH_TILING = 0.2


#: Where a layer's fields go: (bias, function, key, the number of the first row, the output).
Sink = tuple[Array, int, int, int, Array]


@leaf
def _finish(sink: Sink, r: int, j: int, total: Any) -> None:
    bias, function, key, top, out = sink
    write(out, top + r, j, respond(total + read(bias, 0, j, total), function, key, 0, top + r, j))


@task
def _multiply(
    index: int, bands: int, X: Array, W: Array, transposed: bool, halves: Array, sink: Sink
) -> None:
    """Find some columns of the output or, if `halves` has room, of one half of the sum."""
    n, width, half = len(X), sink[4].shape[1], index // bands
    span, nothing = band(half, max(len(halves), 1), X.shape[1]), full(STRIP, np.float32(0))
    first, end = band(index % bands, bands, width)
    share_on, length = density(X, n, span), span[1] - span[0]
    dense, tile = dense_rows(n, share_on, width), TILE if share_on > _WORTH_TILING else length
    tiles = (length + tile - 1) // tile
    active, strip = new_active(tiles * n, tile), workspace(X.shape[1], STRIP)
    sums = workspace(n, (end - first + STRIP - 1) // STRIP * STRIP + 16)
    for r in range(dense, n):
        for t, k in enumerate(range(span[0], span[1], tile)):
            list_active(active, t * n + r, X, r, (k, min(k + tile, span[1])))
    for j in range(first, end, STRIP):
        B, m = W, j
        if transposed or n >= _WORTH_PACKING or j + STRIP > width:
            pack_strip(strip, W, j, transposed, span)
            B, m = strip, 0
        multiply_dense(sums, j - first, X, dense, span, B, m, width - j)
        for t in range(tiles):
            for r in range(dense, n):
                total = load(sums, r, j - first, nothing) if t else nothing
                store(sums, r, j - first, add_active_rows(total, active, t * n + r, B, m))
    # Memory that another core has touched is written in order, so that it is fetched ahead.
    for r in range(n):
        for j in range(first, end, STRIP):
            total = load(sums, r, j - first, nothing)
            if len(halves):
                store(halves[half], r, j, total)
            else:
                _finish(sink, r, j, total)


@task
def _add_halves(index: int, parts: int, halves: Array, sink: Sink) -> None:
    lower, upper, like = halves[0], halves[1], full(STRIP, 0)
    start, stop = portion(index, parts, len(lower))
    for r in range(start, stop):
        for j in range(0, lower.shape[1], STRIP):
            _finish(sink, r, j, load(lower, r, j, like) + load(upper, r, j, like))


@kernel
def _layer(
    board: Array,
    X: Array,
    W: Array,
    transposed: bool,
    bias: Array,
    function: int,
    key: int,
    out: Array,
) -> None:
    if X.shape[1] != W.shape[int(transposed)] or len(bias) != W.shape[1 - int(transposed)]:
        raise ValueError("The inputs, weights and biases of a layer do not fit one another.")
    halve = not transposed and len(W) > STRIP and len(W) * (len(bias) + STRIP) > _WORTH_HALVING
    strips = (len(bias) + STRIP - 1) // STRIP
    bands = min(max(board[SIZE] // (1 + halve), 1), strips)
    for top in range(0, len(X), _ROWS):
        rows, sink = X[top : top + _ROWS], (bias.reshape(1, -1), function, key, top, out)
        shape = (2 * halve, len(rows), strips * STRIP)
        halves = workspace(shape[0] * shape[1], shape[2]).reshape(shape)
        share(board, _multiply, (1 + halve) * bands, (bands, rows, W, transposed, halves, sink))
        if halve:
            parts = board[SIZE] if len(rows) >= _WORTH_PACKING else 1
            share(board, _add_halves, parts, (parts, halves, sink))


def layer(X: Array, W: Array, bias: Array, function: int = LINEAR, key: int = 0) -> Array:
    """function(X @ W + bias) for X (n, d), W (d, m) and bias (m,). W may be a transposed view.

    `function` is one of those in `units`; the random ones take their draws from `key`.
    """
    transposed = not W.flags.c_contiguous
    W = np.ascontiguousarray(W.T if transposed else W, np.float32)
    X, bias = np.ascontiguousarray(X, np.float32), np.ascontiguousarray(bias, np.float32)
    out = np.empty((len(X), len(bias)), np.float32)
    _layer(team(len(X) * W.size), X, W, transposed, bias, function, key, out)
    return out
