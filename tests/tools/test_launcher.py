"""./infem on a toy project, with a mock installer and the real CMake."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

# The program is a script joined from the files in src, so nothing needs a compiler. Each build leaves a line in a log.
TOY_PROJECT = r"""
cmake_minimum_required(VERSION 3.25)
project(toy NONE)
file(GLOB parts CONFIGURE_DEPENDS src/*.sh)
add_custom_command(OUTPUT joined bin/infem DEPENDS ${parts} COMMAND sh ${CMAKE_SOURCE_DIR}/cmake/join.sh ${parts})
add_custom_target(infem ALL DEPENDS joined)
if(INFEM_PYTHON)
  add_custom_target(infem_python ALL COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/src/python python)
endif()
if(INFEM_TESTS)
  enable_testing()
  add_test(NAME toy COMMAND infem)
endif()
"""
JOIN = """set -e
echo "$CXXFLAGS$LD_LIBRARY_PATH$PYTHONPATH$PMI_RANK" >>builds
cat "$@" >bin/infem
sh -n bin/infem
chmod +x bin/infem
touch joined
"""
MAIN = '#!/bin/sh\nprintf "<%s>" "$@"\n[ "$1" != cat ] || cat\n[ "$1" != fail ] || exit 3\n'
SHELL_TOOLS = "bash cat cksum cp dirname env find flock getconf mkdir mv nproc readlink rm sed sleep sort tail touch"


class Toy:
    """A checkout, and a machine with nothing but the shell's tools and the mock installer."""

    def __init__(self, folder):
        self.root, self.mock, self.bin = folder / "checkout", folder / "mock", folder / "bin"
        shutil.copytree(CHECKOUT / "tools", self.root / "tools")
        for name in ("infem", "CMakePresets.json"):
            shutil.copy(CHECKOUT / name, self.root)
        for path in (self.bin, self.mock / "tools", self.root / "tests", self.root / "benchmarks"):
            path.mkdir(parents=True)
        self.write("CMakeLists.txt", TOY_PROJECT)
        self.write("cmake/join.sh", JOIN)
        self.write("src/a.sh", MAIN)
        self.write("src/python/infem/__init__.py", "word = 'first'")
        self.write("examples/one/problem.toml", "")
        for tool in SHELL_TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        for tool in ("cmake", "ctest", "ninja"):
            (self.mock / "tools" / tool).symlink_to(shutil.which(tool))
        shutil.copy(Path(__file__).with_name("mock_installer.sh"), self.bin / "micromamba")
        (self.mock / "calls").touch()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def start(self, *arguments, launcher=None, **variables):
        environment = {"PATH": str(self.bin), "MOCK": str(self.mock), **variables}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [launcher or self.root / "infem", *arguments]
        return subprocess.Popen(command, env=environment, cwd=self.mock, text=True, start_new_session=True, **pipes)

    def run(self, *arguments, stdin="", **options):
        return finish(self.start(*arguments, **options), stdin)

    def installs(self):
        return (self.mock / "calls").read_text().splitlines()

    def builds(self):
        return (self.root / ".infem/build/builds").read_text().splitlines()

    @contextlib.contextmanager
    def stalled(self, *arguments):
        """A launcher whose installer has started and waits for the end of the block."""
        (self.mock / "stall").touch()
        try:
            calls, process = len(self.installs()), self.start(*arguments)
            while len(self.installs()) == calls:
                assert process.poll() is None
                time.sleep(0.01)
            yield process
        finally:
            (self.mock / "stall").unlink()

    def start_waiting(self):
        process = self.start("rank")
        assert "waiting for another process" in process.stderr.readline()
        return process


def finish(process, stdin=""):
    stdout, stderr = process.communicate(stdin, timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


def test_arguments_streams_and_status_belong_to_the_program(toy):
    first = toy.run("cat", "a b", "", "*", stdin="input")
    assert (first.returncode, first.stdout) == (0, "<cat><a b><><*>input")
    second = toy.run("fail")
    assert (second.returncode, second.stdout, second.stderr) == (3, "<fail>", "")
    assert (len(toy.installs()), len(toy.builds())) == (1, 1)


def test_a_plain_run_installs_exact_pins_and_nothing_from_nvidia(toy):
    toy.run()
    pins = toy.installs()[0].partition("--channel conda-forge ")[2].split()
    assert any(pin.startswith("mfem=") for pin in pins)
    assert all(re.fullmatch(r"[\w.-]+=[\w.]+=\w+", pin) for pin in pins)
    assert not any(pin.startswith("cuda") for pin in pins)


def test_edited_added_and_removed_sources_are_built(toy):
    toy.run()
    toy.write("src/b.sh", "printf added")
    assert toy.run().stdout == "<>added"
    toy.write("src/b.sh", "printf other")
    assert toy.run().stdout == "<>other"
    (toy.root / "src/b.sh").unlink()
    assert toy.run().stdout == "<>"


def test_a_failed_build_never_runs_the_old_program(toy):
    toy.run()
    toy.write("src/b.sh", "if")
    for _ in range(2):
        result = toy.run()
        assert (result.returncode, result.stdout) == (1, "")
        assert "FAILED" in result.stderr
    toy.write("src/b.sh", "printf mended")
    assert toy.run().stdout == "<>mended"


def test_self_test_adds_packages_without_rebuilding_and_reports_failure(toy):
    toy.run()
    result = toy.run("--self-test")
    assert result.returncode == 0
    assert "100% tests passed" in result.stdout
    assert toy.installs()[1].startswith("install ")
    assert "doctest=" in toy.installs()[1]
    assert len(toy.builds()) == 1
    assert toy.run().stderr == ""
    toy.write("src/b.sh", "exit 1")
    assert toy.run("--self-test").returncode != 0


def test_exec_finds_the_program_and_the_environment(toy):
    result = toy.run("--exec", "bash", "-c", "infem x; command -v cmake; exit 7")
    assert (result.returncode, result.stdout) == (7, f"<x>{toy.root}/.infem/env/bin/cmake\n")
    assert toy.run("--exec").returncode == 2


def test_exec_alone_builds_the_python_package_and_puts_it_before_the_callers(toy):
    def python(code):
        return toy.run("--exec", sys.executable, "-c", f"import infem, own; {code}", PYTHONPATH=str(toy.root / "mine"))

    toy.write("mine/own.py", "")
    toy.write("mine/infem.py", "word = 'an older install'")
    toy.run()
    assert not (toy.root / ".infem/build/python").exists()
    assert python("print(infem.word)").stdout == "first\n"
    toy.write("src/python/infem/__init__.py", "word = 'edited'")
    toy.run()
    assert python("print(infem.word)").stdout == "edited\n"
    assert (toy.run().stderr, python("").stderr) == ("", "")


def test_an_edited_example_is_built_but_its_results_are_not(toy):
    toy.run()
    toy.write("examples/one/out/sensor_fit.csv", "")
    toy.write("examples/one/picture.png", "")
    assert toy.run().stderr == ""
    toy.write("examples/one/problem.toml", "[mesh]")
    assert "compiling" in toy.run().stderr


def test_another_environment_has_the_same_pins_and_needs_no_second_download(toy):
    def create(name):
        return toy.run(name, launcher=toy.root / "tools/environment/create")

    (toy.mock / "no-network").touch()
    assert create("other").returncode == 1
    (toy.mock / "no-network").unlink()
    toy.run()
    (toy.mock / "no-network").touch()
    assert create("other").returncode == 0
    own, other = toy.installs()[-2:]
    assert other.replace(" --offline", "") == own.replace(f"{toy.root}/.infem/env", f"{toy.mock}/other")
    assert [create(name).returncode for name in ("other", "a b", "")] == [2, 2, 2]
    assert (toy.mock / "other/conda-meta").is_dir()
    assert toy.run("x").stderr == ""


def test_the_build_ignores_the_callers_settings(toy):
    names = "CXXFLAGS CONDA_PREFIX LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE PYTHONPATH CDPATH"
    assert toy.run("x", PMI_RANK="0", **dict.fromkeys(names.split(), "/junk")).stdout == "<x>"
    assert toy.builds() == [""]


def test_ranks_that_start_together_set_up_once(toy):
    with toy.stalled("rank") as first:
        ranks = [first, *(toy.start_waiting() for _ in range(4))]
    assert [finish(rank).stdout for rank in ranks] == ["<rank>"] * 5
    assert (len(toy.installs()), len(toy.builds())) == (1, 1)


def test_waiting_ranks_do_not_repeat_a_failure(toy):
    (toy.mock / "no-network").touch()
    with toy.stalled() as first:
        second = toy.start_waiting()
    assert "could not resolve the host" in finish(first).stderr
    assert "failed in another process" in finish(second).stderr
    assert (first.returncode, second.returncode, len(toy.installs())) == (1, 1, 1)
    (toy.mock / "no-network").unlink()
    assert toy.run("x").stdout == "<x>"


@pytest.mark.parametrize("argument", ["x", "--self-test"])
@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_install_is_done_again(toy, kill, number, argument):
    if argument == "--self-test":
        toy.run()
    with toy.stalled(argument) as process:
        kill(process.pid, number)
        assert finish(process).returncode == -number
    assert toy.run(argument).returncode == 0
    assert toy.installs()[-1] == toy.installs()[-2]
    assert not (toy.root / ".infem/env/half-written").exists()


def test_a_running_program_does_not_hold_the_lock(toy):
    assert toy.run("--exec", "flock", "--nonblock", toy.root / ".infem/lock", "bash", "-c", ":").returncode == 0


def test_no_network_is_needed_once_set_up(toy):
    toy.run()
    (toy.mock / "no-network").touch()
    assert toy.run("--self-test").returncode == 1
    toy.write("src/b.sh", "printf offline")
    assert toy.run().stdout == "<>offline"


@pytest.mark.parametrize("relocate", [shutil.move, lambda old, new: shutil.copytree(old, new, symlinks=True)])
def test_a_moved_or_copied_checkout_sets_itself_up_from_its_downloads(toy, relocate):
    toy.run()
    (toy.mock / "no-network").touch()
    toy.root = relocate(toy.root, toy.root.with_name("elsewhere"))
    toy.write("src/b.sh", "printf moved")
    assert toy.run().stdout == "<>moved"
    assert toy.installs()[1].startswith(f"create --prefix {toy.root}/.infem/env ")


def test_new_pins_make_a_new_environment_and_build(toy):
    toy.run()
    (toy.root / ".infem/build/stale").touch()
    toy.write("tools/environment/run.lock", "mfem=5.0=0\n")
    assert toy.run("x").stdout == "<x>"
    assert re.fullmatch("create .* conda-forge mfem=5.0=0", toy.installs()[1])
    assert not (toy.root / ".infem/build/stale").exists()


@pytest.mark.parametrize("folder", [".infem/env", ".infem/build", ".infem/build/bin"])
def test_a_deleted_folder_is_made_again(toy, folder):
    toy.run()
    shutil.rmtree(toy.root / folder)
    assert toy.run("x").stdout == "<x>"
    assert (toy.root / folder).is_dir()


def test_a_link_to_the_launcher_works(toy):
    (toy.bin / "link").symlink_to(toy.root / "infem")
    assert toy.run("x", launcher=toy.bin / "link").stdout == "<x>"


def test_a_path_with_a_space_is_refused_with_a_remedy_that_works(toy):
    toy.root = toy.root.rename(toy.root.with_name("my work"))
    result = toy.run()
    assert (result.returncode, toy.installs()) == (1, [])
    assert "ln -s" in result.stderr
    (toy.root / ".infem").symlink_to(toy.root.with_name("state"))
    assert toy.run("x").stdout == "<x>"


def test_a_machine_with_no_working_installer_is_told_what_to_get(toy):
    (toy.bin / "micromamba").write_text("#!/bin/sh\nexit 127\n")
    result = toy.run()
    assert result.returncode == 1
    assert "micromamba, mamba or conda on PATH" in result.stderr
