"""Problem and Posterior against dense algebra, the problem file and the command line."""

import ast
import dataclasses
import json
import os
import pickle
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from small_problem import EXAMPLES, SIDES, diffusion, small

import infem
from infem import (
    Box,
    Data,
    Dirichlet,
    InputError,
    Known,
    Map,
    Mesh,
    NodeFunction,
    Pde,
    Prior,
    Space,
    Synthetic,
    Term,
    _core,
    _definition,
    _problem,
    grad,
    inner,
    test,
)

SOURCE_2D = EXAMPLES / "source-2d"


@pytest.fixture(scope="module")
def problem():
    return small()


@pytest.fixture(scope="module")
def fit(problem):
    return problem.find_map()


def dense(operator):
    return operator @ np.eye(operator.shape[1])


def test_source_2d_is_the_problem_of_its_file(tmp_path):
    def residual(u, m, x, y):
        f = 1 + 8 * np.exp(-30 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
        return np.exp(m) * inner(grad(u), grad(test(u))) - f * test(u)

    rows = np.loadtxt(SOURCE_2D / "observations.csv", delimiter=",", skiprows=1)
    problem = small(
        residual,
        mesh=Mesh(box=Box([48, 48])),
        prior=Prior(gamma=1, delta=8, robin=True),
        data=Data(points=rows[:, :2], value=rows[:, 2], noise_std=0.00138483),
    )
    fit = problem.find_map()
    command = [os.environ["INFEM_PROGRAM"], "run", SOURCE_2D / "problem.toml", "--out", tmp_path]
    subprocess.run(
        [*command, "--set", "laplace={rank=1,samples=0,variance_samples=2}"], check=True, capture_output=True
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert fit.cost == pytest.approx(summary["map"]["cost"], rel=1e-12)

    expected = json.loads((SOURCE_2D / "expected.json").read_text())
    tolerance = expected["rtol"]
    assert {"state": problem.state_dofs, "parameter": problem.parameter_dofs} == expected["dofs"]
    for key, value in expected["map"].items():
        assert getattr(fit, key) == pytest.approx(value, rel=tolerance["map"])
    posterior = problem.laplace(fit.parameter, rank=38)
    assert posterior.eigenvalues[:10] == pytest.approx(expected["eigenvalues"], rel=tolerance["eigenvalues"])
    probes = {key: [probe[key] for probe in expected["probes"]] for key in expected["probes"][0]}
    assert problem.evaluate("m", probes["at"], fit.parameter) == pytest.approx(probes["map"], tolerance["probes_map"])
    variances = posterior.variances_at(probes["at"])
    assert variances.prior == pytest.approx(probes["prior_variance"], rel=tolerance["probes_variance"])
    assert variances.posterior == pytest.approx(probes["posterior_variance"], rel=tolerance["probes_variance"])
    check = problem.verify(*(problem.interpolate(expected["verify"].pop(key)) for key in ("at", "direction")))
    assert check
    for key, value in expected["verify"].items():
        assert getattr(check, key) == pytest.approx(value, rel=tolerance["verify"])


def test_forward_meets_a_closed_form():
    problem = small(prior=None, data=None)
    x = problem.coordinates("u")[:, 0]
    state = problem.forward([np.log(2)] * problem.parameter_dofs)
    np.testing.assert_allclose(state, x * (1 - x), atol=1e-12)
    slope = problem.evaluate(lambda u: grad(u), [[[0.25, 0.3], [2, 2]]], state=state)
    np.testing.assert_allclose(slope, [[[0.5, 0], [np.nan, np.nan]]], atol=1e-11)
    with pytest.raises(InputError, match="needs a prior"):
        problem.find_map()


def test_cost_and_operators(problem):
    m = problem.prior_samples(2, seed=3)[1]
    scaled = (problem.observe(m) - problem.observed) / problem.noise_std
    assert problem.cost(m) == pytest.approx((scaled @ scaled + m @ problem.precision @ m) / 2, rel=1e-10)
    identity = np.eye(problem.parameter_dofs)
    assert dense(problem.mass).sum() == pytest.approx(1)  # the area
    np.testing.assert_allclose(dense(problem.mass_inverse @ problem.mass), identity, atol=1e-9)
    np.testing.assert_allclose(dense(problem.covariance @ problem.precision.T), identity, atol=1e-7)
    step = 1e-5 * problem.prior_samples(1)[0]
    change = (problem.gradient(m + step) - problem.gradient(m - step)) / 2
    np.testing.assert_allclose(problem.hessian(m) @ step, change, atol=1e-6 * abs(change).max())
    np.testing.assert_array_equal(problem.mass @ (1j * m), 1j * (problem.mass @ m))


def test_scipy_finds_the_same_map_point(problem, fit):
    found = scipy.optimize.minimize(
        problem.cost, problem.prior_mean(), jac=problem.gradient, hess=problem.hessian, method="trust-ncg", tol=1e-6
    )
    np.testing.assert_allclose(found.x, fit.parameter, atol=1e-6)


def test_the_posterior_is_the_inverse_hessian(problem, fit):
    hessian, precision = dense(problem.hessian(fit.parameter, gauss_newton=True)), dense(problem.precision)
    posterior = problem.laplace(fit.parameter, rank=12, hessian="gauss-newton")  # as many as there are readings
    values = scipy.linalg.eigvalsh(hessian - precision, precision)[::-1]
    np.testing.assert_allclose(posterior.eigenvalues, values[:12], rtol=1e-3, atol=1e-6)
    vectors = posterior.eigenvectors()
    np.testing.assert_allclose(vectors @ precision @ vectors.T, np.eye(12), atol=1e-6)
    covariance = np.linalg.inv(hessian)
    np.testing.assert_allclose(dense(posterior.covariance), covariance, atol=1e-4 * covariance.max())
    np.testing.assert_allclose(posterior.variances().posterior, np.diag(covariance), rtol=1e-3)
    whitened = (posterior.samples(300, seed=2) - posterior.mean) @ np.linalg.cholesky(hessian)
    assert whitened.var() == pytest.approx(1, abs=0.06)  # four standard errors
    assert posterior.samples(0).shape == (0, problem.parameter_dofs)


def test_arrays_in_and_out(problem):
    whole = np.arange(problem.parameter_dofs) % 2
    cost = problem.cost(whole.astype(float))
    for given in whole, whole.tolist(), whole.astype(">f4"), np.repeat(whole * 1.0, 2)[::2]:
        assert problem.cost(given) == cost
    for result in lambda: problem.gradient(whole), problem.prior_mean, lambda: problem.coordinates("m"):
        first = result()
        assert (type(first), first.dtype) == (np.ndarray, np.float64)
        kept = first.copy()
        first += 1
        np.testing.assert_array_equal(result(), kept)
    with pytest.raises(ValueError, match="read-only"):
        problem.observed[0] = 1
    for bad in whole[1:], whole * 1j, whole * np.nan, [], None, "m", whole.reshape(2, -1), np.ma.masked_equal(whole, 1):
        with pytest.raises(InputError, match="the parameter"):
            problem.cost(bad)


def test_several_parameters_and_components():
    def residual(u, m, load):
        return np.exp(m) * inner(grad(u), grad(test(u))) - load @ test(u)

    problem = small(
        residual,
        state={"u": Space(components=2)},
        parameter={"m": Space(), "load": Space("L2", components=2)},
        prior={"m": Prior(std=1, correlation_length=0.5, mean=0.5), "load": Prior(std=1)},
        data={"synthetic": Synthetic(), "flow": Data(synthetic=Synthetic(points=3), noise_std=0.1)},
    )
    parameter = problem.interpolate({"load": lambda x, y: [x, 2 * y]})
    parts = problem.split(parameter, problem.forward(parameter))
    np.testing.assert_allclose(parts["load"], problem.coordinates("load") * [1, 2])
    np.testing.assert_array_equal(parts["m"], 0.5)
    assert parts["u"].shape == (30, 2)
    assert np.shares_memory(parts["load"], parameter)
    assert problem.split(problem.prior_samples(3))["load"].shape == (3, 20, 2)
    assert [(own.name, own.count, own.components) for own in problem.sensors] == [("flow", 3, 2)]


@pytest.mark.parametrize("cells", [[1, 2], [3, 3]])  # with the first there are as many nodes as components
def test_node_functions_may_return_components_in_any_usual_way(cells):
    problem = small("u*test(u) - m[0]*test(u)", mesh=Mesh(box=Box(cells)), parameter={"m": Space("L2", components=2)},
                    prior=None, data=None)  # fmt: skip
    centres = problem.coordinates("m")
    for function, expected in [
        (lambda x, y: [x, y], centres),
        (lambda x, y: np.array([x, y]), centres),
        (lambda x, y: np.column_stack([x, y]), centres),
        (lambda x, y: [(a, b) for a, b in zip(x, y)], centres),
        (lambda x, y: (x, 0), centres * [1, 0]),
        (lambda x, y: [3, 4], centres * 0 + [3, 4]),
    ]:
        np.testing.assert_array_equal(problem.split(problem.interpolate(NodeFunction(function)))["m"], expected)


def test_a_mesh_and_fields_from_arrays():
    lines = np.linspace(0, 1, 4)
    vertices = np.stack(np.meshgrid(lines, lines), axis=-1).reshape(-1, 2)
    cells = np.arange(16).reshape(4, 4)[:3, :3].reshape(-1, 1) + np.array([0, 1, 5, 4])
    mesh = Mesh(
        vertices=vertices,
        cells=cells,
        point_data={"height": vertices[:, 1]},
        regions={"first": np.arange(9) < 1},
        boundaries={"left": np.array([[0, 4], [4, 8], [8, 12]]), "right": lambda x: x > 0.999},
    )
    known = {
        "a": Known(array="height"),
        "b": Known(function=lambda x, y: np.interp(x, [0, 1], [1, 3])),
        "c": Known(axes=[lines, lines], values=np.add.outer(lines, 2 * lines)),
    }
    pde = Pde(diffusion, define={"d": {"first": 5, "default": 6}}, dirichlet=SIDES)
    problem = small(mesh=mesh, known=known, pde=pde, prior=Prior(gamma=1, delta=1, mean=NodeFunction(np.hypot)))
    np.testing.assert_array_equal(problem.coordinates("m"), vertices)
    np.testing.assert_allclose(problem.prior_mean(), np.hypot(*vertices.T))
    np.testing.assert_allclose(problem.evaluate(lambda a, b, c, d: [a, b, c, d], [0.1, 0.2]), [0.2, 1.2, 0.5, 5])
    x = problem.coordinates("u")[:, 0]
    np.testing.assert_allclose(problem.forward(np.zeros(16)), 2 * x * (1 - x), atol=1e-12)
    with pytest.raises(ZeroDivisionError):
        problem.replace(prior=Prior(gamma=1, delta=1, mean=NodeFunction(lambda x, y: 1 / 0)))


def test_callbacks(problem, fit):
    seen = []
    problem.find_map(callback=lambda step, m: seen.append((step, problem.cost(m))))
    assert tuple(step for step, _ in seen) == fit.history
    assert [cost for _, cost in seen] == pytest.approx([step.cost for step in fit.history], rel=1e-6)
    stopped = problem.find_map(callback=lambda step, m: np.int64(step.iteration) < 2)
    assert (stopped.newton_iterations, stopped.converged) == (2, False)
    with pytest.raises(ZeroDivisionError):
        problem.find_map(callback=lambda step, m: 1 / 0)
    assert problem.find_map().cost == fit.cost


def test_it_is_quiet_but_for_warnings(problem, capfd):
    with pytest.warns(infem.InfemWarning) as caught:
        assert not problem.find_map(max_iterations=1).converged
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"), pytest.raises(infem.InfemWarning):
        problem.find_map(max_iterations=1)
    assert capfd.readouterr() == ("", "")


def test_verbose_streams_as_it_goes(problem, fit, capsys, monkeypatch):
    so_far = []
    problem.find_map(verbose=True, callback=lambda step, m: so_far.append(capsys.readouterr().err))
    assert all(so_far)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("infem._progress.SECONDS_BETWEEN_REDRAWS", 0)
    problem.laplace(fit.parameter, rank=5, verbose=True)
    assert re.search(r"\r.* \[[#.]{20}\] \d+ of \d+ *\r +\r", capsys.readouterr().err)


def test_errors(problem):
    prior = Prior(gamma=-1, delta=1)
    line = Path(__file__).read_text().splitlines().index("    prior = Prior(gamma=-1, delta=1)") + 1
    with pytest.raises(InputError, match=rf"test_problem\.py:{line}: prior\.gamma"):
        problem.replace(prior=prior)
    with pytest.raises(infem.SolveError):
        problem.forward(np.full(problem.parameter_dofs, 1e3))
    with pytest.raises(infem.ResourceError):
        problem.replace(mesh=Mesh(box=Box([10**5, 10**5])))
    endless = []
    endless.append(endless)
    for changes, message in [
        ({"device": "abacus"}, "abacus"),
        ({"threads": 1.5}, "threads"),
        ({"communicator": 0}, "mpi4py"),
        ({"state": Space()}, "needs a name"),
        ({"prior": Prior}, "the class Prior"),
        ({"prior": Prior(gamma={1}, delta=1)}, r"prior\.gamma: .* found set"),
        ({"prior": Prior(gamma=endless, delta=1)}, "nested deeper"),
        ({"pde": Pde(diffusion, boundary=Term("test(u)", on="tpo"))}, "tpo"),
    ]:
        with pytest.raises(InputError, match=message):
            problem.replace(**changes)
    with pytest.raises(TypeError, match="devcie"):
        problem.replace(devcie="cpu")
    with pytest.raises(AttributeError, match="replace"):
        problem.prior = prior
    assert pickle.loads(pickle.dumps(InputError("text"))).args == ("text",)


def test_a_file_loads_into_the_same_objects(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    loaded = infem.load("source-2d/problem.toml", ["mesh.box.cells=[4,4]", "laplace.rank=3"])
    monkeypatch.chdir(tmp_path)
    assert loaded.mesh == Mesh(box=Box([4, 4], element="quadrilateral")) != Mesh(box=Box([4, 4]))
    assert loaded.state == {"u": Space("H1", order=2)}
    assert loaded.pde.dirichlet == [Dirichlet(field="u", on=["left", "right"], value="0")]
    assert repr(loaded.prior) == "Prior(kind='bilaplacian', mean='0', gamma=1.0, delta=8.0, robin=True)"

    noisier = loaded.replace(data=dataclasses.replace(loaded.data, noise_std=2 * loaded.data.noise_std))
    assert noisier.cost(np.zeros(25)) == pytest.approx(loaded.cost(np.zeros(25)) / 4)
    with pytest.raises(InputError, match=r"problem\.toml:16: pde\.residual"):
        loaded.replace(parameter={"k": Space()})
    with pytest.raises(InputError, match=r"the nearest known key is prior\.gamma"):
        infem.load(SOURCE_2D / "problem.toml", "prior.gama=1")

    summary = noisier.run("out")
    assert summary == json.loads((tmp_path / "out/summary.json").read_text())
    assert "<b>MAP point</b>" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert summary["map"]["cost"] == pytest.approx(noisier.find_map().cost, rel=1e-12)
    assert loaded.plan(mesh=Mesh(box=Box([500, 500])))["dofs"]["parameter"] == 501**2
    assert loaded.replace(map=Map(rel_tolerance=0.5)).find_map().newton_iterations < loaded.find_map().newton_iterations


def test_every_example_loads_into_classes():
    def is_classes(value):
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        return all(isinstance(part, _definition.Keys) for part in parts)

    files = sorted(EXAMPLES.glob("*/problem.toml"))
    assert files
    for file in files:
        tables = infem._values.read_file(file, [])
        assert all(is_classes(table) for key, table in tables.items() if key != "experiments"), file  # users' names
        pde = tables["pde"]
        assert all(is_classes(terms or []) for terms in (pde.region, pde.boundary, pde.facet, pde.point, pde.dirichlet))
        assert pickle.loads(pickle.dumps(tables)) == tables


def test_the_classes_have_the_keys_of_the_cpp_structs():
    header = (EXAMPLES.parent / "src/infem/definition.hpp").read_text()
    structs = {
        name: re.findall(r"(\w+)\{\}", re.sub(r"//.*", "", body))
        for name, body in re.findall(r"struct (\w+) \{(.*?)\n\};", header, re.DOTALL)
    }
    assert structs.pop("Definition") == [*_problem.TABLES, "place"]
    assert {cls.__name__ for cls in _definition.Keys.__subclasses__()} == {*structs, "Table"}
    for name, keys in structs.items():
        assert {field.name.removesuffix("_") for field in dataclasses.fields(getattr(infem, name))} == set(keys), name


@pytest.mark.parametrize(
    ("cls", "tables"),
    [
        (Mesh, lambda keys: {"mesh": keys}),
        (Box, lambda keys: {"mesh": Mesh(box=keys)}),
        (Space, lambda keys: [{"state": {"u": keys}}, {"parameter": {"m": keys}}]),
        (Known, lambda keys: {"known": {"k": keys}}),
        (infem.Table, lambda keys: {"table": {"k": keys}}),
        (Pde, lambda keys: {"pde": keys}),
        (Term, lambda keys: {"pde": Pde(diffusion, boundary=keys)}),
        (infem.PointTerm, lambda keys: {"pde": Pde(diffusion, point=keys)}),
        (Dirichlet, lambda keys: {"pde": Pde(diffusion, dirichlet=keys)}),
        (infem.Continuation, lambda keys: {"pde": Pde(diffusion, continuation=keys)}),
        (infem.Time, lambda keys: {"time": keys}),
        (infem.ExperimentFile, lambda keys: {"experiments": {"file": "a.csv", **keys}}),
        (Prior, lambda keys: {"prior": keys}),
        (Data, lambda keys: {"data": keys}),
        (Synthetic, lambda keys: {"data": Data(synthetic=keys)}),
        (infem.Noise, lambda keys: {"data": Data(synthetic=Synthetic(points=3), noise=keys)}),
        (Map, lambda keys: {"map": keys}),
        (infem.Laplace, lambda keys: {"laplace": keys}),
        (infem.Solver, lambda keys: {"solver": keys}),
        (infem.Output, lambda keys: {"output": keys}),
    ],
)
def test_the_classes_have_the_keys_of_the_reader(cls, tables):
    places, keys = tables({"q" * 30: 1}), set()
    for place in places if isinstance(places, list) else [places]:
        with pytest.raises(InputError, match="the known keys here are") as caught:
            small(**place)
        keys.update(str(caught.value).split(" are ")[-1].split(", "))
    assert {field.name.removesuffix("_") for field in dataclasses.fields(cls)} == keys


def test_the_stub_describes_the_bindings():
    def described(body, owner):
        names = set()
        for node in body:
            if isinstance(node, ast.ClassDef):
                described(node.body, getattr(owner, node.name))
            elif isinstance(node, ast.FunctionDef):
                signature = getattr(owner, node.name).__nb_signature__[0][0]
                count = len(re.findall(r"\bself\b|\barg\d*:", signature))
                assert len(node.args.posonlyargs + node.args.args) == count, signature
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Assign):
                names.add(node.targets[0].id if isinstance(node, ast.Assign) else node.name)
        assert names - {"__init__"} == {name for name in dir(owner) if not name.startswith("_")}

    described(ast.parse((Path(infem.__file__).parent / "_core.pyi").read_text()).body, _core)


def test_reprs_are_short_and_public_names_documented(problem, fit):
    posterior = problem.laplace(fit.parameter, rank=3)
    data = Data(points=np.zeros((500, 2)), value=list(range(500)), observe=diffusion)
    assert repr(data) == "Data(points=<array of 500 by 2>, observe=diffusion, value=[0, 1, 2, 3, 4, 5, 6, 7, ...])"
    results = [problem, fit, posterior, posterior.variances(), problem.verify(), problem.hardware(), problem.mass]
    for shown in map(repr, [*results, problem.fields, problem.sensors, problem.plan()]):
        assert " at 0x" not in shown
        assert len(shown.splitlines()) < 40
    manual = (EXAMPLES.parent / "docs/python.md").read_text()
    for owner in infem, infem.plot, problem, posterior:
        for name in getattr(owner, "__all__", None) or [name for name in dir(owner) if not name.startswith("_")]:
            assert re.search(rf"[`.]{name}\b", manual), name
