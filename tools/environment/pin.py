"""Solve the environment files together with micromamba and rewrite the lock files.

Each tier's lock lists what that tier needs beyond the tiers before it. They come from one solution, so installing a
later tier never replaces a package that the program was built with.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TIERS = {"run": HERE.parents[1] / "environment.yml", "test": HERE / "test.yml", "lint": HERE / "lint.yml"}

# The least machine that the pins must run on, whatever machine solves them.
OLDEST_MACHINE = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_ARCHSPEC": "x86_64", "CONDA_OVERRIDE_CUDA": ""}


def read_specs(file: Path) -> list[str]:
    return re.findall(r"^ *- *(\S+)", file.read_text().partition("\ndependencies:")[2], re.MULTILINE)


def current_pins() -> list[str]:
    lines = [line for tier in TIERS for line in (HERE / f"{tier}.lock").read_text().splitlines()]
    return [line for line in lines if not line.startswith("#")]


def package_name(spec: str) -> str:
    return re.split(r"[ =<>!~\[]", spec)[0]


def solve(specs: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["micromamba", "create", "--dry-run", "--json", "--prefix", f"{folder}/env", "--platform", "linux-64"]
        command += ["--override-channels", "--channel", "conda-forge", *specs]
        result = subprocess.run(command, env=os.environ | OLDEST_MACHINE, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise SystemExit(f"micromamba found no solution:\n{result.stdout}")
    return {package["name"]: package for package in json.loads(result.stdout)["actions"]["LINK"]}


def needed(specs: list[str], solution: dict[str, Any]) -> set[str]:
    """The names of the packages in `specs` and of all that they depend on."""
    names: set[str] = set()
    pending = list(specs)
    while pending:
        name = package_name(pending.pop())
        if name not in names and not name.startswith("__"):  # __glibc and the like describe the machine
            names.add(name)
            pending += solution[name]["depends"]
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="add and remove packages, but change no version")
    kept = current_pins() if parser.parse_args().keep else []
    specs = {tier: read_specs(file) for tier, file in TIERS.items()}
    solution = solve([spec for tier in specs.values() for spec in tier] + kept)
    earlier: set[str] = set()
    for tier, file in TIERS.items():
        names = needed(specs[tier], solution) - earlier
        earlier |= names
        pins = [f"{name}={solution[name]['version']}={solution[name]['build']}" for name in sorted(names)]
        header = f"# conda-forge, linux-64. Written by pin.py from {file.name}."
        (HERE / f"{tier}.lock").write_text("\n".join([header, *pins, ""]))
        print(f"{tier}: {len(pins)} packages, {sum(solution[name]['size'] for name in names) / 1e6:.0f} MB to download")


if __name__ == "__main__":
    main()
