"""Which of NumPy's functions take traced values, and how."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from infem import _algebra
from infem._errors import InputError
from infem._traced import Traced, entries_of, is_traced, wrap
from infem._ufuncs import UFUNCS as UFUNCS
from infem._ufuncs import select

_PRODUCTS: dict[str, Callable[..., Traced]] = {
    "matmul": _algebra.matmul,
    "vecdot": _algebra.vecdot,
    "matvec": lambda a, b: _algebra.vecdot(a, Traced(b)[..., None, :]),
    "vecmat": lambda a, b: _algebra.matmul(Traced(a)[..., None, :], b)[..., 0, :],
}


def _refuse(name: str) -> NoReturn:
    if name == "interp":
        raise InputError("np.interp has kinks, and cannot be traced; infem.Table(x, y) is a smooth curve that can")
    raise InputError(
        f"{name} cannot be traced; write it with other functions, tabulate it as an infem.Table, or, if it depends on "
        "the coordinates alone, give it as an infem.NodeFunction"
    )


def call_ufunc(ufunc: np.ufunc, *inputs: Any) -> Traced:
    function = UFUNCS.get(ufunc.__name__) or _PRODUCTS.get(ufunc.__name__) or _refuse(ufunc.__name__)
    result: Traced = function(*inputs)
    return result


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    (out,) = options.pop("out", (None,))[:1]
    options.pop("dtype", None)
    if method == "reduce" and options.keys() <= {"axis", "keepdims"}:
        result = _algebra.reduce(ufunc, inputs[0], **{"axis": 0, **options})
    elif options:
        raise InputError(f"{ufunc.__name__} of traced values takes no {', '.join(options)}; to choose, use np.where")
    elif method == "outer":
        left, right = map(Traced, inputs)
        result = call_ufunc(ufunc, left.reshape(left.shape + (1,) * right.ndim), right)
    elif method == "__call__":
        result = call_ufunc(ufunc, *inputs)
    else:
        _refuse(f"{ufunc.__name__}.{method}")
    if out is None:
        return result
    if out.dtype != object:
        raise InputError("an array of floats cannot hold traced values; write a = a + b in place of a += b")
    out[...] = result
    return out


def _reduction(ufunc: np.ufunc) -> Callable[..., Traced]:
    return lambda a, axis=None, dtype=None, *, keepdims=False: _algebra.reduce(ufunc, a, axis, keepdims)


def _filled(value: float) -> Callable[..., Traced]:
    return lambda a, dtype=None, *, shape=None: _full_like(a, value, shape=shape)


def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Traced:
    return wrap(np.full(entries_of(a).shape if shape is None else shape, entries_of(fill_value), object))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for bound, limit in (a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum):
        if bound is not None and not (isinstance(bound, float) and np.isinf(bound)):
            a = call_ufunc(limit, a, bound)
    return a


def _first_that_holds(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = select(condition, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    values = [piece(x) if callable(piece) else piece for piece in funclist]
    default = values.pop() if len(values) > len(condlist) else np.zeros(x.shape)
    return _first_that_holds(condlist[::-1], values[::-1], default)


def _sinc(x: Any) -> Traced:
    t = np.pi * x
    return select(abs(t) < 0.03, 1 - t**2 / 6 + t**4 / 120 - t**6 / 5040 + t**8 / 362880, np.sin(t) / t)


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.where: select,
    np.select: _first_that_holds,
    np.piecewise: _piecewise,
    np.clip: _clip,
    np.sinc: _sinc,
    np.real: Traced,
    np.isclose: lambda a, b, rtol=1e-5, atol=1e-8: abs(a - b) <= atol + rtol * abs(b),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: np.size(entries_of(a), axis),
    np.zeros_like: _filled(0),
    np.empty_like: _filled(0),
    np.ones_like: _filled(1),
    np.full_like: _full_like,
    np.sum: _reduction(np.add),
    np.prod: _reduction(np.multiply),
    np.any: _reduction(np.logical_or),
    np.all: _reduction(np.logical_and),
    **dict.fromkeys([np.min, np.amin], _reduction(np.minimum)),
    **dict.fromkeys([np.max, np.amax], _reduction(np.maximum)),
    **dict.fromkeys([np.round, np.around], lambda a, decimals=0: np.rint(a * 10.0**decimals) / 10.0**decimals),
    np.mean: _algebra.mean,
    np.average: _algebra.average,
    np.var: _algebra.var,
    np.std: lambda *arguments, **options: np.sqrt(_algebra.var(*arguments, **options)),
    np.sort: _algebra.sort,
    np.dot: _algebra.dot,
    np.inner: _algebra.inner,
    np.vdot: lambda a, b: _algebra.vecdot(Traced(a).flatten(), Traced(b).flatten()),
    np.tensordot: _algebra.tensordot,
    np.einsum: _algebra.einsum,
    np.trace: _algebra.trace,
    np.linalg.norm: _algebra.norm,
    np.linalg.det: _algebra.det,
    np.linalg.inv: _algebra.inv,
    np.linalg.solve: _algebra.solve,
    np.linalg.matrix_power: _algebra.matrix_power,
}

# These only move entries, so that results share them where NumPy's would.
_MOVING = {
    "reshape", "ravel", "transpose", "matrix_transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims",
    "broadcast_to", "diagonal", "flip", "fliplr", "flipud", "rot90",
}  # fmt: skip
# NumPy's own code for these needs no more than arithmetic, so it runs on arrays of traced scalars.
_ON_SCALARS = {
    "stack", "vstack", "hstack", "dstack", "column_stack", "concatenate", "block", "append", "insert", "delete",
    "split", "array_split", "hsplit", "vsplit", "unstack", "tile", "repeat", "roll", "take", "copy", "atleast_1d",
    "atleast_2d", "broadcast_arrays", "meshgrid", "diag", "diagflat", "tril", "triu", "pad", "outer", "cross", "kron",
    "cumsum", "cumprod", "diff", "trapezoid", "convolve", "polyval", "polyval2d", "vander", "multi_dot",
}  # fmt: skip


def _as_scalars(argument: Any) -> Any:
    if isinstance(argument, list | tuple) and is_traced(argument):
        return type(argument)(map(_as_scalars, argument))
    if isinstance(argument, np.ndarray) and argument.dtype.kind == "f":
        return argument.astype(object)  # so that a result that takes its type can hold traced values
    return np.asarray(argument) if isinstance(argument, Traced) else argument


def apply_function(function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    name = function.__name__
    if own := _FUNCTIONS.get(function):
        try:
            inspect.signature(own).bind(*arguments, **options)
        except TypeError as error:
            raise InputError(f"np.{name} of traced values: {error}") from None
        return own(*arguments, **options)
    if name in _MOVING and arguments:
        return wrap(function(entries_of(arguments[0]), *arguments[1:], **options))
    if name not in _ON_SCALARS:
        _refuse(name)
    result = function(*map(_as_scalars, arguments), **{key: _as_scalars(value) for key, value in options.items()})
    return type(result)(map(Traced, result)) if isinstance(result, list | tuple) else Traced(result)
