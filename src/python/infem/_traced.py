"""The values that a user's function computes with: NumPy's arrays, with the library's scalars as entries."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from infem import _core
from infem._arrays import is_masked
from infem._errors import InputError

type Entries = NDArray[np.object_]  # each a _core.Scalar or a float
type Packed = tuple[Sequence[int], list[Any]]  # a shape and flat entries, as the bindings have them

NEEDS_WHERE = (
    "a traced value is neither true nor false until the problem is solved, so `if`, `while`, `and`, `or`, `not`, "
    "`a < x < b`, max() and min() cannot use it; write np.where(condition, a, b), join conditions with &, | and ~, "
    "and use np.maximum and np.minimum"
)
NEEDS_NUMPY = (
    "a traced value is no number until the problem is solved, so float(), the math module and arrays of floats cannot "
    "take it; use NumPy's functions, as in np.exp(m), and build arrays with np.stack or np.zeros_like(u, shape=...); "
    "in place of an interpolator, use an infem.Table or an infem.NodeFunction"
)


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[[Traced, Any], Traced]:
    def operate(self: Traced, other: Any) -> Traced:
        return _numpy.call_ufunc(ufunc, *((other, self) if reflected else (self, other)))

    return operate


def _in_place(ufunc: np.ufunc) -> Callable[[Traced, Any], Traced]:
    def operate(self: Traced, other: Any) -> Traced:
        result = _numpy.call_ufunc(ufunc, self, other)
        if self.ndim == 0:  # scalars never change, like NumPy's
            return result
        self[...] = result
        return self

    return operate


def _method(function: Any) -> Callable[..., Traced]:
    def method(self: Traced, *arguments: Any, **options: Any) -> Traced:
        result: Traced = function(self, *arguments, **options)
        return result

    return method


class Traced:
    """An array whose numbers are known only when the problem is solved.

    A function's arguments are of this type. It records what is done with it, and behaves like a NumPy array: `*` is
    entry by entry, `@` is the matrix product, and NumPy's functions take it. Python's `if` cannot: use `np.where`.

    Parameters
    ----------
    value : array_like
        Numbers, traced values, or nested lists or an array of both.
    """

    __module__ = "infem"
    __slots__ = ("_entries",)
    __hash__ = None  # type: ignore[assignment]
    _entries: Entries

    def __init__(self, value: Any) -> None:
        self._entries = entries_of(value).copy()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._entries.shape

    @property
    def ndim(self) -> int:
        return self._entries.ndim

    @property
    def size(self) -> int:
        return self._entries.size

    @property
    def dtype(self) -> np.dtype[np.object_]:
        return self._entries.dtype

    @property
    def T(self) -> Traced:
        return wrap(self._entries.T)

    def reshape(self, *shape: Any, **options: Any) -> Traced:
        return wrap(self._entries.reshape(*shape, **options))

    def transpose(self, *axes: Any) -> Traced:
        return wrap(self._entries.transpose(*axes))

    def copy(self) -> Traced:
        return Traced(self)

    def flatten(self) -> Traced:
        return wrap(self._entries.flatten())

    def astype(self, dtype: Any) -> Traced:
        """Entries are real already, and conditions are 0 or 1."""
        if np.dtype(dtype).kind not in "fO":
            raise InputError(f"a traced value cannot become {np.dtype(dtype)}; use np.floor or a comparison")
        return self.copy()

    sum, prod, mean, var, std = map(_method, (np.sum, np.prod, np.mean, np.var, np.std))
    min, max, any, all, cumsum, cumprod = map(_method, (np.min, np.max, np.any, np.all, np.cumsum, np.cumprod))
    dot, trace, diagonal, clip, round = map(_method, (np.dot, np.trace, np.diagonal, np.clip, np.round))
    ravel, squeeze, swapaxes, repeat, take = map(_method, (np.ravel, np.squeeze, np.swapaxes, np.repeat, np.take))

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        # On np.array([u, m]), NumPy's functions call the entries' methods of the same name.
        if name in _numpy.UFUNCS and hasattr(np, name):
            return lambda *others: _numpy.call_ufunc(getattr(np, name), self, *others)
        raise AttributeError(f"a traced value has no attribute {name!r}")

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("this traced value is a scalar, so it has no entries to count or to go through")
        return len(self._entries)

    def __iter__(self) -> Iterator[Traced]:
        return (wrap(self._entries[index]) for index in range(len(self)))

    def __getitem__(self, index: Any) -> Traced:
        return wrap(self._entries[self._checked(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.ndim == 0:
            raise InputError("a traced scalar has no entries to set; start from np.zeros_like(u, shape=...)")
        self._entries[self._checked(index)] = entries_of(value)[()]

    def _checked(self, index: Any) -> Any:
        for part in index if isinstance(index, tuple) else (index,):
            if isinstance(part, Traced):
                raise InputError(
                    "a traced value cannot be an index or a mask; use np.where(condition, a, b) or a Table"
                )
            if self.ndim == 0 and isinstance(part, int | slice | np.integer):
                raise InputError(
                    "this traced value is a scalar, so it takes no index; the coordinates are the separate arguments "
                    "x, y and z, and a field is a vector only if its Space has components"
                )
        return index

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is not None and np.dtype(dtype).kind != "O":
            return np.array([float(wrap(entry)) for entry in self._entries.flat], dtype).reshape(self.shape)
        return np.fromiter(map(wrap, self._entries.flat), object, self.size).reshape(self.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _numpy.apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Any:
        return _numpy.apply_function(function, arguments, options)

    def _number(self, advice: str) -> float:
        entry = self._entries.item() if self.size == 1 else None
        if entry is None or isinstance(entry, _core.Scalar):
            raise InputError(advice)
        return float(entry)

    def __bool__(self) -> bool:
        return bool(self._number(NEEDS_WHERE))

    def __float__(self) -> float:
        return self._number(NEEDS_NUMPY)

    def __int__(self) -> int:
        return int(float(self))

    def __eq__(self, other: object) -> NoReturn:
        raise InputError("== and != are not traced, since round-off would decide them; write abs(a - b) < 1e-9")

    def __ne__(self, other: object) -> NoReturn:
        self.__eq__(other)

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape}>" if self.ndim else "<traced scalar>"

    def __deepcopy__(self, memo: object) -> Traced:
        return self.copy()

    __copy__ = copy
    __neg__, __pos__, __abs__, __invert__ = map(_method, (np.negative, np.positive, np.absolute, np.logical_not))
    __round__ = _method(np.round)
    __add__, __radd__, __iadd__ = _operator(np.add), _operator(np.add, True), _in_place(np.add)
    __sub__, __rsub__, __isub__ = _operator(np.subtract), _operator(np.subtract, True), _in_place(np.subtract)
    __mul__, __rmul__, __imul__ = _operator(np.multiply), _operator(np.multiply, True), _in_place(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operator(np.divide), _operator(np.divide, True), _in_place(np.divide)
    __pow__, __rpow__, __ipow__ = _operator(np.power), _operator(np.power, True), _in_place(np.power)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __matmul__, __rmatmul__ = _operator(np.matmul), _operator(np.matmul, True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, (np.less, np.less_equal, np.greater, np.greater_equal))
    __and__ = __rand__ = _operator(np.bitwise_and)
    __or__ = __ror__ = _operator(np.bitwise_or)
    __xor__ = __rxor__ = _operator(np.bitwise_xor)


def wrap(entries: Any) -> Traced:
    """Around an array of entries, which it shares, or around one entry."""
    traced = Traced.__new__(Traced)
    traced._entries = entries if isinstance(entries, np.ndarray) else np.array(entries, object)
    return traced


def entries_of(value: Any) -> Entries:
    if isinstance(value, Traced):
        return value._entries
    if isinstance(value, float | int):
        return np.array(float(value), object)
    if isinstance(value, list | tuple) and value:
        parts = [entries_of(part) for part in value]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise InputError(f"the entries of a list need one shape, but they have {' and '.join(map(str, shapes))}")
        return np.stack(parts)
    if is_masked(value) and value.mask.any():
        raise InputError("an array with masked entries cannot be traced; use its .filled(value) or .compressed()")
    array = np.asarray(value)
    if array.dtype.kind in "biuf":
        return array.astype(float).astype(object)
    if array.dtype.kind == "O" and array.size == 0:
        return array
    if array.dtype.kind == "O" and (array.ndim or isinstance(value, np.ndarray)):
        return entries_of(array.tolist())
    if array.dtype.kind == "O" and hasattr(value, "__float__"):
        return entries_of(float(value))
    advice = "; call it with its arguments" if callable(value) else ""
    raise InputError(f"expected real numbers or traced values, but found {type(value).__name__}{advice}")


def is_traced(value: Any) -> bool:
    """Whether it is or holds a traced value."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_traced, value.flat))
    return isinstance(value, Traced) or (isinstance(value, list | tuple) and any(map(is_traced, value)))


def pack(value: Any) -> Packed:
    entries = entries_of(value)
    return entries.shape, entries.ravel().tolist()


def unpack(packed: Packed) -> Traced:
    shape, entries = packed
    return wrap(np.fromiter(entries, object, len(entries)).reshape(shape))


def entrywise(function: Callable[..., list[Any]], *operands: Any) -> Traced:
    """A function of the bindings, which takes flat lists of one length, on broadcast operands."""
    arrays: Sequence[Entries] = [entries_of(operand) for operand in operands]
    if any(array.shape != arrays[0].shape for array in arrays):
        try:
            arrays = np.broadcast_arrays(*arrays)
        except ValueError:
            raise InputError(f"the shapes {' and '.join(str(a.shape) for a in arrays)} do not fit together") from None
    return unpack((arrays[0].shape, function(*[array.ravel().tolist() for array in arrays])))


def sum_over_last(a: Any, axes: int = 1) -> Traced:
    """Each sum is one node of the graph, however many terms it has."""
    shape, terms = pack(a)
    kept = shape[: len(shape) - axes]
    return unpack((kept, _core.sums(terms, math.prod(kept))))


from infem import _numpy  # noqa: E402  # it builds on all of the above
