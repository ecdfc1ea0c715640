"""Time and experiments from Python."""

from pathlib import Path

import numpy as np
import pytest

import infem
from infem import Box, Data, Mesh, Pde, Prior, Problem, Space, Time, dt

RATES = {"slow": 1, "fast": 3}
POINTS, TIMES = np.array([[0.2, 0.3], [0.9, 0.5]]), np.array([0.1, 0.25, 0.6, 1])


def growth(data):
    """u = m + rate t x, which the scheme gives exactly."""
    return Problem(
        mesh=Mesh(box=Box(cells=[3, 2])),
        state={"u": Space()},
        parameter={"m": Space()},
        pde=Pde(lambda u, rate, t, x: (dt(u * (1 + t)) - u - rate * x * (1 + t)) * infem.test(u)),
        time=Time(end=1, steps=5, theta=0.5, initial=lambda m: m),
        experiments={name: {"rate": rate} for name, rate in RATES.items()},
        prior=Prior(gamma=1, delta=1),
        data=data,
    )


def test_trajectories_and_readings_follow_the_closed_form():
    exact = POINTS[:, 1, None] + np.multiply.outer(list(RATES.values()), np.outer(POINTS[:, 0], TIMES))
    problem = growth(Data(points=POINTS, times=TIMES, experiments="all", value=exact, noise_std=1))
    m = problem.interpolate("y")
    x, y = problem.coordinates("u").T
    assert problem.experiment_names == tuple(RATES)
    np.testing.assert_allclose(problem.times, np.linspace(0, 1, 6))
    np.testing.assert_allclose(problem.trajectory(m, "fast"), y + 3 * np.outer(problem.times, x), atol=1e-12)
    np.testing.assert_allclose(problem.forward(m), y + x, atol=1e-12)
    np.testing.assert_allclose(problem.forward(m, "fast"), y + 3 * x, atol=1e-12)
    np.testing.assert_allclose(problem.observe(m), problem.observed, atol=1e-12)

    (sensors,) = problem.sensors
    rows = np.random.default_rng(1).permutation(sensors.count)
    names = np.array(problem.experiment_names)[sensors.experiments]
    shuffled = growth(
        Data(
            points=sensors.points[rows],
            t=sensors.times[rows],
            experiment=names[rows],
            value=problem.observed[rows],
            noise_std=1,
        )
    )
    np.testing.assert_allclose(shuffled.gradient(2 * m), problem.gradient(2 * m), atol=1e-12)

    with pytest.raises(infem.InputError, match="there is no experiment"):
        problem.forward(m, "medium")
    with pytest.raises(infem.InputError, match="2 experiments, 2 sensors, 4 times, but found 2 by 4 by 2"):
        growth(Data(points=POINTS, times=TIMES, experiments="all", value=exact.swapaxes(1, 2), noise_std=1))


def test_a_file_in_time_loads_and_gives_the_cost_of_the_script():
    loaded = infem.load(Path(__file__).parents[1] / "cases/heat-conductivity/problem.toml")
    assert isinstance(loaded.time, Time)

    def heat(u, m, f):
        return (dt(u) - f) * infem.test(u) + np.exp(m) * infem.inner(infem.grad(u), infem.grad(infem.test(u)))

    pde = loaded.pde
    script = loaded.replace(pde=Pde(heat, quadrature_degree=6, define=pde.define, dirichlet=pde.dirichlet))
    assert script.cost(loaded.prior_mean()) == pytest.approx(loaded.cost(loaded.prior_mean()), rel=1e-12)
