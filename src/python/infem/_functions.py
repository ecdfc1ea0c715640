"""A user's functions, in the form in which the bindings call them."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infem import _core
from infem._arrays import Floats, to_floats
from infem._errors import InputError
from infem._traced import Packed, Traced, pack, unpack

MOST_COMPONENTS = 81


@dataclass(frozen=True)
class NodeFunction:
    """A field from a function that cannot be traced, such as an interpolator of SciPy's.

    Each rank calls it with its own nodes, once for each mesh that it builds, and never in a solve.

    Parameters
    ----------
    function : callable
        ``function(x, y)`` or ``function(x, y, z)`` gets arrays with the coordinates of many nodes. It returns a number
        or an array like x; for a vector field a list of these, or a matrix with a row or a column for each node.
    """

    __module__ = "infem"
    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"NodeFunction takes a function, but found {type(self.function).__name__}")


def at_nodes(function: Callable[..., Any], points: Floats) -> Floats:
    """[point] or [point][component]."""
    count = len(points)
    result = function(*points.T.copy())
    is_list = isinstance(result, list | tuple)
    if is_list and any(np.ndim(part) for part in result) and not all(np.ndim(part) for part in result):
        result = [part if np.ndim(part) else np.full(count, part) for part in result]
    values = to_floats(result, "what a NodeFunction returns")
    if count <= MOST_COMPONENTS and (values.shape == (count, count) or (is_list and values.shape == (count,))):
        # There may be as many components as nodes. More nodes tell which axis is which.
        return at_nodes(function, np.resize(points, (MOST_COMPONENTS + 1, points.shape[1])))[:count]
    if values.ndim == 0 or (is_list and values.ndim == 1 and len(values) != count):
        return np.tile(values, (count, 1))
    return np.ascontiguousarray(values.T if values.ndim == 2 and len(values) != count else values)


def trace(function: Callable[..., Any], own_names: Sequence[str] | None, dimension: int) -> Packed:
    """Calls `function` with what its arguments name. `own_names` are the problem's, the states first."""
    title = getattr(function, "__name__", None) or type(function).__name__
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise InputError(f"the arguments of {title} have no names; wrap it, as in lambda x, y: {title}(x)") from None
    by_position: list[Traced] = []
    by_name: dict[str, Traced] = {}
    for position, parameter in enumerate(parameters):
        if parameter.default is not parameter.empty or parameter.kind in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        ):
            continue
        value = _argument(parameter.name, title, own_names, dimension)
        if position == len(by_position) and parameter.kind is not parameter.KEYWORD_ONLY:
            by_position.append(value)
        else:
            by_name[parameter.name] = value
    try:
        result = function(*by_position, **by_name)
    except (TypeError, ValueError, IndexError) as error:
        _advise(error)
        raise
    if result is None:
        raise InputError(f"{title} returns nothing; add a `return`")
    return pack(result)


def _argument(name: str, title: str, own_names: Sequence[str] | None, dimension: int) -> Traced:
    try:
        return unpack(_core.named(name))
    except InputError as error:
        if not own_names or name in own_names or not str(error).startswith("unknown name"):
            raise
    names = ", ".join([*own_names, *"xyz"[:dimension], "cell_size"])
    if name in ("v", "w", "p", "q", "phi", "psi") or name.startswith("test"):
        advice = f"the test function is no argument: write test({own_names[0]})"
    else:
        advice = "give any other argument a default"
    raise InputError(
        f'{title} has the unknown argument "{name}"; arguments are bound by name to {names}, and on faces n and '
        f"face_size; {advice}"
    )


def _advise(error: Exception) -> None:
    """NumPy fails in its own words on np.array([u, 1]), which it gives no chance to trace."""
    text = str(error)
    if isinstance(error.__cause__, InputError):
        error.add_note(str(error.__cause__))
    elif isinstance(error, IndexError) and "integer" in text and "indices" in text:
        raise InputError("an index must be a whole number; for a traced one use np.where or a Table") from error
    elif any(sign in text for sign in ("dtype('O')", "loop of ufunc", "not supported for the input types")):
        error.add_note("an array from np.array cannot be traced here; build it with np.stack or infem.Traced([...])")
