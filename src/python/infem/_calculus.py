"""The functions of the expression language that NumPy lacks, or has with another meaning.

Those that take no derivative also work on plain arrays, so that one helper function serves a residual and a plot.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from infem import _core
from infem._errors import InputError
from infem._traced import Traced, entrywise, is_traced, pack, unpack


def test(state: Traced) -> Traced:
    """The test function of a state, or of one of its components. A residual is linear in it."""
    return unpack(_core.of_whole("test", pack(state)))


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it from any module that imports it


def grad(a: Any) -> Traced:
    """The gradient of a scalar or a vector: ``grad(u)[i, j]`` is du_i/dx_j."""
    return unpack(_core.of_whole("grad", pack(a)))


def div(a: Any) -> Traced:
    """The divergence of a vector, or of each row of a matrix."""
    return unpack(_core.of_whole("div", pack(a)))


def curl(a: Any) -> Traced:
    """In 3D a vector; in 2D a scalar for a vector, and ``[da/dy, -da/dx]`` for a scalar."""
    return unpack(_core.of_whole("curl", pack(a)))


def jump(a: Any) -> Traced:
    """In a term of `Pde.facet`: the value on side a less that on side b, entry by entry. `n` points from a to b."""
    return entrywise(functools.partial(_core.unary, "jump"), a)


def avg(a: Any) -> Traced:
    """In a term of `Pde.facet`: the mean of the two sides, entry by entry."""
    return entrywise(functools.partial(_core.unary, "avg"), a)


def dt(a: Any) -> Traced:
    """In a residual of a problem with a `Time`: the derivative in time, entry by entry. It may be taken twice."""
    return entrywise(functools.partial(_core.unary, "dt"), a)


def identity() -> Traced:
    """The identity matrix of the mesh's dimension."""
    return unpack(_core.identity())


def _array(a: Any) -> Any:
    return Traced(a) if is_traced(a) else np.asarray(a)


def _matrix(a: Any, name: str, square: bool = True) -> Any:
    matrix = _array(a)
    if matrix.ndim != 2 or (square and matrix.shape[0] != matrix.shape[1]):
        raise InputError(f"{name} needs a {'square ' * square}matrix, but found the shape {matrix.shape}")
    return matrix


def inner(a: Any, b: Any) -> Any:
    """The sum of the products of all entries of two values of one shape. For matrices, `np.inner` is another thing."""
    a, b = _array(a), _array(b)
    if a.shape != b.shape:
        advice = "; a matrix times a vector is A @ v" if {a.ndim, b.ndim} == {1, 2} else ""
        raise InputError(f"inner needs two operands of one shape, but found {a.shape} and {b.shape}{advice}")
    return np.sum(a * b)


def dot(a: Any, b: Any) -> Any:
    """Contracts the last index of `a` with the first of `b`."""
    a, b = _array(a), _array(b)
    return np.tensordot(a, b, 1) if a.ndim and b.ndim else a * b


def transpose(a: Any) -> Any:
    """The transpose of a matrix."""
    return _matrix(a, "transpose", square=False).T


def sym(a: Any) -> Any:
    """The symmetric part of a square matrix."""
    matrix = _matrix(a, "sym")
    return (matrix + matrix.T) / 2


def tr(a: Any) -> Any:
    """The trace of a square matrix."""
    return np.trace(_matrix(a, "tr"))


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where`: a select, entry by entry. A NaN in the branch not taken does no harm, in derivatives either."""
    return np.where(_array(condition), _array(if_true), _array(if_false))


def solve(equation: Callable[[Traced], Any], guess: Any, lower: Any = None, upper: Any = None) -> Any:
    """The root of an equation at each point, by Newton's method. Its derivatives are those of the exact root.

    Parameters
    ----------
    equation : callable
        Takes the unknown and returns what is to be zero, in the same shape. It is traced once, and may use other
        traced values.
    guess : array_like or Traced
        Where the search starts. The unknown has its shape: a scalar, or a vector or a matrix of up to 12 entries.
    lower, upper : float or Traced, optional
        Both or neither, for a scalar. If the equation has unlike signs at them, the root is always found.

    Returns
    -------
    Traced, or numbers if nothing in it is traced
        NaN where there is no root to be found, which fails the solve of the PDE.
    """
    if (lower is None) != (upper is None):
        raise InputError("solve takes both `lower` and `upper`, or neither")
    shape, bounds = ((2,), []) if lower is None else pack([lower, upper])
    if shape != (2,):
        raise InputError("`lower` and `upper` of solve must be scalars")
    shape, root = _core.solve(lambda unknown: pack(equation(unpack(unknown))), pack(guess), bounds)
    return np.reshape(root, shape)[()] if all(isinstance(x, float) for x in root) else unpack((shape, root))
