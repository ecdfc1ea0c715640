"""What a run has stored of its stages."""

import os

from infem import _core
from infem._arrays import Floats
from infem._calls import Call
from infem._definition import File


def read_stored(folder: File, stage: str) -> dict[str, Floats]:
    """Every array that a run has stored of a stage, such as ``"map"`` or ``"eigenpairs"``, by name.

    It needs no problem, and is not collective. Parameters are rows, in the order of `Problem`.

    Raises
    ------
    InputError
        If the file is missing, damaged or of a newer format.
    """
    with Call():
        return _core.read_stored(os.fsdecode(folder), str(stage))
