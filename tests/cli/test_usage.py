"""Commands, options, messages and the launcher."""

import os
import pty
import re
import subprocess

import pytest
from harness import MAP, PROGRAM, Run, environment, infem, parse_json, small_problem

CORES = len(os.sched_getaffinity(0))


def test_help_and_version_are_printed_once():
    assert re.fullmatch(r"infem \d+\.\d+\.\d+\n", infem("--version", ranks=2).stdout)
    assert infem("--help", ranks=2).stdout.count("Examples:") == 1
    assert "--out fine --set" in infem("run", "--help").stdout


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "a command is needed"),
        ("rnu p.toml", "nearest known one is run"),
        ("run p.toml", "--out is required"),
        ("run p.toml --otu o", "nearest known one is --out"),
        ("run p.toml q.toml --out o", "unexpected argument 'q.toml'"),
        ("run p.toml --out o --threads 0", "--threads"),
        ("run p.toml --out o --threads two", "--threads"),
        ("verify missing.toml", "missing.toml"),
    ],
)
def test_bad_usage(words, complaint):
    done = infem(*words.split(), status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_devices():
    listed = parse_json(infem("devices", "--json", ranks=2).stdout)
    backends = {backend["name"]: backend for backend in listed["backends"]}
    assert backends.keys() == {"cpu", "cuda", "opencl"}
    assert backends["cpu"]["available"]
    assert all(backend["available"] or backend["problem"] for backend in backends.values())
    text = infem("devices").stdout
    assert all(re.search(r"\d\.\d", words) and words in text for words in listed["libraries"].values())


def test_a_missing_device_is_refused_and_the_option_outranks_the_variable(tmp_path):
    problem, out = small_problem(tmp_path, stages=""), tmp_path / "out"
    no_card = {"CUDA_VISIBLE_DEVICES": "", "INFEM_DEVICE": "cuda"}
    assert "cuda" in Run(problem, out, env=no_card, status=4, ranks=2).messages.lower()
    assert not out.exists()
    Run(problem, out, env=no_card, options=["--device", "cpu", "--solves", "cuda"], status=4)
    Run(problem, out, env={"INFEM_SOLVES": "abacus"}, status=2)
    assert Run(problem, out, env=no_card, options=["--device", "cpu"]).summary["device"]["kernels"] == "cpu"


def test_verify_needs_no_arguments(tmp_path):
    problem = small_problem(tmp_path)
    table = infem("verify", problem).stdout
    assert "passed" in table
    cost = parse_json(infem("verify", problem, "--at", "0", "--direction", "-x", "--json").stdout)["cost"]
    assert float(re.search(r"cost +(\S+)", table)[1]) == pytest.approx(cost, rel=1e-10)
    assert "--at" in infem("verify", problem, "--at", "sin(", status=2).stderr


def test_verify_fails_where_the_cost_has_a_jump(tmp_path):
    residual = 'pde.residual="where(m > 0, 2, 1) * inner(grad(u), grad(test(u))) - 4*test(u)"'
    done = infem("verify", small_problem(tmp_path), "--set", residual, "--direction", "1", "--json", status=3)
    assert parse_json(done.stdout)["passed"] is False


def test_a_full_standard_output_is_an_error():
    assert "standard output" in infem("--version", shell_setup="exec >/dev/full", status=4).stderr


def test_the_console_tells_the_story_once(tmp_path):
    run = Run(small_problem(tmp_path), tmp_path / "out", ranks=2)
    for words in ("221 unknowns", "linear in u, symmetric", "correlation length 1 x 1", "2 ranks", "map took"):
        assert run.messages.count(words) == 1, words
    steps = re.findall(r"^ +(\d+) +(\S+e[+-]\d+) ", run.messages, re.MULTILINE)
    history = run.summary["map"]["history"]
    assert [float(cost) for _, cost in steps] == pytest.approx([step["cost"] for step in history], rel=1e-8)
    assert not re.search("[\r\x1b]", run.messages)


def test_users_text_cannot_steer_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "verify", tmp_path / "\x1b]0;title\x07.toml"]
    assert subprocess.run(command, stderr=theirs, env=environment(TERM="xterm"), timeout=60).returncode == 2
    shown = os.read(ours, 4096)
    assert b"title" in shown
    assert b"\x1b" not in shown
    assert b"\x07" not in shown


def test_threads(tmp_path):
    problem = small_problem(tmp_path, stages="")

    def threads_and_crowding(**how):
        summary = Run(problem, tmp_path / "out", **how).summary
        return summary["device"]["threads"], any("compete" in warning for warning in summary["warnings"])

    one_core = f"taskset -cp {min(os.sched_getaffinity(0))} $$ >/dev/null"
    assert threads_and_crowding(shell_setup=one_core) == (1, False)
    assert threads_and_crowding(shell_setup=one_core, ranks=2) == (1, True)
    assert threads_and_crowding(ranks=2)[0] <= max(1, CORES // 2)
    assert threads_and_crowding(env={"OMP_PROC_BIND": "true"}) == threads_and_crowding()
    assert threads_and_crowding(env={"OMP_NUM_THREADS": str(CORES + 1)}) == (CORES + 1, True)
    assert threads_and_crowding(env={"OMP_NUM_THREADS": "5"}, options=["--threads", "1"]) == (1, False)


@pytest.mark.parametrize(
    "env",
    [
        {"OMPI_COMM_WORLD_SIZE": "4"},
        {"OMPI_COMM_WORLD_SIZE": "4", "PMIX_RANK": "0"},
        {"PMIX_RANK": "1"},
        {"PMI_SIZE": "2", "PMI_RANK": "0"},
        {"MV2_COMM_WORLD_SIZE": "2"},
        {"SLURM_STEP_NUM_TASKS": "8"},
    ],
)
def test_the_launcher_of_another_mpi_is_caught(env, tmp_path):
    run = Run(small_problem(tmp_path, stages=MAP), tmp_path / "out", env=env, status=2)
    assert "another MPI" in run.messages
    assert not run.out.exists()


@pytest.mark.parametrize(
    ("env", "ranks"),
    [
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0", "SLURM_JOB_ID": "7"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "4000"}, 1),
        ({"OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "0"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "8"}, 2),
    ],
)
def test_a_single_copy_is_no_foreign_launch(env, ranks):
    assert infem("--version", env=env, ranks=ranks).stdout.startswith("infem")
