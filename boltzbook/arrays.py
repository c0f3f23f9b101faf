"""Checking and converting input, so that everything further down can assume it is clean."""

import math
import numbers
from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None

# What data may hold: (lowest, highest, only those two?, in words).
_DOMAINS = {
    "binary": (0, 1, True, "0 or 1"),
    "spin": (-1, 1, True, "-1 or +1"),
    "probability": (0, 1, False, "between 0 and 1"),
    "mean spin": (-1, 1, False, "between -1 and +1"),
    "standard": (-30, 30, False, "standardised (mean 0, variance about 1, within +-30)"),
}


def as_rng(rng: Seed) -> np.random.Generator:
    """A generator from a seed, or the caller's own generator, which then moves on."""
    is_seed = isinstance(rng, numbers.Integral) and int(rng) >= 0
    if not (is_seed or rng is None or isinstance(rng, np.random.Generator)):
        raise ValueError(
            f"rng must be a non-negative integer, a numpy.random.Generator or None, not {rng!r}. "
            "Try rng=0."
        )
    return np.random.default_rng(rng)


def as_count(value: Any, name: str, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def as_positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """`value` as a float, if it is finite and above (or, if allowed, at) zero."""
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        bound = "zero or more" if or_zero else "above zero"
        raise ValueError(f"{name} must be a finite number, {bound}, not {value!r}.")
    return number


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def is_sparse(X: Any) -> bool:
    """Whether X is a SciPy sparse matrix (without the cost of importing SciPy)."""
    return hasattr(X, "tocsr")


def row_blocks(X: Any, entries: int = 1 << 18) -> Iterator[slice]:
    """Slices that cut X into runs of rows of about `entries` numbers, to bound memory."""
    size = max(1, entries // max(1, math.prod(X.shape[1:])))
    return (slice(start, start + size) for start in range(0, X.shape[0], size))


def dense(X: Any, dtype: type = np.float64) -> Array:
    """Checked rows, sparse or not, as a C-ordered array. It may be X itself."""
    return np.ascontiguousarray(X.toarray() if is_sparse(X) else X, dtype=dtype)


def by_blocks(function: Callable[[Array], Array], X: Any, dtype: type = np.float32) -> Array:
    """Apply a row-wise function to checked rows, a block at a time, so that Ctrl-C can get in."""
    out = None
    for block in row_blocks(X):
        part = function(dense(X[block], dtype))
        if out is None:
            out = np.empty((X.shape[0], *part.shape[1:]), part.dtype)
        out[block] = part
    return np.asarray(out)


def spread_rows(X: Any, most: int) -> Array:
    """Up to `most` checked rows, evenly spaced, as float32: enough to take a measurement on."""
    return dense(_spread(X, most), np.float32)


def typical_row(X: Any) -> Array:
    """The mean of up to 5,000 checked rows, evenly spaced."""
    return np.asarray(_spread(X, 5000).mean(axis=0, dtype=np.float64)).ravel()


def _spread(X: Any, most: int) -> Any:
    return X if X.shape[0] <= most else X[np.linspace(0, X.shape[0] - 1, most).astype(int)]


def as_numbers(X: ArrayLike, name: str) -> Array:
    """X as an array of real numbers, in its own type and without a copy where possible."""
    if isinstance(X, np.ma.MaskedArray):
        raise ValueError(
            f"{name} is a masked array, and its mask would be ignored. "
            f"Fill the gaps with {name}.filled(value), or drop those rows."
        )
    if is_sparse(X):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    try:
        array = np.asarray(X)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        kinds = getattr(X, "dtypes", {})
        text = [column for column, kind in kinds.items() if kind.kind not in "biuf"]
        where = f" Drop or encode column {text[0]!r}." if text else ""
        raise ValueError(
            f"{name} must hold only numbers, in rows of equal length ({error}).{where}"
        ) from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}. Convert it first.")
    return array.view(np.uint8) if array.dtype == bool else array


def as_parameter(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Array:
    """A private, finite copy of a model's array: float32 if it was, otherwise float64.

    None in `shape` accepts any length.
    """
    array = as_numbers(value, name)
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity. Every entry must be finite.")
    return np.array(array, np.float32 if array.dtype == np.float32 else np.float64, order="C")


def as_rows(
    X: Any,
    name: str = "X",
    *,
    width: int | None = None,
    values: str | None = None,
    sparse: bool = False,
) -> Array:
    """X as a checked 2-D array with one sample a row. A 1-D X is one sample; images are flattened.

    `values` is "binary", "spin", "probability", "mean spin", "standard" or None (anything finite).
    The result keeps X's type and may share its memory: pass it through `dense` before arithmetic,
    and never write to it. With `sparse`, a sparse matrix is let through in CSR form.
    """
    rows = X.tocsr() if sparse and is_sparse(X) else as_numbers(X, name)
    if rows.ndim == 0 or 0 in rows.shape:
        raise ValueError(f"{name} has shape {rows.shape}. Give at least one row of numbers.")
    if rows.ndim != 2:
        rows = rows.reshape(1 if rows.ndim == 1 else rows.shape[0], -1)
    if width is not None and rows.shape[1] != width:
        if rows.shape[0] * rows.shape[1] == width:
            remedy = f"If it is one sample, pass {name}.reshape(1, -1)."
        elif rows.shape[0] == width:
            remedy = f"If the samples are columns, pass {name}.T."
        elif rows.shape[1] == width + 1:
            remedy = "If its first or last column is a label or an index, drop that column."
        else:
            remedy = "Give one sample a row, prepared as the training data were."
        raise ValueError(f"{name} has {rows.shape[1]} columns, but {width} are needed. {remedy}")
    low, high, strict, _ = _DOMAINS[values] if values else (-1e300, 1e300, False, "")
    stored: Any = rows.data if is_sparse(rows) else rows
    for block in row_blocks(stored):
        part = stored[block]
        if strict:
            faulty = ((part != low) & (part != high)).any()
        else:
            faulty = not low <= float(part.min()) <= float(part.max()) <= high
        if faulty:
            raise ValueError(_complaint(rows, name, values, getattr(X, "columns", None)))
    return rows


def _complaint(rows: Array, name: str, values: str | None, titles: Any) -> str:
    """Say what is wrong with data that failed the check of `as_rows`, and how to mend it."""
    low, high, strict, words = _DOMAINS[values] if values else (-1e300, 1e300, False, "finite")

    def column(j: int) -> str:
        return f"column {j}" if titles is None else f"column {j} ({titles[j]!r})"

    least, most = math.inf, -math.inf
    offending = np.zeros(rows.shape[1], dtype=bool)
    for block in row_blocks(rows):
        part = dense(rows[block])
        if not np.isfinite(part).all():
            i, j = np.argwhere(~np.isfinite(part))[0]
            return (
                f"{name} holds {'NaN' if np.isnan(part[i, j]) else 'infinity'} in row "
                f"{block.start + i}, {column(j)}. Fill in or drop the missing values."
            )
        least, most = min(least, part.min()), max(most, part.max())
        wrong = (part != low) & (part != high) if strict else (part < low) | (part > high)
        offending |= wrong.any(axis=0)

    if values in ("standard", None):
        remedy = f"use ({name} - {name}.mean(axis=0)) / {name}.std(axis=0)"
    elif least >= 0 and 1 < most <= 255:
        remedy = f"if these are pixels, use bb.binarize({name} / 255)"
        remedy += f" or {name} / 255" if values == "probability" else ""
        remedy += " and then bb.to_spin" if low < 0 else ""
    elif (least, most) == (-1, 1) and low == 0:
        remedy = f"convert -1/+1 with bb.to_binary({name})"
    elif least >= 0 and most <= 1:
        remedy = f"use bb.to_spin(bb.binarize({name}))" if low < 0 else f"use bb.binarize({name})"
    else:
        remedy = f"threshold it, as in np.where({name} > 0, 1, {low})"
        remedy += "" if strict else ", or give an RBM visible='gaussian'"
    message = f"{name} must be {words}, but runs from {least:g} to {most:g}. "
    culprits = np.flatnonzero(offending).tolist()
    if len(culprits) <= 2 and len(culprits) < rows.shape[1]:
        return message + (
            f"The fault is in {' and '.join(map(column, culprits))} alone. Drop a label or index "
            f"with np.delete({name}, {culprits}, axis=1); otherwise {remedy}."
        )
    return message + remedy[0].upper() + remedy[1:] + "."


def as_known(X: Any, known: ArrayLike | None, name: str) -> tuple[Array, Array]:
    """Split incomplete rows into their values and a Boolean mask of the known entries.

    Without `known`, the gaps are the NaNs of X. A single row of `known` serves all rows of X.
    What stands in a gap is replaced by 1, which every kind of unit may hold.
    """
    values = as_numbers(X, name)
    mask = ~np.isnan(values) if known is None else as_numbers(known, "known")
    if not np.isin(mask, (0, 1)).all() or mask.shape not in (values.shape, values.shape[1:]):
        raise ValueError(
            f"known must be True or False for each entry of {name} {values.shape}, or of one row."
        )
    filled = as_rows(np.where(mask, values, 1), name)
    return filled, np.broadcast_to(mask, values.shape).reshape(filled.shape).astype(bool)


def as_labels(labels: ArrayLike, n: int, classes: int | None = None, name: str = "labels") -> Array:
    """One class number 0, 1, 2, ... for each of n rows, as int64."""
    array = as_numbers(labels, name)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} has shape {array.shape}. Give one for each of the {n} rows.")
    limit = 1000 if classes is None else classes
    wrong = ~((array >= 0) & (array < limit) & (array == np.floor(array)))
    if wrong.any():
        raise ValueError(
            f"{name} must be whole numbers from 0 to {limit - 1}, but holds {array[wrong][0]:g}. "
            f"Number the classes with np.unique({name}, return_inverse=True)[1]."
        )
    return array.astype(np.int64).ravel()


def like_input(result: Array, X: Any) -> Any:
    """Drop the row axis of a result if X was a single 1-D sample."""
    if np.ndim(X) != 1:
        return result
    return result[0].item() if result.ndim == 1 else result[0]


def binarize(
    X: ArrayLike, method: Literal["threshold", "sample"] = "threshold", rng: Seed = None
) -> Array:
    """Turn intensities in [0, 1] into 0s and 1s (float32, in the shape of X).

    "threshold" switches on what is above one half; "sample" switches each entry on with
    probability equal to its intensity.
    """
    check_choice(method, "method", ("threshold", "sample"))
    rows, rng = as_rows(X, values="probability"), as_rng(rng)
    bits = np.empty(rows.shape, np.float32)
    for block in row_blocks(rows):
        part = rows[block]
        bits[block] = part > (0.5 if method == "threshold" else rng.random(part.shape))
    return bits.reshape(np.shape(X))


def to_spin(X: ArrayLike) -> Array:
    """Map 0/1 to -1/+1 (float64, in the shape of X)."""
    return (2 * dense(as_rows(X, values="binary")) - 1).reshape(np.shape(X))


def to_binary(S: ArrayLike) -> Array:
    """Map -1/+1 to 0/1 (float64, in the shape of S)."""
    return ((dense(as_rows(S, "S", values="spin")) + 1) / 2).reshape(np.shape(S))
