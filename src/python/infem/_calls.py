"""One call into the library: its turn, the user's functions that it may need, its messages and its errors."""

import atexit
import contextlib
import functools
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any, ClassVar

from infem import _core
from infem._errors import InfemWarning, InputError, ResourceError, caller, with_arguments
from infem._progress import Progress

# The library makes threads take turns too, but Ctrl-C can end a wait for this lock.
_turn = threading.RLock()
# Python must not exit, nor MPI end, while a daemon thread is in the library.
atexit.register(_turn.acquire)


class Call:
    """The context of a call. The bindings use its attributes while the call lasts, and keep no reference."""

    innermost: ClassVar["Call | None"] = None

    def __init__(self, functions: Iterable[Callable[..., Any]] = (), verbose: bool = False) -> None:
        self.functions = list(functions)
        self._progress = Progress() if verbose else None
        self._warnings: list[str] = []
        self._error: BaseException | None = None
        self._outer: Call | None = None

    def __enter__(self) -> "Call":
        _end_job_after_uncaught_errors()
        _turn.acquire()
        self._outer, Call.innermost = Call.innermost, self
        self._enter_library()
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            Call.innermost = self._outer
            if self._outer:
                self._outer._enter_library()
            else:
                _core.leave()
        finally:
            _turn.release()
        if self._progress:
            self._progress.erase()
        own, self._error = self._error, None
        try:
            if error := own or raised:
                self._explain(error, raised)
            if own:
                raise own from own.__cause__
        finally:
            del own, error  # a traceback holds this frame, and a cycle would keep the problem's memory
        # Only now, since a filter may turn a warning into an exception, and on this rank alone.
        for text in () if raised else self._warnings:
            warnings.warn(text, InfemWarning, stacklevel=caller()[1])

    def _enter_library(self) -> None:
        _core.enter(self, threading.current_thread() is threading.main_thread(), self._progress is not None)

    def _explain(self, error: BaseException, raised: BaseException | None) -> None:
        """The library has put the place and the key before the message of a function's error."""
        if error is not raised and isinstance(raised, InputError):
            place, found, _ = str(raised).partition(": " + _describe(error))
            if found and type(error) is InputError:
                error.args = raised.args
            elif found:
                error.add_note(f"raised by the function given at {place}")
        if type(error) in (InputError, ResourceError) and len(error.args) == 1:
            error.args = (with_arguments(str(error)),)
        for text in self._warnings:
            error.add_note(f"warning: {text}")

    def keep_error(self, error: BaseException) -> str:
        self._error = self._error or error
        return _describe(self._error)

    def warning(self, text: str) -> None:
        self._warnings.append(with_arguments(text))

    def message(self, lines: str) -> None:
        if self._progress:
            self._progress.message(lines)

    def progress(self, task: str, done: int, total: int) -> None:
        if self._progress:
            self._progress.update(task, done, total)


def _describe(error: BaseException) -> str:
    try:
        return str(error) if type(error) is InputError else f"{type(error).__name__}: {error}"
    except Exception:
        return type(error).__name__


@functools.cache
def _end_job_after_uncaught_errors() -> None:
    """The other ranks would wait for ever for one that has left."""
    earlier_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        try:
            earlier_hook(kind, error, traceback)
            for stream in sys.stdout, sys.stderr:
                with contextlib.suppress(Exception):
                    stream.flush()
        finally:
            _core.leave_after_error(130 if isinstance(error, KeyboardInterrupt) else 1)

    sys.excepthook = hook
