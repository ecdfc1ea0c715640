"""A compiler launcher that takes its objects from a finished build, so that testing the wheel compiles nothing twice.

Usage: reuse_objects.py FINISHED_BUILD COMPILER ARGUMENT...

It fails unless the finished build has compiled the same file with the same options.
"""

import json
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
    command = re.sub(r" -MD -MT \S+ -MF \S+", "", " ".join(words[1:]))
    for folder, name in ((build, "BUILD"), (environment, "ENVIRONMENT"), (sources, "SOURCES")):
        command = command.replace(str(folder), name)
    return command


def main(finished, words):
    target = words[words.index("-o") + 1]
    commands = (shlex.split(entry["command"]) for entry in json.loads((finished / "compile_commands.json").read_text()))
    known = [options(command, finished) for command in commands if target in command]
    if (wanted := options(words, Path.cwd())) not in known:
        sys.exit(f"the wheel wants\n  {wanted}\nbut {finished} has\n  {known}")
    shutil.copyfile(finished / target, target)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
