"""What infem raises, and where in a script it points."""

import re
import sys


class InputError(ValueError):
    """A fault in what was given. The message says where, what was found and what to do."""

    __module__ = "infem"


class SolveError(RuntimeError):
    """A solve overflowed, stalled or met a singular operator."""

    __module__ = "infem"


class ResourceError(RuntimeError):
    """The requested device is missing, or the work does not fit in memory."""

    __module__ = "infem"


class InfemWarning(UserWarning):
    """A reason to doubt a result, such as a search that has not converged. Only the first rank gets it."""

    __module__ = "infem"


def with_arguments(advice: str) -> str:
    """The library's advice, with Python's arguments in place of the command line's options."""
    advice = advice.replace("--solves cpu", 'solves="cpu"')
    advice = re.sub(r"(?<!\S)--(resume|overwrite)\b", r"\1=True", advice).replace(
        "--no-checkpoints", "checkpoints=False"
    )
    return re.sub(r"--(device-memory|groups|checkpoint-seconds)\b", lambda option: option[1].replace("-", "_"), advice)


def caller() -> tuple[str, int]:
    """The file:line of the innermost frame outside infem, and its `stacklevel` for the function that asks."""
    frame, level = sys._getframe(1), 1
    passed = ("infem", "dataclasses", "copy", "contextlib", "functools")
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in passed:
        frame, level = frame.f_back, level + 1
    return f"{_shown_name(frame.f_code.co_filename)}:{frame.f_lineno}", level


def _shown_name(file: str) -> str:
    """A notebook's cell is compiled under the name of a temporary file, which tells its reader nothing."""
    try:
        return str(sys.modules["IPython"].get_ipython().compile.format_code_name(file)[1])
    except (KeyError, AttributeError, TypeError):  # no IPython, no shell, or no cell
        return file
