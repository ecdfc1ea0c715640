"""Functions of traced values against the same functions of NumPy's arrays."""

import functools
import math
import traceback

import numpy as np
import pytest
import scipy.interpolate
import scipy.optimize
import scipy.special
from small_problem import SIDES, diffusion, small

import infem
from infem import Data, InputError, Pde, Traced, grad, inner, test

RANDOM = np.random.default_rng(1)
POINTS = RANDOM.uniform(0.05, 0.95, (6, 2))
W = RANDOM.normal(size=(4, 3))


@pytest.fixture(scope="module")
def problem():
    return small()


def operands(x, y):
    """A scalar in (0, 1), a scalar of either sign, a vector and a regular matrix."""
    v = np.stack([x, y - 0.5, x * y + 1])
    return x, 3 * y - 1.5, v, np.outer(v, v[::-1]) + np.diag([3.0, 4, 5])


def assert_traces(problem, function):
    def flat(x, y):
        return np.ravel(function(*operands(x, y)))

    expected = np.array([flat(*point) for point in POINTS], float)
    np.testing.assert_allclose(problem.evaluate(flat, POINTS).reshape(expected.shape), expected, 1e-12, 1e-14)
    shapes = []
    problem.evaluate(lambda x, y: shapes.append(np.shape(function(*operands(x, y)))) or 0, POINTS)
    assert shapes == [np.shape(function(*operands(*POINTS[0])))]


OF_ANY = """negative positive absolute fabs exp exp2 expm1 sin cos tan tanh sinh cosh arctan arcsinh square reciprocal
    cbrt floor ceil rint trunc sign radians degrees deg2rad rad2deg conjugate logical_not sinc"""
OF_FRACTIONS = "log log2 log10 log1p sqrt arcsin arccos arctanh"
OF_TWO = """add subtract multiply divide minimum maximum fmin fmax arctan2 hypot logaddexp logaddexp2 less less_equal
    greater greater_equal logical_and logical_or logical_xor floor_divide remainder fmod copysign heaviside"""


def named(module, names):
    return [getattr(module, name) for name in names.split()]


def test_ufuncs(problem):
    for f in named(np, OF_ANY):
        assert_traces(problem, lambda a, b, v, A, f=f: f(b * v))
    for f in named(np, OF_FRACTIONS):
        assert_traces(problem, lambda a, b, v, A, f=f: f(a))
    for f in named(np, OF_TWO):
        assert_traces(problem, lambda a, b, v, A, f=f: np.stack([f(v, b), f(W[0], v)]))
    for f in named(scipy.special, "erf erfc ndtr expit log_expit exp10"):
        assert_traces(problem, lambda a, b, v, A, f=f: f(b * v))


def assigned(a, b, v, A):
    result = np.zeros_like(A)
    row = result[1]
    row += v  # through a view
    result[0, 0] = a
    result[:, 2] *= b
    result[2, :2] = [b, 7]
    total = a
    total += 1  # which leaves `a` alone
    return result + total * a


FUNCTIONS = """
    v * A + v[:, None] / 2 - 1
    a ** v + 2 ** v + v ** 3 + np.arccosh(1 + a)
    A @ v + v @ A + W.T @ (W @ v)
    np.stack([A, A.T]) @ A[:, :2]
    A[::-1, [0, 2]].T.reshape(-1)
    sum(entry for row in A for entry in row) + len(v)
    np.where((v > 0.4) & ~(v > 1.2) | (b < 0), v, W[0])
    np.clip(A, 0.2, a + 1) + v.clip(max=0.3) + np.clip(b, 0, np.inf)
    np.select([v < 0, v < 1], [v, -v], 5)
    np.piecewise(v, [v < 0.5, v < 0], [lambda t: t**2, 2, lambda t: -t])
    A.sum(axis=0) + A.sum() + np.sum(A, -1, keepdims=True) + np.add.reduce(A)
    A.prod(1) + A.mean(0) + np.mean(v) + A.max(0) + np.min(A) + np.std(v) + A.var(1, ddof=1)
    np.average(A, 0, v) + np.any(v < 0) + 2 * np.all(A > 0, axis=1)
    np.dot(A, v) + v.dot(v) + np.dot(2, v) + np.inner(A, A) + np.vdot(A, A) + np.vecdot(A, v)
    np.tensordot(np.multiply.outer(v, A), W, ([0], [1]))
    np.einsum("ij,j", A, v) + np.einsum("ii", A) + np.einsum("ii->i", A) + np.einsum("ji", A)
    np.einsum("ij,kj,k...->...i", A, W, np.outer(W[:, 0], v[:2]))
    np.cross(v, A[0]) + np.cross(W[0], v) + np.trace(A) + np.diagonal(A) + np.kron(v, [2.0])
    np.concatenate([v, [a, 1.5], W[0], np.hstack([b, v]), np.pad(v, 1), np.tile(v, 2)])
    np.cumsum(v) + np.cumprod(v) + np.roll(v, 1) + np.flip(v) + np.diff(v)[0] + np.trapezoid(v, W[0])
    np.sort(A - 3 * b * np.eye(3), axis=0) + np.triu(A) + np.round(v, 1)
    np.array([[a, 1], [b, a]]) @ v[:2] + np.exp(np.asarray(v[:2])) + W[:2, :2] @ np.array([a, b])
    np.polyval([1, -2, 3], v) + np.polyval(v, b) + np.polynomial.Chebyshev([1, 2, 3], [0, 2])(a)
    np.linalg.norm(v) + np.linalg.norm(A) + np.linalg.norm(A, 3, axis=0) + np.linalg.norm(v, np.inf)
    np.linalg.inv(A) + np.linalg.det(A) + np.linalg.solve(A, v) + np.linalg.solve(W[:3], A)
    np.linalg.inv(np.kron(A[:2, :2], A[1:, 1:])) + np.linalg.matrix_power(A, -2)[0, 1]
    np.logaddexp(0, 2000 * b) + scipy.special.expit(2000 * b) + scipy.special.logit(a) + scipy.special.xlogy(b, a)
    scipy.special.huber(0.4, v) + scipy.special.pseudo_huber(0.4, v) + scipy.special.softplus(v)
    infem.inner(A, A.T) + infem.dot(v, A) + infem.sym(A) + infem.tr(A) + infem.transpose(A)
    infem.where(b > 0, [a, 1], [2, b])
    assigned(a, b, v, A)
"""


@pytest.mark.parametrize("text", [line.strip() for line in FUNCTIONS.strip().splitlines()])
def test_functions(problem, text):
    assert_traces(problem, eval(f"lambda a, b, v, A: {text}"))


def test_derivatives_in_space(problem):
    x, y = POINTS.T

    def derivatives(x, y):
        flow = [x * y, np.sin(x)]
        return [*grad(flow).ravel(), infem.div(flow), infem.curl(flow), infem.tr(infem.identity())]

    expected = np.transpose([y, x, np.cos(x), 0 * x, y, np.cos(x) - x, 2 + 0 * x])
    np.testing.assert_allclose(problem.evaluate(derivatives, POINTS), expected, atol=1e-15)


def test_softplus_has_its_derivatives_at_zero(problem):
    slope = problem.evaluate(lambda x: grad(np.logaddexp(0, x - 0.5))[0], [0.5, 0.5])
    curvature = problem.evaluate(lambda x: grad(grad(np.logaddexp(0, x - 0.5))[0])[0], [0.5, 0.5])
    assert (slope, curvature) == pytest.approx((0.5, 0.25), rel=1e-15)


def test_large_products(problem):
    matrix, line = RANDOM.normal(size=(100, 100)), np.linspace(0, 1, 100)

    def form(x, y):
        return np.cos(line * y) @ matrix @ np.sin(line * x)

    assert problem.evaluate(form, POINTS[0]) == pytest.approx(form(*POINTS[0]), rel=1e-11)


def add_into_floats(x):
    total = np.zeros(2)
    total += x
    return total


def set_in_floats(x):
    matrix = np.zeros((2, 2))
    matrix[0, 0] = x
    return matrix


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: 1 if x > 0.5 else 2, "np.where"),
        (lambda x, y: x > 0 and y > 0, "np.where"),
        (lambda x: max(x, 0.5), "np.maximum"),
        (lambda x: 0 < x < 1, "np.where"),
        (lambda x: math.exp(x), "np.exp"),
        (lambda x: float(x), "NumPy's functions"),
        (lambda x: np.array([x, 1], dtype=float), "NumPy's functions"),
        (set_in_floats, "zeros_like"),
        (add_into_floats, "a = a + b"),
        (lambda x: np.interp(x, [0, 1], [2, 3]), "Table"),
        (lambda x: scipy.interpolate.CubicSpline([0, 1, 2], [2, 3, 1])(x), "Table"),
        (lambda x: np.where(x == 0, 1, 2), "abs(a - b)"),
        (lambda x: np.where(np.zeros(2) != x, 1, 2), "abs(a - b)"),
        (lambda x: x ^ 2, "a**b"),
        (lambda x: scipy.special.j0(x), "NodeFunction"),
        (lambda x, y: np.fft.fft(np.stack([x, y])), "NodeFunction"),
        (lambda x: np.exp(np.array([x, 1.0])), "np.stack"),
        (lambda x: np.linalg.det(np.array([[x, 1], [1, x]])), "np.stack"),
        (lambda x: x[0], "separate arguments x, y and z"),
        (lambda x: np.array([1.0, 2])[(x > 0.5) * 1], "np.where"),
        (lambda x: np.sum(x * np.ma.array([1.0, 2], mask=[0, 1])), "masked"),
        (lambda x, y: Traced([x, y])[Traced([x, y]) > 0], "np.where"),
        (lambda u, v: u * v, "write test(u)"),
        (lambda kappa: kappa, "bound by name to u, m, x, y, cell_size"),
        (lambda z: z, "the mesh is 2D"),
        (lambda x: None, "add a `return`"),
        (lambda x: "x", "found str"),
        (lambda x: np.ones((2, 2, 2)) * x, "a matrix"),
        (lambda x: grad(x) + np.ones(3), "(2,) and (3,)"),
        (lambda x: inner(np.eye(2) * grad(x), grad(x)), "A @ v"),
    ],
)
def test_what_cannot_be_traced_says_what_to_do(problem, function, advice):
    with pytest.raises((ValueError, TypeError)) as caught:
        problem.evaluate(function, POINTS)
    text = "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])])
    assert advice in text
    assert "test_tracing.py:" in text


def test_arguments_are_bound_by_name_and_traced_once(problem):
    calls = []

    class Law:
        def __call__(self, m, load, /, unused=None, *more, u, scale, **options):
            calls.append((unused, more, options))
            return np.exp(m) * inner(grad(u), grad(test(u))) - scale * load * test(u)

    pde = Pde(functools.partial(Law(), scale=2), define={"load": lambda half: 2 * half, "half": 1}, dirichlet=SIDES)
    other = problem.replace(pde=pde)
    assert other.find_map().cost == problem.find_map().cost
    assert calls == [(None, (), {})]


def test_an_exception_keeps_its_type_and_traceback():
    def residual(u, f):
        return f * test(u)

    def source(x):
        return {}["missing"]

    with pytest.raises(KeyError, match="missing") as caught:
        small(pde=Pde(residual, define={"f": source}))
    assert traceback.extract_tb(caught.tb)[-1].name == "source"
    assert "pde.define.f" in caught.value.__notes__[0]


def test_a_misfit_of_ones_own(problem):
    def misfit(predicted, observed, noise_std):
        return np.sum(np.log1p(((predicted - observed) / noise_std) ** 2))

    points = RANDOM.uniform(size=(2000, 2))
    gaussian = problem.replace(data=Data(points=points, value=RANDOM.uniform(0, 0.5, 2000), noise_std=0.3))
    robust = gaussian.replace(misfit=misfit)
    m = robust.prior_mean()
    assert robust.cost(m) == pytest.approx(misfit(gaussian.observe(m), gaussian.observed, 0.3), rel=1e-12)
    assert robust.verify().passed


def test_a_table_is_scipys_spline(problem):
    knots, values = np.array([0, 0.2, 0.7, 1]), np.array([1, 3, 2, 2.5])
    table = infem.Table(knots, values)
    expected = scipy.interpolate.CubicSpline(knots, values, bc_type="natural")(POINTS)
    np.testing.assert_allclose(table(POINTS), expected, rtol=1e-14)
    np.testing.assert_allclose(problem.evaluate(lambda x, y: table([x, y]), POINTS), expected, rtol=1e-14)
    np.testing.assert_allclose(small(table={"k": table}).evaluate("k(x)", POINTS), expected[:, 0], rtol=1e-14)
    assert table(0.2) == 3
    with pytest.raises(InputError, match=r"test_tracing\.py:\d+: "):
        infem.Table([0, 0], [1, 2])(1)


def test_an_inner_solve_finds_scipys_root(problem):
    expected = scipy.special.lambertw(POINTS[:, 0]).real
    for bounds in (), (0, 1):
        found = problem.evaluate(lambda x, b=bounds: infem.solve(lambda w: w * np.exp(w) - x, 0.5, *b), POINTS)
        np.testing.assert_allclose(found, expected, rtol=1e-13)
    np.testing.assert_allclose(infem.solve(lambda w: w**2 - [2, 9], [1, 1]), [math.sqrt(2), 3], rtol=1e-14)
    with pytest.raises(ZeroDivisionError):
        infem.solve(lambda w: 1 / 0, 1)


LAYERS = [
    (RANDOM.normal(size=shape) / math.sqrt(shape[1]), RANDOM.normal(size=shape[0])) for shape in [(32, 2), (32, 32)]
]
READOUT = RANDOM.normal(size=32) / 8


def network(u, m):
    hidden = np.stack([u, m])
    for weights, bias in LAYERS:
        hidden = np.tanh(weights @ hidden + bias)
    return np.logaddexp(0, READOUT @ hidden)


@pytest.mark.parametrize(
    "conductivity",
    [
        lambda u, m: infem.Table([-1, 0, 0.2, 0.5, 2], [0.5, 1, 1.3, 1.5, 3])(u),
        network,
        lambda u, m: infem.solve(lambda k: k + 0.5 * k**3 - 1.5 - u * u * np.exp(m), 1),
    ],
    ids=["table", "network", "inner solve"],
)
def test_programs_have_exact_derivatives(conductivity):
    problem = small(lambda u, m: conductivity(u, m) * (diffusion(u, m) + 4 * test(u)) - 4 * test(u))
    check = problem.verify()
    assert check.passed, check
    assert abs(check.curvature / check.gauss_newton_curvature - 1) > 1e-3  # so second derivatives are being checked
