"""Python's objects as the library's values, and a problem file's as Python's."""

import dataclasses
import functools
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from infem import _core
from infem import _definition as d
from infem._arrays import is_masked, to_floats
from infem._errors import InputError
from infem._functions import NodeFunction, at_nodes, trace
from infem._traced import Traced

MAX_NESTING = 32
LONGEST_LIST = 4096  # more numbers than this travel as one array


class _FromFile:
    """Keeps its place, and its folder in case it is a path, into whichever table it is moved."""

    place: str
    folder: str


class _Text(_FromFile, str): ...


class _Integer(_FromFile, int): ...


class _Real(_FromFile, float): ...


class _List(_FromFile, list[Any]): ...


class _Named(_FromFile, dict[str, Any]): ...


_PLACED: dict[type, Any] = {str: _Text, int: _Integer, float: _Real, list: _List, dict: _Named}

_CLASS_OF_KEY: dict[type | None, dict[str, type[d.Keys]]] = {
    None: {
        **{"mesh": d.Mesh, "known": d.Known, "table": d.Table, "state": d.Space, "parameter": d.Space, "pde": d.Pde},
        **{
            "time": d.Time,
            "prior": d.Prior,
            "data": d.Data,
            "map": d.Map,
            "laplace": d.Laplace,
            "mcmc": d.Mcmc,
            "solver": d.Solver,
            "output": d.Output,
        },
    },
    d.Mesh: {"box": d.Box},
    d.Pde: {
        **dict.fromkeys(["region", "boundary", "facet"], d.Term),
        **{"point": d.PointTerm, "dirichlet": d.Dirichlet, "continuation": d.Continuation},
    },
    d.Data: {"synthetic": d.Synthetic, "noise": d.Noise},
}


def read_file(file: d.File, overrides: Sequence[str]) -> dict[str, Any]:
    """The tables of a problem file. One with a fault stays a dictionary, for the library to refuse in its own words."""
    tables = _core.load(os.fsdecode(file), list(overrides))
    names = tables["parameter"][0] if "parameter" in tables else None
    result = {}
    for key, node in tables.items():
        cls, content = _CLASS_OF_KEY[None].get(key), node[0]
        is_by_name = key in ("known", "table", "state", "parameter")
        if key == "prior" and isinstance(content, dict) and isinstance(names, dict):
            is_by_name = bool(content) and all(n in names and isinstance(content[n][0], dict) for n in content)
        if key == "experiments" and isinstance(content, dict) and isinstance(content.get("file", [None])[0], str):
            cls = d.ExperimentFile
        if key == "data" and isinstance(content, dict):
            is_by_name = not content.keys() <= {field.name for field in dataclasses.fields(d.Data)}
        if key == "predict" and isinstance(content, dict):
            result[key] = _read_predict(node)
        elif is_by_name and isinstance(content, dict):
            classes = {"synthetic": d.Synthetic} if key == "data" else {}
            result[key] = _placed({name: _read(entry, classes.get(name, cls)) for name, entry in content.items()}, node)
        else:
            result[key] = _read(node, cls)
    return result


def _read_predict(node: tuple[Any, str, str]) -> Any:
    keys = {key: _read(entry, d.Quantity if isinstance(entry[0], dict) else None) for key, entry in node[0].items()}
    quantities = {key: value for key, value in keys.items() if isinstance(node[0][key][0], dict)}
    try:
        table = d.Predict(quantities, **{key: value for key, value in keys.items() if key not in quantities})
    except TypeError:
        return _placed(keys, node)
    object.__setattr__(table, "_place", node[1])
    return table


def require_named_quantities(quantities: Any, place: str) -> None:
    """In [predict] they stand beside its keys, so anything but a table would be taken for one of those."""
    if quantities is None:
        return
    if not isinstance(quantities, Mapping) or not all(isinstance(q, d.Quantity | Mapping) for q in quantities.values()):
        raise InputError(f'{place}: each quantity needs a name, as in {{"head": Quantity("u", at=[0.5, 0.5])}}')


def _placed(value: Any, node: tuple[Any, str, str]) -> Any:
    if isinstance(value, bool):
        return value
    placed = _PLACED[type(value)](value)
    placed.place, placed.folder = node[1], os.path.abspath(node[2])
    return placed


def _read(node: tuple[Any, str, str], cls: type[d.Keys] | None) -> Any:
    content = node[0]
    if isinstance(content, list):
        return _placed([_read(entry, cls) for entry in content], node)
    if not isinstance(content, dict):
        return _placed(content, node)
    inner = _CLASS_OF_KEY.get(cls, {}) if cls else {}
    keys = {key: _read(entry, inner.get(key)) for key, entry in content.items()}
    if cls is None or "from_" in keys:
        return _placed(keys, node)
    try:
        table = cls(**{"from_" if key == "from" else key: value for key, value in keys.items()})
    except TypeError:
        return _placed(keys, node)
    object.__setattr__(table, "_place", node[1])
    return table


class Converter:
    """Appends the functions that it meets to `functions`, since the library knows them by their number there."""

    def __init__(self, functions: list[Callable[..., Any]], names: Sequence[str] | None) -> None:
        self._functions = functions
        self._names = names

    def __call__(self, given: Any, place: str, key: str, depth: int = 0) -> _core.Value:
        folder = ""
        if isinstance(given, _FromFile):
            place, folder = given.place, given.folder
        if isinstance(given, d.Known) and callable(given.function):  # there it can mean nothing else
            place, given = given._place, {**given._given(), "function": NodeFunction(given.function)}
        if isinstance(given, d.Predict):
            place, keys = given._place, given._given()
            require_named_quantities(given.quantities, place)
            quantities = keys.pop("quantities", {})
            given = {**keys, **quantities}
        if isinstance(given, d.Keys):
            place, given = given._place, {name.removesuffix("_"): value for name, value in given._given().items()}
        if depth > MAX_NESTING:
            raise InputError(f"{place}: nested deeper than the limit of {MAX_NESTING} levels")
        if isinstance(given, NodeFunction):
            self._functions.append(functools.partial(at_nodes, given.function))
            return _core.function(len(self._functions) - 1, True, place)
        if callable(given) and not isinstance(given, type):
            self._functions.append(functools.partial(trace, given, self._names))
            return _core.function(len(self._functions) - 1, False, place)

        content = _plain(given, f"{place}: {key}")
        if isinstance(content, Mapping):
            content = {
                str(name): self(entry, place, f"{key}.{name}".lstrip("."), depth + 1)
                for name, entry in content.items()
                if entry is not None
            }
        elif isinstance(content, list):
            content = [self(entry, place, f"{key}[{i}]", depth + 1) for i, entry in enumerate(content)]
        return _core.Value(content, place, folder)


def _plain(given: Any, origin: str) -> Any:
    """One of the types that the bindings take, though not yet inside a list or a table."""
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, numbers.Integral):
        if abs(int(given)) >= 2**63:
            raise InputError(f"{origin}: this whole number is beyond 64 bits")
        return int(given)
    if isinstance(given, numbers.Real):
        return float(given)
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    if isinstance(given, Mapping):
        return given
    if isinstance(given, Traced):
        raise InputError(f"{origin}: a traced value lives only inside its function; give the function itself")
    if isinstance(given, Sequence) and not isinstance(given, bytes):
        try:
            is_array = len(given) > LONGEST_LIST and np.asarray(given).dtype.kind in "iuf"
        except ValueError:
            is_array = False
        return to_floats(given, origin) if is_array else list(given)
    if not hasattr(given, "__array__") or isinstance(given, type):
        found = f"the class {given.__name__}; call it" if isinstance(given, type) else type(given).__name__
        raise InputError(f"{origin}: expected numbers, text, a list, a table or a function, but found {found}")
    array = np.asarray(given)
    is_listed = array.dtype.kind in "OU" or (array.dtype.kind in "iu" and array.size <= LONGEST_LIST) or not array.ndim
    if is_listed and not is_masked(given):
        return _plain(array.tolist(), origin)
    return to_floats(given, origin)
