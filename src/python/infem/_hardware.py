"""Where to run, and which rank speaks."""

import builtins
import os
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from infem import _core
from infem._arrays import to_count
from infem._calls import Call
from infem._errors import InputError
from infem._results import HardwareReport

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class HardwareOptions(TypedDict, total=False):
    device: str | None
    solves: str | None
    threads: int | None
    device_memory: str | float | None
    reserve_memory: bool
    chunk_cells: int | None
    groups: int
    communicator: "Intracomm | None"


def to_request(options: HardwareOptions) -> _core.Hardware:
    if unknown := options.keys() - HardwareOptions.__annotations__.keys():
        known = ", ".join(HardwareOptions.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; those for the hardware are {known}")
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    communicator = given.get("communicator")
    if communicator is not None and not (
        hasattr(communicator, "Is_inter") and communicator and not communicator.Is_inter()
    ):
        raise InputError(f"communicator must be an intracommunicator of mpi4py with this rank, not {communicator!r}")
    return _core.Hardware(
        {
            **{key: str(given.get(key, "")) for key in ("device", "solves", "device_memory")},
            "threads": to_count(given["threads"], "threads", least=1) if "threads" in given else None,
            "reserve_memory": bool(given.get("reserve_memory")),
            "chunk_cells": to_count(given.get("chunk_cells", 0), "chunk_cells"),
            "groups": to_count(given.get("groups", 1), "groups", least=1),
            "communicator": None if communicator is None else communicator.py2f(),
        }
    )


def hardware(**options: Unpack[HardwareOptions]) -> HardwareReport:
    """Report where kernels and solves would run, and with what memory. Collective.

    It opens the devices as a `Problem` with the same arguments would, and changes nothing for later calls.

    Parameters
    ----------
    device : {"cpu", "gpu", "auto", "cuda", "opencl"}, optional
        By default INFEM_DEVICE as it is at the time of the call, else the CPU.
    solves : str, optional
        The device for the linear solves alone. By default INFEM_SOLVES, else `device`.
    threads : int, optional
        Of each rank. By default its share of the cores.
    device_memory : str or float, optional
        A rank's budget, such as 0.5, "50%" or "4GiB". By default all that is free.
    reserve_memory : bool, optional
        Take the budget at once.
    chunk_cells : int, optional
        How many cells a kernel takes at a time. By default what fits.
    groups : int, optional
        Of ranks, which share the experiments, samples and chains.
    communicator : mpi4py.MPI.Intracomm, optional
        The ranks that share the work. By default all of the job.

    Raises
    ------
    ResourceError
        If a device is missing.
    """
    request = to_request(options)
    with Call():
        return HardwareReport(**_core.hardware(request))


def is_first_rank() -> bool:
    """Of the whole job. It is not collective, and does not start MPI."""
    rank = _core.world_rank()
    if rank is not None:
        return rank == 0
    names = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID")
    return next((os.environ[name] for name in names if name in os.environ), "0") == "0"


def print(*values: object, **options: Any) -> None:
    """Python's `print`, on the first rank alone, so that a script says things once under mpirun."""
    if is_first_rank():
        builtins.print(*values, **{"flush": True, **options})
