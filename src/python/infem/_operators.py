"""SciPy's view of the library's operators. SciPy is slow to import, so this module is imported when it is needed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from infem._arrays import Floats, to_floats

if TYPE_CHECKING:
    _Base = LinearOperator[np.float64]
else:
    _Base = LinearOperator


class SymmetricOperator(_Base):
    """`apply` takes vectors as rows, and returns its results one after the other."""

    def __init__(self, name: str, size: int, apply: Callable[[Floats], Floats]) -> None:
        super().__init__(np.dtype(np.float64), (size, size))  # type: ignore[call-arg]  # SciPy's stubs lack it
        self._name = name
        self._apply = apply

    def _matmat(self, columns: Any) -> Any:
        if np.iscomplexobj(columns):
            return self._matmat(columns.real) + 1j * self._matmat(columns.imag)
        rows = to_floats(columns.T, "the vector")
        return self._apply(rows).reshape(rows.shape).T

    def _matvec(self, vector: Any) -> Any:
        return self._matmat(vector.reshape(-1, 1))

    def _adjoint(self) -> "SymmetricOperator":
        return self

    _transpose = _adjoint
    _rmatvec = _matvec
    _rmatmat = _matmat

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.dot:  # SciPy's trust-region methods apply a Hessian so
            return arguments[0] @ arguments[1]
        return np.zeros(0).__array_function__(function, (np.ndarray,), arguments, options)  # as if this were not here

    def __repr__(self) -> str:
        return f"<{self._name}: a symmetric LinearOperator, {self.shape[0]} by {self.shape[1]}>"
