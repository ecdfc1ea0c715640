"""A compiler launcher that takes its objects from a finished build, so that testing the wheel compiles nothing twice.

Usage: reuse_objects.py FINISHED_BUILD COMPILER ARGUMENT...

It fails unless the finished build has compiled the same file with the same options.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path


def options(words, build):
    """Without what depends on where the sources, the build and the compiler are."""
    cache = (build / "CMakeCache.txt").read_text()
    sources = re.search(r"^CMAKE_HOME_DIRECTORY:\w+=(.*)", cache, re.MULTILINE)[1]
    environment = Path(words[0]).parents[1]
    command = re.sub(r" -MD| -(MT|MF|o) \S+", "", " ".join(words[1:]))
    for folder, name in ((build, "BUILD"), (environment, "ENVIRONMENT"), (sources, "SOURCES")):
        command = command.replace(str(folder), name)
    return command


def main(finished, words):
    target = words[words.index("-o") + 1]
    if "cmTC_" in target:  # one of CMake's probes
        os.execv(words[0], words)
    wanted, name = options(words, Path.cwd()), Path(words[-1]).name
    entries = json.loads((finished / "compile_commands.json").read_text())
    known = {options(shlex.split(entry["command"]), finished): entry for entry in entries if name in entry["file"]}
    if wanted not in known:
        sys.exit("\n".join(["the wheel wants", wanted, f"but {finished} has", *known]))
    shutil.copyfile(finished / known[wanted]["output"], target)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
