"""NumPy's and SciPy's functions of single entries, by name."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from infem import _core
from infem._errors import InputError
from infem._traced import Traced, entrywise

_UNARY = (
    "negative logical_not absolute exp log sqrt sin cos tan tanh arcsin arccos arctan sinh cosh arcsinh arccosh "
    "arctanh erf log1p expm1 floor sign"
)
_BINARY = (
    "add subtract multiply divide power minimum maximum arctan2 less less_equal greater greater_equal logical_and "
    "logical_or"
)

UFUNCS: dict[str, Callable[..., Any]] = {
    name: functools.partial(entrywise, functools.partial(function, name))
    for function, names in ((_core.unary, _UNARY), (_core.binary, _BINARY))
    for name in names.split()
}


def select(condition: Any, if_true: Any, if_false: Any) -> Traced:
    return entrywise(_core.where, condition, if_true, if_false)


def _log_add_exp(a: Any, b: Any) -> Traced:
    # Both branches are the same smooth function, so the derivatives are right at a = b, where max and abs have kinks.
    return select(a > b, a + np.log1p(np.exp(b - a)), b + np.log1p(np.exp(a - b)))


def _expit(a: Any) -> Traced:
    return select(a > 0, 1 / (1 + np.exp(-a)), np.exp(a) / (1 + np.exp(a)))


def _rint(a: Any) -> Traced:
    up = np.floor(a + 0.5)
    return select(up - a >= 0.5, 2 * np.floor(up / 2), up)  # halves go to the even neighbour


def _trunc(a: Any) -> Any:
    return np.sign(a) * np.floor(abs(a))


def _xor(a: Any, b: Any) -> Any:
    return (a | b) & ~(a & b)


def _bitwise_xor(a: Any, b: Any) -> None:
    raise InputError("^ is not a power in Python; write a**b, or np.logical_xor(a, b) for conditions")


def _formula(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*map(Traced, operands))


_FORMULAS: dict[str, Callable[..., Any]] = {
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "cbrt": lambda a: np.sign(a) * abs(a) ** (1 / 3),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "exp2": lambda a: np.exp(math.log(2) * a),
    "exp10": lambda a: np.exp(math.log(10) * a),
    "log2": lambda a: np.log(a) / math.log(2),
    "log10": lambda a: np.log(a) / math.log(10),
    "logaddexp": _log_add_exp,
    "logaddexp2": lambda a, b: _log_add_exp(math.log(2) * a, math.log(2) * b) / math.log(2),
    "radians": lambda a: math.pi / 180 * a,
    "degrees": lambda a: 180 / math.pi * a,
    "ceil": lambda a: -np.floor(-a),
    "rint": _rint,
    "trunc": _trunc,
    "floor_divide": lambda a, b: np.floor(a / b),
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "fmod": lambda a, b: a - b * _trunc(a / b),
    "copysign": lambda a, b: select(b < 0, -abs(a), abs(a)),
    "heaviside": lambda a, at_zero: select(a > 0, 1, select(a < 0, 0, at_zero)),
    "clip": lambda a, lower, upper: np.minimum(np.maximum(a, lower), upper),
    "logical_xor": _xor,
    "bitwise_xor": _bitwise_xor,
    "equal": Traced.__eq__,
    "not_equal": Traced.__eq__,
    "erfc": lambda a: 1 - UFUNCS["erf"](a),
    "ndtr": lambda a: (1 + UFUNCS["erf"](a / math.sqrt(2))) / 2,
    "expit": _expit,
    "log_expit": lambda a: -_log_add_exp(0, -a),
    "logit": lambda a: np.log(a / (1 - a)),
    "xlogy": lambda a, b: select(a, a * np.log(b), 0),
    "huber": lambda delta, r: select(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2)),
    "pseudo_huber": lambda delta, r: r * r / (np.sqrt(1 + (r / delta) ** 2) + 1),
}
UFUNCS |= {name: _formula(function) for name, function in _FORMULAS.items()}

_ALIASES = {
    "fabs": "absolute",
    "float_power": "power",
    "fmin": "minimum",
    "fmax": "maximum",
    "deg2rad": "radians",
    "rad2deg": "degrees",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "invert": "logical_not",
}
UFUNCS |= {alias: UFUNCS[name] for alias, name in _ALIASES.items()}
