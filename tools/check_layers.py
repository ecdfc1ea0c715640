"""Check that every #include respects the layers. Usage: check_layers.py [CHECKOUT]"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# `infem` holds the public headers, which need nothing else. `api` implements them.
LIBRARY = ("base", "device", "form", "mesh", "operators", "solvers", "model", "inference", "study", "api")
LAYERS = ("infem", *LIBRARY, "cli", "python")

# Lower layers that a layer must do without, and the single headers of those that it may use all the same.
HIDDEN = {
    "form": {"device"},
    "mesh": {"form"},
    "inference": {"form", "mesh", "operators", "solvers", "model"},
    "cli": set(LIBRARY) - {"base"},
    "python": {*LIBRARY, "cli"},
}
EXCEPTIONS = {"inference": {"model/inverse_problem.hpp"}}

# Libraries that stay behind one layer: the name, its headers, and that layer. Tests and benchmarks may use them.
CONFINED = (
    ("MFEM", re.compile(r"mfem(\.hpp$|[-/])"), "mesh"),
    ("hypre", re.compile(r"_?hypre", re.IGNORECASE), "solvers"),
)
# It is compiled by the users who include it, with their own MFEM.
MFEM_BRIDGE = PurePosixPath("src/infem/mfem.hpp")

# What a public header may include beside its own kind: a user must have only the standard library and MPI.
PUBLIC_NEEDS = re.compile(r"[a-z_]+|mpi\.h|infem/.*")

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def layer_fault(layer: str, header: str, quoted: bool) -> str | None:
    """Why a file of `layer` may not include `header`, if it may not."""
    parts = PurePosixPath(header).parts
    used = parts[0]
    if header == "infem/mfem.hpp":
        return "it needs MFEM, so only users include it"
    if ".." in parts or (quoted and used not in LAYERS):
        return 'write the project\'s headers as "layer/file.hpp" and all others in <>'
    if used not in LAYERS:
        return None
    if LAYERS.index(used) > LAYERS.index(layer):
        return f"{used} is above {layer}"
    if used in HIDDEN.get(layer, ()) and header not in EXCEPTIONS.get(layer, ()):
        return f"{layer} must know nothing of {used}"
    return None


def library_fault(layer: str, header: str) -> str | None:
    for library, pattern, home in CONFINED:
        if pattern.match(header) and layer != home:
            return f"{library} belongs in src/{home}"
    if layer == "infem" and not PUBLIC_NEEDS.fullmatch(header):
        return "a public header may need only the standard library and MPI"
    return None


def file_faults(file: PurePosixPath, text: str) -> Iterator[str]:
    layer = file.parts[1]
    if layer not in LAYERS:
        yield f"{file}: is in no layer; the layers are {', '.join(LAYERS)}"
        return
    # What a header of an exception includes reaches the layer that it is an exception for.
    users = [user for user, headers in EXCEPTIONS.items() if str(file.relative_to("src")) in headers]
    for number, line in enumerate(text.splitlines(), start=1):
        if match := INCLUDE.match(line):
            header, quoted = match[2], match[1] == '"'
            if file == MFEM_BRIDGE and header == "mfem.hpp" and not quoted:
                continue
            reasons = [library_fault(layer, header), *(layer_fault(user, header, quoted) for user in [layer, *users])]
            if reason := next(filter(None, reasons), None):
                yield f"{file}:{number}: includes {header}: {reason}"


def main(checkout: Path) -> int:
    files = sorted(path for path in (checkout / "src").rglob("*") if path.is_file() and path.name != "CMakeLists.txt")
    if not files:
        print(f"{checkout}: no sources under src", file=sys.stderr)
        return 2
    faults = [
        fault
        for path in files
        for fault in file_faults(PurePosixPath(path.relative_to(checkout)), path.read_text("utf-8", "replace"))
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]))
