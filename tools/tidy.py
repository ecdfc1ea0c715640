"""Run clang-tidy on sources, as they are compiled: a folder that the build joins into one file is parsed once."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# These checks overlook included files, so a source with something for them to judge is also parsed alone.
MAIN_FILE_CHECKS = "-*,misc-unused-alias-decls,misc-unused-using-decls"
USING_OR_ALIAS = re.compile(r"^\s*(using\s+[\w:]+(,\s*[\w:]+)*;|namespace\s+\w+\s*=)", re.MULTILINE)


@dataclass
class Unit:
    """What one run of the compiler reads."""

    file: Path
    sources: list[Path]
    flags: list[str]


def read_unit(file: Path, command: str) -> Unit:
    compiler, *words = shlex.split(command)
    # The compiler knows folders that its command leaves out: that of omp.h, and its environment's.
    own_headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
    flags = [*words[: words.index("-o")], f"-idirafter{own_headers}", f"-idirafter{Path(compiler).parents[1]}/include"]
    flags += ["-DEIGEN_DONT_VECTORIZE", "-Wno-unknown-warning-option"]
    flags.append("-DDOCTEST_COUNTER=__COUNTER__")  # under Clang, doctest would number its cases by line
    joined = re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE) if file.parent.name == "Unity" else [file]
    return Unit(file, [Path(source).resolve() for source in joined], flags)


def commands_for(units: list[Unit], wanted: set[Path]) -> list[list[str]]:
    tidy = ["clang-tidy", "--quiet", f"--config-file={CHECKOUT / '.clang-tidy'}"]
    whole, alone = [], []
    for unit in sorted(units, key=lambda unit: -len(unit.sources)):
        sources = wanted.intersection(unit.sources)
        if len(sources) == 1:
            whole.append([*tidy, str(*sources), "--", *unit.flags])
        elif sources:
            whole.append([*tidy, str(unit.file), "--", *unit.flags])
            for source in sorted(sources):
                if USING_OR_ALIAS.search(source.read_text(encoding="utf-8")):
                    alone.append([*tidy, f"--checks={MAIN_FILE_CHECKS}", str(source), "--", *unit.flags])
    return whole + alone


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    database = arguments.build / "compile_commands.json"
    if not database.is_file():
        sys.exit(f"{arguments.build} has no compile_commands.json; configure it first, or name another folder with -p")
    # A kernel is compiled once for each instruction set; the last stands for all.
    compiled = {Path(entry["file"]): entry["command"] for entry in json.loads(database.read_text())}
    units = [read_unit(file, command) for file, command in compiled.items()]
    wanted = {source.resolve() for source in arguments.sources}
    if unknown := wanted.difference(*(unit.sources for unit in units)):
        sys.exit(f"{arguments.build} does not compile {min(unknown)}; configure it again, with the tests")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(passes, commands_for(units, wanted)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
