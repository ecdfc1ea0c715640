"""Tables, inner solves and networks in a problem file."""

import numpy as np
import pytest
from harness import OPENCL, forward, infem, overrides, small_problem, verify
from scipy.interpolate import CubicSpline, PchipInterpolator

X = np.array([0.05, 0.1, 0.32, 0.4, 0.75, 0.8, 0.95])
Y = np.array([1.0, 1.1, 2.5, 2.4, 2.4, 1.2, 1.5])
TABLE = f"[table.k]\nx = {X.tolist()}\ny = {Y.tolist()}\n"
FROM_FILE = '[table.k]\nfile = "k.csv"\ncolumns = { x = "Depth", y = "k" }\n'


def conductivity(law):
    return f'pde.residual="({law}) * inner(grad(u), grad(test(u))) - 4*test(u)"'


def network(width):
    """The definitions of a network's layers, and its output."""
    random = np.random.default_rng(5)
    layers, inputs = "", "[u, m]"
    for name, count in (("a", 2), ("b", width)):
        weights = random.normal(size=(width, count)) / count**0.5
        layers += f'{name} = "{weights.tolist()} * {inputs}"\n'
        inputs = "[" + ", ".join(f"tanh({name}[{i}])" for i in range(width)) + "]"
    return f"[pde.define]\n{layers}", f"exp(dot({(random.normal(size=width) / width).tolist()}, {inputs}))"


@pytest.mark.parametrize("interpolation", ["spline", "monotone"])
def test_a_table_from_a_file_is_scipys_curve_with_tangents_beyond(interpolation, tmp_path):
    rows = [f"{x};{y}".replace(".", ",") for x, y in zip(X[::-1], Y[::-1])]
    (tmp_path / "k.csv").write_text("\n".join(["Depth (m);k", *rows, "0,5;NA"]))
    problem = small_problem(tmp_path, stages=FROM_FILE + f'interpolation = "{interpolation}"\n')
    run = forward(problem, 'output.fields={curve = "k(x)", slope = "grad(k(x))[0]"}')
    assert "skipped 1 row" in run.messages
    fields = run.fields()
    x = fields["points"][:, 0]
    curve = CubicSpline(X, Y, bc_type="natural") if interpolation == "spline" else PchipInterpolator(X, Y)
    inside = np.clip(x, X[0], X[-1])
    assert fields["curve"] == pytest.approx(curve(inside) + curve(inside, 1) * (x - inside), abs=1e-12)
    assert fields["slope"] == pytest.approx(curve(inside, 1), abs=1e-11)


def test_a_table_a_solve_and_a_network_verify_alike_on_the_cpu_and_through_opencl(tmp_path):
    layers, output = network(10)
    problem = small_problem(tmp_path, stages=TABLE + layers)
    law = conductivity(f"(1 + 0.1*k(u)) * solve(s, s + s^3 - 1 - {output}, 1)")
    cpu, device = verify(problem, law), verify(problem, law, env=OPENCL)
    assert (cpu["passed"], device["passed"], device["device"]["kernels"]) == (True, True, "opencl")
    for key in ("cost", "slope", "curvature"):
        assert device[key] == pytest.approx(cpu[key], rel=1e-9)


def test_solves_serve_sensors_and_boundary_values_through_definitions(tmp_path):
    problem = small_problem(tmp_path, stages="")

    def check(root, *settings):
        dirichlet = f'pde.dirichlet=[{{on = ["left", "right"], value = "{root.replace("@", "x + m")}"}}]'
        return verify(problem, dirichlet, f'data.observe="{root.replace("@", "u")}"', *settings)

    found = check("solve(s, sinh(s) - (@), 0) + two", 'pde.define={two = "solve(r, cube - 8, 1)", cube = "r^3"}')
    expected = check("asinh(@) + 2")
    for key in ("cost", "slope", "curvature"):
        assert found[key] == pytest.approx(expected[key], rel=1e-10)


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ([conductivity("solve(s, s^2 + exp(m), 1)")], 3, "The inner solve(...) may have found no root"),
        ([conductivity("k(u)"), 'table.k.outside="error"'], 3, "read beyond its ends"),
        (["table.k.x=[1, 2, 3, 4, 5, 6, 3]"], 2, "x = 3 twice, at entry 2 and entry 6"),
        (["table.k.y=[1, 2]"], 2, "7 of x and 2 of y"),
        (["table.u={x = [0, 1], y = [0, 1]}"], 2, "a field has this name"),
        (['pde.define.k="1"'], 2, "a table has this name"),
        ([conductivity("k")], 2, "k is a table"),
        (['pde.define.unused="s^2"'], 2, 'unknown name "s"'),
    ],
)
def test_faults_are_named(settings, status, words, tmp_path):
    assert words in infem("verify", small_problem(tmp_path, stages=TABLE), *overrides(settings), status=status).stderr
