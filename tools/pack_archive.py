"""Pack programs built in a conda environment, with their libraries and licences, into one relocatable archive."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
MOST_BYTES = 50_000_000
FROM_CHECKOUT = ("LICENSE", "docs", "examples", "benchmarks/cube", "benchmarks/compare.py")
LAUNCHER = ("mpirun", "hydra_pmi_proxy")
# These leave no library to find: their code is inside the programs.
COMPILED_IN = ("cli11", "eigen", "nlohmann_json", "opencl-headers", "tomlplusplus", "xsimd")
GLIBC = re.compile(r"(ld-linux[\w-]*|lib(c|dl|m|mvec|pthread|resolv|rt|util))\.so\.\d+")
RUN_PATH = b"$ORIGIN/../lib"


class PackingError(Exception):
    pass


class Environment:
    """A conda environment, with its binutils."""

    def __init__(self, prefix: Path, readelf: str, strip: str) -> None:
        self.prefix, self.readelf, self.strip = prefix, readelf, strip
        records = (json.loads(path.read_text(encoding="utf-8")) for path in prefix.glob("conda-meta/*.json"))
        self.packages: dict[str, Any] = {record["name"]: record for record in records}

    def dynamic_entries(self, binary: Path, tags: str) -> list[str]:
        listing = subprocess.check_output([self.readelf, "--dynamic", binary], text=True)
        return re.findall(rf"\((?:{tags})\).*\[(.*)\]", listing)

    def libraries_of(self, programs: Iterable[Path], besides: str) -> dict[str, Path]:
        """All that the programs load but glibc, by the name that asks for it. Several names may share a file."""
        found: dict[str, Path] = {}
        pending = list(programs)
        while pending:
            binary = pending.pop()
            for name in self.dynamic_entries(binary, "NEEDED"):
                if name in found or name == besides or GLIBC.fullmatch(name):
                    continue
                found[name] = (self.prefix / "lib" / name).resolve()
                if not found[name].is_file():
                    raise PackingError(f"{binary} needs {name}, which is not in {self.prefix / 'lib'}")
                pending.append(found[name])
        return found

    def owners_of(self, files: Iterable[Path]) -> set[str]:
        wanted = {str(file.resolve().relative_to(self.prefix.resolve())) for file in files}
        return {name for name, record in self.packages.items() if wanted.intersection(record["files"])}

    def copy_binary(self, source: Path, target: Path) -> None:
        """The copy is stripped, and looks for nothing in the environment. No string changes its length."""
        subprocess.run([self.strip, "--strip-unneeded", "-o", target, source], check=True)
        image = target.read_bytes()
        for run_path in map(str.encode, self.dynamic_entries(source, "RPATH|RUNPATH")):
            if all(folder.startswith(b"$ORIGIN") for folder in run_path.split(b":")):
                continue
            if len(run_path) <= len(RUN_PATH):
                raise PackingError(f"the run path of {source} is too short to rewrite; build under a longer path")
            # The linker may have let another name share the end of this string.
            image = image.replace(run_path + b"\0", RUN_PATH + b"\0" + run_path[len(RUN_PATH) + 1 :] + b"\0", 1)
        # MPI's transports have folders for plug-ins compiled in. Nobody can make a folder under /dev/null.
        prefix = bytes(self.prefix)
        target.write_bytes(image.replace(prefix, b"/dev/null".ljust(len(prefix), b"/")))
        target.chmod(0o755)

    def licence_folder(self, name: str) -> Path:
        return Path(self.packages[name]["extracted_package_dir"]) / "info" / "licenses"

    def copy_licences(self, name: str, target: Path) -> None:
        folder = self.licence_folder(name)
        if folder.is_dir():
            shutil.copytree(folder, target)
        for file in self.packages[name]["files"]:
            if file.startswith("share/licenses/"):
                target.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.prefix / file, target)
        if not target.is_dir():
            raise PackingError(f"found no licence of {name} in {folder}; if the downloads are gone, set up afresh")


def add_binaries(environment: Environment, programs: list[Path], own_library: Path, root: Path) -> set[str]:
    """Returns the packages that they come from. `own_library` is libinfem, under the name that asks for it."""
    launcher = [environment.prefix / "bin" / name for name in LAUNCHER]
    libraries = environment.libraries_of([*programs, *launcher, own_library], besides=own_library.name)
    (root / "bin").mkdir()
    (root / "lib").mkdir()
    for program in programs + launcher:
        environment.copy_binary(program, root / "bin" / program.name)
    environment.copy_binary(own_library, root / "lib" / own_library.name)
    first_names: dict[Path, str] = {}
    for name, file in sorted(libraries.items()):
        if first_names.setdefault(file, name) == name:
            environment.copy_binary(file, root / "lib" / name)
        else:
            (root / "lib" / name).symlink_to(first_names[file])
    return environment.owners_of([*launcher, *libraries.values()])


def add_licences(environment: Environment, packages: set[str], folder: Path) -> None:
    lines = [
        "These conda-forge packages are in the archive, whole or in part. The recipe of each names its source.",
        "",
    ]
    for name in sorted(packages):
        environment.copy_licences(name, folder / name)
        lines.append("{name}={version}={build}: {license}".format_map(environment.packages[name]))
    # GCC's runtime libraries bring only the exception to their licence; the linker has its text.
    shutil.copy(environment.licence_folder("ld_impl_linux-64") / "COPYING3", folder / "GPL-3.0")
    (folder / "PACKAGES").write_text("\n".join(lines) + "\n", encoding="utf-8")


def add_from_checkout(root: Path) -> None:
    for name in FROM_CHECKOUT:
        (root / name).parent.mkdir(exist_ok=True)
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, root / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        else:
            shutil.copy(CHECKOUT / name, root / name)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member


def compress(root: Path, archive: Path, most_bytes: int) -> None:
    """Leaves no archive, not even an older one, unless it is under the limit."""
    archive.unlink(missing_ok=True)
    draft = root.with_name("draft")
    with tarfile.open(draft, "w:xz", preset=2) as tar:  # the default preset takes four times as long
        tar.add(root, root.name, filter=without_owner)
    if (size := draft.stat().st_size) >= most_bytes:
        raise PackingError(f"{archive.name} has {size} bytes and must stay under {most_bytes}")
    draft.replace(archive)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="the environment")
    parser.add_argument("--readelf", required=True)
    parser.add_argument("--strip", required=True)
    parser.add_argument("--output", type=Path, required=True, metavar="NAME.tar.xz")
    parser.add_argument("--library", type=Path, required=True, help="libinfem")
    parser.add_argument("programs", type=Path, nargs="+")
    arguments = parser.parse_args()
    environment, archive = Environment(arguments.prefix, arguments.readelf, arguments.strip), arguments.output
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        root = Path(scratch) / archive.name.removesuffix(".tar.xz")
        root.mkdir()
        packages = add_binaries(environment, arguments.programs, arguments.library, root)
        add_licences(environment, packages.union(COMPILED_IN), root / "licenses")
        add_from_checkout(root)
        compress(root, archive, MOST_BYTES)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    try:
        main()
    except PackingError as error:
        sys.exit(f"error: {error}")
