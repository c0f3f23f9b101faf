"""The inner loops of a float32 product A @ B, one strip of B's columns at a time.

Most units are off, so a row of the product is best found as a sum of the few rows of B that A
switches on. When A is dense, five rows share each load of B instead. Both ways add the same terms
in the same order, so they give the same bits.
"""

from typing import Any

import numpy as np

from boltzbook.arrays import Array
from boltzbook.kernels.jit import leaf, task
from boltzbook.kernels.simd import (
    NATIVE,
    bits,
    compress,
    count_ones,
    element,
    full,
    load,
    load_end,
    muladd,
    ramp,
    register,
    store,
    store_end,
    transpose_block,
)

STRIP = 64
#: So many rows of a strip fit the nearest cache, where all the rows of A can use them in turn.
TILE = 2 * STRIP
# As many lanes as leave the running sums in registers.
_DENSE_LANES = STRIP if NATIVE == 16 else 2 * NATIVE
# Above this share of non-zero entries, skipping the zeros no longer pays.
_DENSE_ABOVE = 0.4 if NATIVE == 16 else 0.6

#: For each row of A: the columns of its non-zero entries, their values, and how many there are.
Active = tuple[Array, Array, Array]
#: A start and an end along the summed axis, each a multiple of STRIP or that axis's length.
Span = tuple[int, int]


@leaf
def read(A: Array, i: int, j: int, like: Any) -> Any:
    """Up to STRIP lanes of row i from column j on, with zeros past the row's end."""
    return load(A, i, j, like) if j + STRIP <= A.shape[1] else load_end(A, i, j, like)


@leaf
def write(A: Array, i: int, j: int, x: Any) -> None:
    """Store as many of x's lanes, up to STRIP, as fit into row i from column j on."""
    if j + STRIP <= A.shape[1]:
        store(A, i, j, x)
    else:
        store_end(A, i, j, x)


@task
def workspace(rows: int, columns: int) -> Array:
    """An uninitialised float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = (-np.int64(memory.ctypes.data) & 63) // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@task
def new_active(rows: int, columns: int) -> Active:
    """Room to list the non-zero entries of a matrix of this shape."""
    shape = (rows, columns + 16)
    return np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(rows, np.int64)


@leaf
def append_active(active: Active, r: int, count: int, x: Any, j: int) -> int:
    """Extend list r, of `count` entries so far, by the STRIP entries x from column j on."""
    columns, values, _ = active
    for lane in range(0, STRIP, NATIVE):
        piece = register(x, lane)
        on = piece != 0
        store(columns, r, count, compress(ramp(full(NATIVE, np.int32(0))) + (j + lane), on))
        store(values, r, count, compress(piece, on))
        count += count_ones(bits(on))
    return count


@task
def list_active(active: Active, r: int, A: Array, i: int, span: Span) -> None:
    """List the non-zero entries of A[i, span] as row r of `active`."""
    count = 0
    for j in range(span[0], span[1], STRIP):
        count = append_active(active, r, count, read(A, i, j, full(STRIP, 0)), j)
    active[2][r] = count


@task
def density(A: Array, n: int, span: Span) -> float:
    """The share of A[:n, span] that is not zero, judged from three rows."""
    found = 0
    for i in (0, n // 2, n - 1):
        for j in range(span[0], span[1], STRIP):
            found += count_ones(bits(read(A, i, j, full(STRIP, 0)) != 0))
    return found / (3 * (span[1] - span[0]))


@leaf
def dense_rows(n: int, share_on: float, width: int) -> int:
    """How many of A's n rows go the dense way, given its density and the width of B."""
    strip_used = min((width + _DENSE_LANES - 1) // _DENSE_LANES * _DENSE_LANES / STRIP, 1)
    return n - n % 5 if share_on > _DENSE_ABOVE * strip_used else 0


@leaf
def add_active_rows(total: Any, active: Active, r: int, B: Array, m: int) -> Any:
    """The vector total + (the row listed at r) @ B[:, m : m + STRIP]."""
    columns, values, counts = active
    for k in range(counts[r]):
        total = muladd(element(values, r, k), load(B, element(columns, r, k), m, total), total)
    return total


@task
def multiply_dense(
    out: Array, j: int, A: Array, n: int, span: Span, B: Array, m: int, width: int
) -> None:
    """out[:n, j : j + STRIP] = A[:n, span] @ B[span, m : m + STRIP], for n a multiple of 5.

    Past its first `width` columns, the strip of B holds zeros.
    """
    for r in range(0, n, 5):
        for lane in range(0, STRIP, _DENSE_LANES):
            t0 = t1 = t2 = t3 = t4 = full(_DENSE_LANES, np.float32(0))
            for k in range(span[0], span[1] if lane < width else 0):
                row = load(B, k, m + lane, t0)
                t0 = muladd(element(A, r, k), row, t0)
                t1 = muladd(element(A, r + 1, k), row, t1)
                t2 = muladd(element(A, r + 2, k), row, t2)
                t3 = muladd(element(A, r + 3, k), row, t3)
                t4 = muladd(element(A, r + 4, k), row, t4)
            store(out, r, j + lane, t0)
            store(out, r + 1, j + lane, t1)
            store(out, r + 2, j + lane, t2)
            store(out, r + 3, j + lane, t3)
            store(out, r + 4, j + lane, t4)


@task
def transpose(to: Array, j: int, A: Array, top: int, rows: int, left: int, columns: int) -> None:
    """to[:columns, j : j + rows] = A[top : top + rows, left : left + columns].T."""
    whole_rows, whole_columns = rows - rows % NATIVE, columns - columns % NATIVE
    for r in range(0, whole_rows, NATIVE):
        for c in range(0, whole_columns, NATIVE):
            transpose_block(to, c, j + r, A, top + r, left + c)
    for r in range(rows):
        for c in range(whole_columns if r < whole_rows else 0, columns):
            to[np.uint64(c), np.uint64(j + r)] = element(A, top + r, left + c)


@task
def pack_strip(strip: Array, B: Array, j: int, transposed: bool, span: Span) -> None:
    """Copy STRIP columns of B[span], or of B.T, from column j on, padded with zeros."""
    if not transposed:
        for k in range(span[0], span[1]):
            store(strip, k, 0, read(B, k, j, full(STRIP, 0)))
        return
    rows = min(STRIP, B.shape[0] - j)
    if rows < STRIP:
        for k in range(B.shape[1]):
            store(strip, k, 0, full(STRIP, np.float32(0)))
    transpose(strip, np.int64(0), B, j, rows, np.int64(0), B.shape[1])


@leaf
def portion(index: int, parts: int, total: int) -> tuple[int, int]:
    """The start and end of part `index`, when range(total) is cut into nearly equal parts."""
    return index * total // parts, (index + 1) * total // parts


@leaf
def band(index: int, parts: int, total: int) -> Span:
    """As `portion`, but with the cuts between whole strips."""
    first, end = portion(index, parts, (total + STRIP - 1) // STRIP)
    return first * STRIP, min(end * STRIP, total)
