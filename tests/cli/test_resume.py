"""Runs that are stopped, in every way, and resumed."""

import random
import shutil
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from harness import LAPLACE, MAP, PROGRAM, READINGS, ROOT, Run, answers, environment, overrides, small_problem

RESUME, REPLACE = {"earlier": ["--resume"]}, {"earlier": ["--resume", "--overwrite"]}
OFTEN = ["--checkpoint-seconds", "0", "--threads", "1"]
CHAINS = '[mcmc]\nkernel = "gpcn"\nsamples = 60\nburn_in = 20\nchains = 2\n'
ENDLESS = '[mcmc]\nkernel = "pcn"\nsamples = 100\nthin = 10000\n'
# So that the eigensolver has many steps to take.
MANY_READINGS = "x,y,value\n" + "".join(
    f"{x:.3f},{y:.3f},{x + 1.7 * x * (1 - x) * (1 + 0.3 * np.sin(5 * y)):.4f}\n"
    for x in np.linspace(0.1, 0.9, 6)
    for y in np.linspace(0.05, 0.95, 6)
)


def starts(run):
    return {stage["name"]: stage["started_from"] for stage in run.summary["stages"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stamps(out):
    """They change whenever a stored stage is replaced."""
    try:
        return {(path.name, path.stat().st_mtime_ns) for path in (out / "stored").glob("*.h5")}
    except FileNotFoundError:
        return stamps(out)


class Job:
    """A run that is going on."""

    def __init__(self, problem, out, *words, ranks=1):
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        self.process = subprocess.Popen(
            [*launcher, PROGRAM, "run", problem, "--out", out, *words],
            env=environment(),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    def wait_until(self, condition):
        while self.process.poll() is None and not condition():
            time.sleep(0.001)

    def read_until(self, words):
        """Until a line starts with them."""
        assert any(line.startswith(words) for line in self.process.stderr)

    def stop(self, signal_number):
        self.process.send_signal(signal_number)
        self.messages = self.process.stderr.read()
        return self.process.wait(timeout=120)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return Run(small_problem(folder), folder / "out", options=OFTEN)


@pytest.fixture
def copy(finished, tmp_path):
    """The problem and the results of `finished`, somewhere else."""
    folder = shutil.copytree(finished.out.parent, tmp_path / "moved")
    return folder / "problem.toml", folder / "out"


def test_a_run_killed_at_20_random_moments_ends_with_the_same_answer(tmp_path):
    problem = small_problem(tmp_path, stages=MAP + "[laplace]\nrank = 30\n" + CHAINS, readings=MANY_READINGS)
    settings, out = ["mesh.box.cells=[16,12]", "mcmc.samples=200", "mcmc.burn_in=4"], tmp_path / "out"
    whole = Run(problem, tmp_path / "whole", *settings, options=OFTEN)
    # The kills are shared among the stages. Each comes after some checkpoints, anywhere in the work or in a write.
    chance, stages = random.Random(8), ["setup"] * 2 + ["map"] * 6 + ["eigenpairs"] * 6 + ["mcmc"] * 6
    while stages:
        with Job(problem, out, "--resume", *overrides(settings), *OFTEN) as job:
            job.wait_until((out / "stored" / f"{stages[0]}.h5").exists)
            for _ in range(chance.randint(0, 2)):
                job.wait_until(lambda before=stamps(out): stamps(out) != before)  # noqa: B008
            time.sleep(chance.expovariate(100))
            status = job.stop(signal.SIGKILL)
        assert status in (0, -signal.SIGKILL), job.messages
        if status != 0:
            stages.pop(0)
        else:  # it got through, and the other kills go to a new run
            assert answers(Run(problem, out, *settings, **RESUME).summary) == pytest.approx(answers(whole.summary))
            shutil.rmtree(out)
    pieced = Run(problem, out, *settings, options=OFTEN, **RESUME)
    assert answers(pieced.summary) == pytest.approx(answers(whole.summary), rel=1e-6)
    assert pieced.summary["laplace"]["eigenvalues"] == pytest.approx(whole.summary["laplace"]["eigenvalues"], rel=1e-5)
    assert pieced.summary["mcmc"]["acceptance"] == pytest.approx(whole.summary["mcmc"]["acceptance"], rel=1e-4)
    for ours, theirs in zip(pieced.summary["probes"], whole.summary["probes"], strict=True):
        assert ours["mcmc_mean"] == pytest.approx(theirs["mcmc_mean"], abs=1e-5)
    fields = whole.fields()
    assert pieced.fields().keys() == fields.keys()
    for name, values in pieced.fields().items():
        assert values == pytest.approx(fields[name], abs=1e-3 if "mcmc" in name or "sample" in name else 1e-5), name
    assert pieced.files == whole.files
    assert not list(out.rglob("*.infem-partial"))


@pytest.mark.parametrize(
    ("signal_number", "status", "after", "ranks"),
    [
        (signal.SIGINT, 130, "   1 ", 1),
        (signal.SIGTERM, -signal.SIGTERM, "map took", 1),
        (signal.SIGINT, None, "   1 ", 2),
    ],
)
def test_a_signal_leaves_a_checkpoint_that_was_not_due(tmp_path, signal_number, status, after, ranks):
    problem, out = small_problem(tmp_path, stages=MAP + LAPLACE + ENDLESS, readings=MANY_READINGS), tmp_path / "out"
    settings = ["mesh.box.cells=[16,12]"]
    with Job(problem, out, *overrides(settings), "--threads", "1", ranks=ranks) as job:
        job.read_until(after)
        assert job.stop(signal_number) == status or status is None
    assert "--resume goes on" in job.messages
    assert '"status": "unfinished"' in (out / "summary.json").read_text()
    assert "This run has not finished" in (out / "report.html").read_text(encoding="utf-8")
    problem = small_problem(tmp_path, readings=MANY_READINGS)
    resumed = Run(problem, out, *settings, options=["--threads", "1"], **REPLACE)
    assert starts(resumed)["map"] != "scratch"
    assert resumed.summary["map"]["converged"]
    assert [row["iteration"] for row in resumed.summary["map"]["history"][:3]] == [0, 1, 2]


def test_other_ranks_and_another_device_go_on_from_a_mesh_file(tmp_path):
    problem, out = ROOT / "examples/elasticity/problem.toml", tmp_path / "out"
    whole = Run(problem, tmp_path / "whole", "map.max_iterations=2", status=3).summary["map"]
    Run(problem, out, "map.max_iterations=1", status=3, ranks=3)
    again = Run(problem, out, "map.max_iterations=1", status=3, ranks=2, **RESUME).summary["map"]
    # The cost is computed anew from the stored iterate, so any other order of its entries would show.
    assert again["cost"] == pytest.approx(whole["history"][1]["cost"], rel=1e-3)
    assert again["cost"] == pytest.approx(again["history"][1]["cost"], rel=1e-8)


def test_stages_pass_between_ranks_groups_and_devices(finished, tmp_path):
    problem, out = small_problem(tmp_path, stages=MAP), tmp_path / "out"
    Run(problem, out, "map.max_iterations=2", status=3, options=["--device", "opencl"])
    assert starts(Run(problem, out, ranks=3, **RESUME))["map"] == "checkpoint"
    grouped = Run(small_problem(tmp_path), out, ranks=2, options=["--groups", "2"], **RESUME)
    assert (starts(grouped)["map"], starts(grouped)["eigenpairs"]) == ("result", "scratch")
    last = Run(problem, out, options=["--device", "opencl"], **RESUME)
    assert answers(last.summary) == pytest.approx(answers(finished.summary), rel=1e-6)
    assert last.files == finished.files


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path):
    # The limit is below the basis of the eigensolver, and below the shared memory that MPI is told to do without.
    problem, out = small_problem(tmp_path, readings=MANY_READINGS), tmp_path / "out"
    settings = ["mesh.box.cells=[64,64]", "state.u.order=1", "laplace.rank=20", "laplace.variance_samples=2"]
    full = Run(problem, out, *settings, options=OFTEN, shell_setup="export UCX_TLS=self; ulimit -f 1500", status=4)
    assert "eigenpairs.h5" in full.summary["error"]
    assert "--resume" in full.messages
    assert not list(out.rglob("*.infem-partial"))
    resumed = Run(problem, out, *settings, options=["--threads", "1"], **RESUME)
    assert (starts(resumed)["map"], starts(resumed)["eigenpairs"]) == ("result", "checkpoint")
    whole = Run(problem, tmp_path / "whole", *settings, options=["--threads", "1"]).summary["laplace"]
    assert resumed.summary["laplace"]["eigenvalues"] == pytest.approx(whole["eigenvalues"], rel=1e-7)
    assert resumed.summary["laplace"]["fine_solves"] < whole["fine_solves"] - 20


def test_finished_stages_are_not_repeated_whatever_the_comments_paths_and_layout(finished, copy):
    problem, out = copy
    (problem.parent / "readings.csv").unlink()
    (problem.parent / "other.csv").write_bytes(
        f"# from the field\n{READINGS}\n# the end\n".replace("\n", "\r\n").encode()
    )
    text = problem.read_text().replace("readings.csv", "other.csv").replace("exp(m) * inner", "exp( m )*inner")
    problem.write_text("# A comment.\n" + text.replace("order = 2", "order = 2.0").replace("gamma = 0.3\n", ""))
    before = contents(out / "stored")
    again = Run(problem, out, "prior.gamma=3e-1", "laplace.samples=5", 'solver.kind="direct"', **RESUME)
    assert [starts(again)[name] for name in ("map", "eigenpairs", "posterior")] == ["result"] * 3
    assert sum(stage["fine_solves"] for stage in again.summary["stages"]) == 1
    assert answers(again.summary) == pytest.approx(answers(finished.summary), rel=1e-10)
    for key in "notes", "warnings":
        assert again.summary[key] == finished.summary[key]
    assert again.summary["map"]["history"] == finished.summary["map"]["history"]
    assert again.fields()["m_sample_3"] == pytest.approx(finished.fields()["m_sample_3"], abs=1e-9)
    assert "m_sample_5" in again.fields()
    assert contents(out / "stored") == before


def test_a_result_seeds_chains_and_those_go_on(copy):
    problem, out = copy
    small_problem(problem.parent, stages=MAP + LAPLACE + CHAINS)
    whole = Run(problem, out.with_name("whole"), "mcmc.samples=90").summary
    assert starts(Run(problem, out, **RESUME))["eigenpairs"] == "result"
    longer = Run(problem, out, "mcmc.samples=90", **RESUME)
    assert starts(longer)["mcmc"] == "checkpoint"
    for ours, theirs in zip(longer.summary["probes"], whole["probes"], strict=True):
        assert ours["mcmc_mean"] == pytest.approx(theirs["mcmc_mean"], rel=1e-6)
    before = contents(out)
    for change in "mcmc.samples=60", 'mcmc.kernel="pcn"', "laplace.rank=3", "output.probes=[[0.5,0.4],[0.3,0.9],[1,0]]":
        refused = Run(problem, out, "mcmc.samples=90", change, status=2, **RESUME)
        assert change.partition("=")[0] in refused.messages
    assert contents(out) == before
    Run(small_problem(problem.parent), out, **REPLACE)
    assert not list(out.rglob("mcmc*"))


def test_results_are_replaced_only_when_asked(copy):
    problem, out = copy
    before = contents(out)
    for command in "run", "forward":
        assert "--overwrite" in Run(problem, out, command=command, earlier=[], status=2).messages
    for words in ["--resume", "--no-checkpoints"], ["--resume", "--checkpoint-seconds", "nan"]:
        assert words[1] in Run(problem, out, earlier=words, status=2).messages
    assert "laplace.hessian" in Run(problem, out, 'laplace.hessian="gauss-newton"', status=2, **RESUME).messages
    assert "[laplace]" in Run(small_problem(problem.parent, stages=MAP), out, status=2, **RESUME).messages
    assert contents(out) == before

    replaced = Run(small_problem(problem.parent), out, 'laplace.hessian="gauss-newton"', **REPLACE)
    assert (starts(replaced)["map"], starts(replaced)["eigenpairs"]) == ("result", "scratch")
    assert set(starts(Run(problem, out, options=["--no-checkpoints"])).values()) == {"scratch"}
    assert not list(out.glob("stored/*"))
    assert "but no checkpoint" in Run(problem, out, status=2, **RESUME).messages


def test_two_runs_cannot_share_a_folder(copy):
    problem, out = copy
    with Job(small_problem(problem.parent, stages=ENDLESS), out, "--overwrite", "--threads", "1") as job:
        job.read_until("setup took")
        assert "another run is writing" in Run(problem, out, status=2, **REPLACE).messages


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("prior.gamma=0.31", "prior.gamma was 0.3 and is now 0.31"),
        ("mesh.refine=1", "mesh.refine was not given"),
        ('pde.residual="exp(m) * inner(grad(u), grad(test(u))) - 5*test(u)"', "pde.residual"),
        ("parameter.m.lower=-9", "parameter.m.lower"),
        ('data.file="other.csv"', "the content of data.file has changed"),
    ],
)
def test_another_problem_is_refused_by_name(copy, setting, words):
    problem, out = copy
    (problem.parent / "other.csv").write_text(READINGS.replace("0.69", "0.70"))
    before = contents(out)
    assert words in Run(problem, out, setting, status=2, **RESUME).messages
    assert contents(out) == before


def test_time_and_experiments_count_with_their_files(tmp_path):
    tables = (
        '[time]\nend = 1\nsteps = 2\ninitial = { u = "0" }\n[experiments]\nfile = "rates.csv"\ncolumns = ["rate"]\n'
    )
    problem = small_problem(
        tmp_path, data="[data]\ntimes = [1]\n[data.synthetic]\npoints = 3\nrelative_noise = 0.1\n", stages=tables
    )
    problem.write_text(problem.read_text().replace("- 4*test(u)", "+ (dt(u) - rate)*test(u)"))
    (tmp_path / "rates.csv").write_text("name,rate\nslow,1\nfast,2\n")
    out = Run(problem, tmp_path / "out").out
    Run(problem, out, "time.memory_gib=1", **RESUME)
    assert "time.steps was 2" in Run(problem, out, "time.steps=3", status=2, **RESUME).messages
    (tmp_path / "rates.csv").write_text("name,rate\nslow,1\nfast,3\n")
    assert "the content of experiments.file" in Run(problem, out, status=2, **RESUME).messages


def test_a_file_behind_the_mesh_file_counts(tmp_path):
    for path in (ROOT / "tests/mesh_files/data/writers").glob("meshio_binary*"):
        shutil.copy(path, tmp_path)
    problem = small_problem(tmp_path, conditions='[[pde.dirichlet]]\non = "all"\nvalue = "x"\n', stages="")
    text = problem.read_text().replace(
        'box = { cells = [8, 6], element = "quadrilateral" }', 'file = "meshio_binary.xdmf"'
    )
    problem.write_text(text.replace("probes =", "# probes =").replace('file = "readings.csv"', "synthetic.points = 3"))
    Run(problem, tmp_path / "out")
    (1.01 * np.fromfile(tmp_path / "meshio_binary0.bin")).tofile(tmp_path / "meshio_binary0.bin")
    assert "a file that another refers to" in Run(problem, tmp_path / "out", status=2, **RESUME).messages


def test_a_damaged_or_newer_file_is_refused(finished, copy):
    problem, out = copy
    path, chance = out / "stored/eigenpairs.h5", random.Random(1)
    sound = path.read_bytes()
    assert f"crc32 {zlib.crc32(sound[512:]):08x}\n".encode() in sound[:512]
    faults = [(b"", "damaged"), (sound[:-1], "last 1 bytes are missing"), (sound + b"\0", "checksum")]
    faults.append((sound.replace(b"infem_format 1", b"infem_format 2", 1), "needs a newer infem"))
    for place in 3, 300, *chance.sample(range(512, len(sound)), 3):
        faults.append((sound[:place] + bytes([sound[place] ^ 16]) + sound[place + 1 :], "damaged"))
    faults.append(((out / "stored/map.h5").read_bytes(), "holds the stage map"))
    for number, (content, words) in enumerate(faults):
        path.write_bytes(content)
        messages = Run(problem, out, status=2, ranks=1 if number else 2, **RESUME).messages
        assert words in messages
        assert str(path) in messages
    mended = Run(problem, out, **REPLACE)
    assert (starts(mended)["map"], starts(mended)["eigenpairs"]) == ("result", "scratch")
    assert answers(mended.summary) == pytest.approx(answers(finished.summary), rel=1e-7)


def test_files_of_format_1_still_serve(tmp_path):
    # They were written once, by the first release with this format. Never write them again.
    folder = shutil.copytree(Path(__file__).with_name("stored_format_1"), tmp_path / "case")
    anew = Run(folder / "problem.toml", tmp_path / "anew")
    for name, start in ("finished", "result"), ("unfinished", "checkpoint"):
        run = Run(folder / "problem.toml", folder / name, **RESUME)
        assert starts(run)["map"] == start
        assert starts(run)["eigenpairs"] == start.replace("checkpoint", "scratch")
        assert answers(run.summary) == pytest.approx(answers(anew.summary), rel=1e-6)
