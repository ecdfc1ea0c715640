"""infem new: starter problems from the examples."""

import os
import re
import shlex
import subprocess

import pytest
from harness import ROOT, infem, parse_json

KINDS = sorted(path.parent.name for path in ROOT.glob("examples/*/problem.toml"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def without_comments(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("kind", KINDS)
def test_every_example_comes_with_all_that_it_reads(kind, tmp_path):
    infem("new", "mine", "--example", kind)
    for copy in (tmp_path / "mine").iterdir():
        original = ROOT / "examples" / kind / copy.name
        if copy.suffix == ".toml":
            assert without_comments(copy.read_text()) == without_comments(original.read_text())
            assert not re.search(r"examples/|\./infem", copy.read_text())
        elif copy.suffix != ".geo":
            assert copy.read_bytes() == original.read_bytes()
    assert parse_json(infem("plan", "mine/problem.toml", "--json").stdout)["fits"]
    assert os.listdir() == ["mine"]


def test_the_help_lists_the_examples():
    listed = re.findall(r"^  (\S+)  ", infem("new", "--help").stdout.partition("KIND is")[2], re.MULTILINE)
    assert sorted(listed) == sorted([*KINDS, "python"])


@pytest.mark.parametrize("name", ["first", "deep/er/", "it's $HOME {0}", "-x"])
def test_the_command_that_it_suggests_names_the_new_problem(name, tmp_path):
    done = infem("new", "--", name)
    suggestion = done.stderr.splitlines()[-1]
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {suggestion}"], text=True).splitlines()
    assert (done.stdout, words[:2], words[3]) == ("", ["infem", "run"], "--out")
    assert not words[2].startswith("-")
    assert (tmp_path / words[2]).samefile(tmp_path / name / "problem.toml")


def test_the_default_runs_as_suggested_and_is_written_once_by_two_ranks(tmp_path):
    messages = infem("new", "first", ranks=2).stderr
    assert messages.count("Made first") == 1
    assert (tmp_path / "first/problem.toml").read_text().count("#") > 10
    infem(*shlex.split(messages.splitlines()[-1])[1:], "--set", "mesh.box.cells=[16,8]")
    assert parse_json((tmp_path / "first/out/summary.json").read_text())["status"] == "done"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "NAME is required"),
        ([""], "NAME is empty"),
        (["file"], "file exists already"),
        (["file/"], "file/ exists already"),
        (["folder"], "folder exists already"),
        (["dangling"], "dangling exists already"),
        (["."], ". exists already"),
        (["file/below"], "cannot write file/below: Not a directory"),
        (["x" * 300], "File name too long"),
        (["mine.toml"], "try infem new mine\n"),
        (["mine", "--example", "aquifr"], "the nearest is aquifer"),
        (["mine", "--example", ""], "the examples are synthetic-2d, "),
    ],
)
def test_a_refusal_changes_nothing(words, complaint, tmp_path):
    (tmp_path / "file").write_text("kept")
    (tmp_path / "folder").mkdir()
    (tmp_path / "dangling").symlink_to("nowhere")
    assert complaint in infem("new", *words, status=2).stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["dangling", "file", "folder"]
    assert (tmp_path / "file").read_text() == "kept"


def test_a_write_that_fails_halfway_leaves_nothing():
    # The problem file fits the limit, and the mesh does not. Nor would MPI's files of shared memory.
    no_sharing = {"UCX_TLS": "self", "MPIR_CVAR_NOLOCAL": "1"}
    done = infem("new", "mine", "--example", "aquifer", shell_setup="ulimit -f 32", env=no_sharing, status=4)
    assert "cannot write mine: File too large" in done.stderr
    assert os.listdir() == []
