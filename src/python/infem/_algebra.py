"""Sums, products and small linear algebra of traced arrays, with NumPy's signatures."""

import functools
import math
import string
from collections.abc import Callable
from typing import Any

import numpy as np

from infem._errors import InputError
from infem._traced import Traced, entries_of, sum_over_last, wrap
from infem._ufuncs import select

LARGEST_INVERTED = 8


def reduce(ufunc: np.ufunc, a: Any, axis: Any = None, keepdims: bool = False) -> Traced:
    entries = entries_of(a)
    axes = list(range(entries.ndim)) if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(entries, axes, range(-len(axes), 0))
    kept = moved.shape[: moved.ndim - len(axes)]
    terms = wrap(moved.reshape(*kept, math.prod(moved.shape[len(kept) :])))
    if ufunc is np.add:
        result = sum_over_last(terms)
    elif terms.shape[-1] == 0:
        result = Traced(ufunc.reduce(np.zeros(terms.shape), axis=-1))
    else:
        result = functools.reduce(ufunc, [terms[..., i] for i in range(terms.shape[-1])]).copy()
    return wrap(np.expand_dims(entries_of(result), axes)) if keepdims else result


def mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Traced:
    total = reduce(np.add, a, axis, keepdims)
    return total / (entries_of(a).size // total.size)


def var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Traced:
    total = reduce(np.add, (a - mean(a, axis, keepdims=True)) ** 2, axis, keepdims)
    return total / (entries_of(a).size // total.size - ddof)


def average(a: Any, axis: Any = None, weights: Any = 1) -> Traced:
    a, weights = Traced(a), Traced(weights)
    if weights.ndim == 1 and axis is not None:
        a, axis = wrap(np.moveaxis(entries_of(a), axis, -1)), -1
    return reduce(np.add, a * weights, axis) / reduce(np.add, np.ones(a.shape) * weights, axis)


def _require_shared_size(a: Traced, b: Traced, axis_of_b: int) -> None:
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[axis_of_b]:
        advice = "; a scalar multiplies with *" if a.ndim == 0 or b.ndim == 0 else ""
        raise InputError(f"the shapes {a.shape} and {b.shape} do not fit this product{advice}")


def vecdot(a: Any, b: Any) -> Traced:
    a, b = Traced(a), Traced(b)
    _require_shared_size(a, b, -1)
    return sum_over_last(a * b)


def matmul(a: Any, b: Any) -> Traced:
    a, b = Traced(a), Traced(b)
    _require_shared_size(a, b, -2 if b.ndim > 1 else -1)
    if b.ndim == 1:
        return vecdot(a, b)
    columns = wrap(entries_of(b).swapaxes(-1, -2))
    return vecdot(a, columns) if a.ndim == 1 else vecdot(a[..., None, :], columns[..., None, :, :])


def tensordot(a: Any, b: Any, axes: Any = 2) -> Traced:
    left, right = entries_of(a), entries_of(b)
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    of_left, of_right = (np.atleast_1d(own).astype(int).tolist() for own in pair)
    last = range(-len(of_left), 0)
    left, right = np.moveaxis(left, of_left, last), np.moveaxis(right, of_right, last)
    kept = left.shape[: left.ndim - len(last)]
    if left.shape[len(kept) :] != right.shape[right.ndim - len(last) :]:
        raise InputError(f"the shapes {entries_of(a).shape} and {entries_of(b).shape} do not fit this product")
    spread = np.expand_dims(left, tuple(range(len(kept), len(kept) + right.ndim - len(last))))
    return sum_over_last(wrap(spread) * wrap(right), len(last))


def dot(a: Any, b: Any) -> Traced:
    a, b = Traced(a), Traced(b)
    return tensordot(a, b, (-1, -2 if b.ndim > 1 else -1) if a.ndim and b.ndim else 0)


def inner(a: Any, b: Any) -> Traced:
    a, b = Traced(a), Traced(b)
    return tensordot(a, b, (-1, -1) if a.ndim and b.ndim else 0)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Traced:
    return sum_over_last(wrap(entries_of(a).diagonal(offset, axis1, axis2)))


def einsum(subscripts: str, *operands: Any, optimize: Any = None) -> Traced:
    """Multiplies from the left, and sums over each index as soon as nothing needs it."""
    if not isinstance(subscripts, str):
        raise InputError("np.einsum of traced values needs its subscripts as text")
    arrays = [entries_of(operand) for operand in operands]
    np.einsum(subscripts, *[np.zeros(array.shape) for array in arrays], optimize=True)  # NumPy checks the call
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    hidden = [array.ndim - len(term.replace("...", "")) for term, array in zip(terms, arrays, strict=True)]
    spare = "".join(sorted(set(string.ascii_letters) - set(subscripts)))[: max(hidden)]
    terms = [term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, hidden, strict=True)]
    once = "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    output = output.replace("...", spare) if arrow else spare + once
    order = output + "".join(sorted(set("".join(terms)) - set(output)))

    product = Traced(1)
    for i, (term, array) in enumerate(zip(terms, arrays, strict=True)):
        places = np.arange(array.size).reshape(array.shape)
        places = np.einsum(f"{term}->{''.join(letter for letter in order if letter in term)}", places)
        places = np.expand_dims(places, [axis for axis, letter in enumerate(order) if letter not in term])
        done = [axis for axis, letter in enumerate(order) if letter not in output + "".join(terms[i + 1 :])]
        product = reduce(np.add, product * wrap(array.ravel()[places]), done, keepdims=True)
    return product.reshape(product.shape[: len(output)])


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    is_of_vectors = np.size(axis) == 1 if axis is not None else x.ndim == 1
    if ord in (None, "fro") or (ord == 2 and is_of_vectors):
        return np.sqrt(reduce(np.add, x * x, axis, keepdims))
    if not is_of_vectors or ord == 0:
        raise InputError(f"the norm of order {ord!r} of this traced value is not supported; leave out `ord`")
    if np.isinf(ord):
        return reduce(np.maximum if ord > 0 else np.minimum, abs(x), axis, keepdims)
    return reduce(np.add, abs(x) ** ord, axis, keepdims) ** (1 / ord)


def _square(a: Any, name: str) -> Traced:
    matrix = Traced(a)
    if matrix.ndim != 2 or not 1 <= matrix.shape[0] == matrix.shape[1] <= LARGEST_INVERTED:
        raise InputError(
            f"np.linalg.{name} needs a square traced matrix of up to {LARGEST_INVERTED} rows, not {matrix.shape}"
        )
    return matrix


def _minors(a: Traced) -> Callable[[tuple[int, ...], tuple[int, ...]], Traced]:
    """The determinants of some rows and columns. They are polynomials, so no pivot can vanish."""

    @functools.cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Traced:
        if not rows:
            return Traced(1)
        return sum_over_last(
            [(-1) ** i * a[rows[0], j] * minor(rows[1:], columns[:i] + columns[i + 1 :]) for i, j in enumerate(columns)]
        )

    return minor


def det(a: Any) -> Traced:
    matrix = _square(a, "det")
    every = tuple(range(len(matrix)))
    return _minors(matrix)(every, every)


def inv(a: Any) -> Traced:
    matrix = _square(a, "inv")
    minor, every = _minors(matrix), tuple(range(len(matrix)))
    others = [every[:i] + every[i + 1 :] for i in every]
    adjugate = [[(-1) ** (i + j) * minor(others[j], others[i]) for j in every] for i in every]
    return Traced(adjugate) / minor(every, every)


def solve(a: Any, b: Any) -> Traced:
    if not any(not isinstance(entry, float) for entry in entries_of(a).flat):
        return matmul(np.linalg.inv(np.asarray(a, float)), b)
    return matmul(inv(_square(a, "solve")), b)


def matrix_power(a: Any, n: int) -> Traced:
    return functools.reduce(matmul, [a if n > 0 else inv(a)] * abs(n)) if n else Traced(np.eye(len(a)))


def sort(a: Any, axis: int = -1) -> Traced:
    """By exchanges of neighbours, which do not depend on the values."""
    rows = list(wrap(np.moveaxis(entries_of(a), axis, 0)))
    for sweep in range(len(rows)):
        for i in range(sweep % 2, len(rows) - 1, 2):
            in_order = rows[i] <= rows[i + 1]
            rows[i : i + 2] = select(in_order, rows[i], rows[i + 1]), select(in_order, rows[i + 1], rows[i])
    return wrap(np.moveaxis(entries_of(rows), 0, axis))
