"""What only a whole process shows: imports, signals, ranks, devices and the end of the interpreter."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from small_problem import EXAMPLES


def launch(arguments, ranks=1, folder=None, **variables):
    environment = {**os.environ, **variables}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    command = [*(["mpirun", "-n", str(ranks)] if ranks > 1 else []), sys.executable, *arguments]
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=200)


def script(text, first=""):
    return ["-c", f"{first}\nimport numpy as np, infem\nfrom small_problem import *\n{textwrap.dedent(text)}"]


def output_of(arguments, **options):
    result = launch(arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_example_prints_the_same_on_any_hardware(tmp_path):
    lines = []
    for options in {"INFEM_DEVICE": "cpu"}, {"INFEM_DEVICE": "opencl"}, {"ranks": 2}:
        lines.append(output_of([EXAMPLES / "python/source_2d.py"], folder=tmp_path, **options))
        assert (tmp_path / "source_2d.png").read_bytes().startswith(b"\x89PNG")
        (tmp_path / "source_2d.png").unlink()
    assert re.fullmatch(r"\d+ Newton iterations, \d+ CG, J = \d\.\d{8}e\+\d\d\n", lines[0])
    assert lines == [lines[0]] * 3


def test_importing_starts_nothing_and_the_device_can_change_at_any_time():
    text = """
        import mpi4py, os, sys
        mpi4py.rc.initialize = False
        from mpi4py import MPI
        infem.print("once")
        assert not MPI.Is_initialized() and "libOpenCL" not in open("/proc/self/maps").read()
        problem = small()
        problem.laplace(problem.find_map().parameter, rank=12)
        assert not {"scipy", "matplotlib"} & sys.modules.keys()
        os.environ["INFEM_DEVICE"] = "opencl"
        report = infem.hardware(device_memory="64MiB", solves="cpu")
        assert (report.kernels, report.solves, report.device_memory_bytes) == ("opencl", "cpu", 2**26), report
        advice = problem.plan(device_memory="1kB").failure
        assert "raise device_memory" in advice and "--" not in advice, advice
        assert problem.hardware().kernels == infem.hardware(device="cpu").kernels == "cpu"
    """
    assert output_of(script(text), INFEM_DEVICE="cpu") == "once\n"


def test_threads_spin_briefly():
    text = "import os; del os.environ['OMP_WAIT_POLICY']; import infem; assert 'GOMP_SPINCOUNT' not in os.environ"
    result = launch(["-c", text], OMP_DISPLAY_ENV="verbose", OMP_WAIT_POLICY="passive")
    assert result.returncode == 0
    assert "GOMP_SPINCOUNT = '3000'" in result.stderr


INTERRUPTED = """
    import os, signal, threading, time
    problem = small()
    cost = problem.find_map().cost
    is_first = problem.hardware().rank == 0

    def is_interrupted(work):
        if is_first:  # the timer's thread can run only if the call has let go of the GIL
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            work()
        except KeyboardInterrupt:
            return True

    def endless(*arguments):
        while is_first:
            time.sleep(0.01)
        return 0

    assert is_interrupted(lambda: problem.prior_samples(10**6))
    assert is_interrupted(lambda: problem.find_map(callback=endless))
    assert is_interrupted(lambda: problem.interpolate(endless))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler and problem.find_map().cost == cost
    os.write(1, b"usable ")
"""
TAKES_SIGNAL = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job ignores it


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_stops_a_call_on_every_rank(ranks):
    assert output_of(script(INTERRUPTED, TAKES_SIGNAL), ranks=ranks) == "usable " * ranks


def test_ctrl_c_stops_a_search_within_an_iteration():
    text = """
        import io, os, sys
        class Signals(io.StringIO):
            def write(self, text):  # from inside the library, at each Newton step
                if len(steps) == 2:
                    os.kill(os.getpid(), signal.SIGINT)
        problem, steps = small(), []
        assert problem.find_map().newton_iterations > 3
        sys.stderr = Signals()
        try:
            problem.find_map(verbose=True, callback=lambda step, m: steps.append(step))
        except KeyboardInterrupt:
            print(len(steps))
    """
    assert output_of(script(text, TAKES_SIGNAL)) in ("2\n", "3\n")


def test_ranks_share_results_and_errors_and_may_split():
    text = """
        world = MPI.COMM_WORLD
        together = small()
        half = world.Split(world.rank)
        alone = together.replace(communicator=half)
        half.Free()
        assert (together.hardware().ranks, alone.hardware().ranks) == (2, 1)
        m = together.find_map().parameter
        np.testing.assert_allclose(m, alone.find_map().parameter, atol=1e-7)
        if world.rank == 1:
            np.testing.assert_allclose(together.evaluate("m", together.coordinates("m"), m), m, atol=1e-12)

        def error_of(work):
            try:
                work()
            except Exception as error:
                return world.allgather(type(error).__name__)

        assert error_of(lambda: together.forward(m + 1e3)) == ["SolveError"] * 2
        assert error_of(lambda: together.cost(m + world.rank)) == ["InputError"] * 2
        on_one = ["ZeroDivisionError", "InputError"]
        assert error_of(lambda: small(lambda u, m: diffusion(u, m) * (1 / world.rank))) == on_one
        assert error_of(lambda: together.find_map(callback=lambda step, m: 1 / world.rank)) == on_one
        assert together.find_map(callback=lambda step, m: world.rank == 0).newton_iterations == 0
        infem.print("agreed")
    """
    assert output_of(script(text, "from mpi4py import MPI"), ranks=2) == "agreed\n"


def test_an_uncaught_exception_on_one_rank_ends_the_job():
    text = """
        problem = small()
        if problem.hardware().rank == 1:
            raise LookupError("only here")
        problem.find_map()
    """
    result = launch(script(text), ranks=2)
    assert result.returncode != 0
    assert "LookupError: only here" in result.stderr


def test_objects_may_die_in_any_order_and_in_any_thread():
    text = """
        import gc, itertools, threading, weakref

        class Model:
            def __init__(self):
                self.problem = small(self.residual)
                self.fit = self.problem.find_map(callback=lambda step, m: self)
                self.posterior = self.problem.laplace(self.fit.parameter, rank=12)
            def residual(self, u, m):
                self.kept = u
                return diffusion(u, m)

        cycle = weakref.ref(Model())
        gc.collect()
        assert cycle() is None

        gc.disable()
        problem = small()
        try:
            problem.find_map(callback=lambda step, m: 1 / 0)
        except ZeroDivisionError:
            pass
        failed = weakref.ref(problem)
        del problem
        assert failed() is None  # without waiting for the collector

        for order in itertools.permutations(range(3)):
            problem = small()
            m = problem.find_map().parameter
            held = dict(enumerate([problem.mass, problem.hessian(m), problem.laplace(m, rank=12).covariance]))
            products = {i: operator @ m for i, operator in held.items()}
            del problem
            for i in order:
                thread = threading.Thread(target=held.__delitem__, args=(i,))
                thread.start()
                assert all(np.array_equal(held[j] @ m, products[j]) for j in order[order.index(i) + 1 :])
                thread.join()

        left_at_exit = Model()
        def for_ever():
            while True:
                left_at_exit.problem.find_map(callback=lambda step, m: busy.set())
        busy = threading.Event()
        threading.Thread(target=for_ever, daemon=True).start()
        busy.wait()
        print("done")
    """
    assert output_of(script(text)) == "done\n"


@pytest.mark.parametrize("first", ["from mpi4py import MPI", ""], ids=["mpi4py first", "infem first"])
def test_objects_may_outlive_mpi(first):
    text = """
        problems = [small(solver=infem.Solver("amg")) for _ in range(2)]
        posteriors = [problem.laplace(problem.find_map().parameter, rank=12) for problem in problems]
        from mpi4py import MPI
        MPI.Finalize()
        try:
            problems[0].prior_mean()
        except infem.InputError as error:
            infem.print(error)
        del problems[0], posteriors[0]
    """
    assert output_of(script(text, first), ranks=2) == "MPI has been finalized, and infem cannot work without it\n"
