"""Numbers on their way into the library."""

import operator
import reprlib
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from infem._errors import InputError

type Floats = NDArray[np.float64]


def is_masked(given: Any) -> bool:
    return isinstance(given, np.ndarray) and hasattr(given, "mask")  # numpy.ma is slow to import


def to_floats(given: Any, name: str) -> Floats:
    """Contiguous float64, without a copy if it is so already. A masked entry becomes NaN."""
    try:
        array = np.asarray(given)
        if given is None or array.dtype.kind not in "biufO":
            raise TypeError
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        advice = "; pass its .parameter" if type(given).__name__ == "MapPoint" else ""
        raise InputError(f"{name} must be an array of real numbers, but it is {reprlib.repr(given)}{advice}") from None
    if is_masked(given):
        return np.where(given.mask, np.nan, array)
    return array if array.flags.aligned else array.copy()


def to_vector(given: Any, name: str) -> Floats:
    vector = to_floats(given, name)
    if vector.ndim != 1 or vector.size == 0:
        raise InputError(f"{name} must be one vector, but it has the shape {vector.shape}")
    return vector


def to_vector_or_empty(given: Any, name: str) -> Floats:
    """The library takes no numbers for a vector that is not given."""
    return np.zeros(0) if given is None else to_vector(given, name)


def to_points(given: Any, dimension: int) -> tuple[Floats, tuple[int, ...]]:
    """The points as rows, and the shape in which they came."""
    points = to_floats(given, "points")
    if points.shape[-1:] != (dimension,):
        raise InputError(
            f"points must have {dimension} coordinates on their last axis, but the shape is {points.shape}"
        )
    return points.reshape(-1, dimension), points.shape[:-1]


def to_count(given: SupportsIndex, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    try:
        if least <= operator.index(given) <= most:
            return operator.index(given)
    except TypeError:
        pass
    raise InputError(f"{name} must be a whole number from {least} to {most}, but it is {reprlib.repr(given)}")


def read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
