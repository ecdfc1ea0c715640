"""Pictures of fields, sensors and results, with matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. None is collective, so one rank may plot alone.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from infem._arrays import Floats, to_count, to_vector
from infem._errors import InputError
from infem._hardware import is_first_rank
from infem._posterior import Posterior

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

    from infem._chains import Chains
    from infem._definition import Expression, File
    from infem._problem import Problem
    from infem._results import DerivativeCheck, MapPoint

__all__ = ["convergence", "derivative_check", "field", "save", "sensors", "spectrum", "trace"]


def field(
    problem: Problem,
    expression: Expression,
    parameter: ArrayLike | None = None,
    state: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    component: int | None = None,
    x: float | None = None,
    y: float | None = None,
    z: float | None = None,
    resolution: int = 300,
    label: str | None = None,
    colorbar: bool = True,
    **style: Any,
) -> Axes:
    """Draw a field, or an expression of the fields, in colour. What is outside the mesh stays blank.

    Parameters
    ----------
    problem : Problem
    expression, parameter, state
        As for `Problem.evaluate`. Any vector of the parameter's size will do, such as a standard deviation. A parameter
        on faces is drawn by its name, at its nodes.
    component : int, optional
        Of a vector or a matrix. By default its magnitude.
    x, y, z : float, optional
        In 3D, one of them places the slice. By default it is halfway along z.
    resolution : int, optional
        Pixels along the longer side.
    label : str, optional
        Of the colour bar.
    **style
        For matplotlib's ``imshow``, such as `cmap`, `vmin`, `vmax` and `norm`.
    """
    own = problem.fields.get(expression) if isinstance(expression, str) else None
    if own and own.regions and own.nodes == 1:
        raise InputError(f"{own.name} is a constant, so it has no picture; problem.split(parameter) has its value")
    planes = {axis: place for axis, place in enumerate((x, y, z)) if place is not None}
    if len(planes) > (problem.dimension == 3):
        raise InputError("a slice needs a 3D mesh, and only one of x, y and z")
    name = expression if isinstance(expression, str) else getattr(expression, "__name__", "").replace("<lambda>", "")
    style.setdefault("cmap", "viridis")

    if own and own.is_on_faces:
        if parameter is None or planes:
            raise InputError(f"{own.name} lives on faces, so its picture needs the parameter and takes no slice")
        nodes = problem.coordinates(own.name)
        values, name = _one_component(
            problem.split(to_vector(parameter, "the parameter"))[own.name], 1, component, name
        )
        axes = _widest_axes(nodes)
        ax = _map_axes(ax, problem, axes)
        drawn: ScalarMappable = ax.scatter(
            nodes[:, axes[0]], nodes[:, axes[1]], c=values, **{"clip_on": False, "zorder": 3, **style}
        )
    else:
        normal = next(iter(planes), 2)
        axes = [axis for axis in range(3) if axis != normal]
        points = _pixels(problem, axes, to_count(resolution, "resolution", 2, 4000))
        if problem.dimension == 3:
            points[..., normal] = place = planes.get(normal, problem.bounds[:, normal].mean())
        values, name = _one_component(problem.evaluate(expression, points, parameter, state), 2, component, name)
        if np.isnan(values).all():
            raise InputError(f"there is no value to draw here; the mesh spans {problem.bounds.T.tolist()}")
        ax = _map_axes(ax, problem, axes)
        left, right, bottom, top = problem.bounds[:, axes].T.ravel()
        placing = {"origin": "lower", "extent": (left, right, bottom, top), "aspect": ax.get_aspect()}
        drawn = ax.imshow(values, **{**placing, **style})
        if problem.dimension == 3:
            ax.set_title(f"{'xyz'[normal]} = {place:.6g}", loc="right", fontsize="small")
    if colorbar:
        _add_colorbar(ax, drawn, name if label is None else label)
    return ax


def sensors(
    problem: Problem,
    values: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    name: str | None = None,
    component: int | None = None,
    label: str = "reading",
    **style: Any,
) -> Axes:
    """Mark the sensors, and draw boreholes as lines. A 3D mesh is seen from above, or as the slice on `ax` is.

    Parameters
    ----------
    problem : Problem
    values : array_like, optional
        One for each reading, such as ``problem.observed`` or residuals, to colour the sensors with.
    name : str, optional
        Of the set to draw. By default all that have places.
    component : int, optional
        Of a vector's values. By default its magnitude.
    **style
        For matplotlib's ``scatter``.
    """
    sets = [own for own in problem.sensors if len(own.points) and name in (None, own.name)]
    if not sets:
        placed = [own.name for own in problem.sensors if len(own.points)]
        raise InputError(f"there is no set {name!r} with places, but {placed}" if name else "no sensor has a place")
    readings = None if values is None else to_vector(values, "values")
    if readings is not None and readings.size != problem.observed.size:
        raise InputError(f"values has {readings.size} numbers, but there are {problem.observed.size} readings")
    titles = [] if ax is None else [ax.get_xlabel(), ax.get_ylabel()]
    axes = ["xyz".index(title) for title in titles if title in list("xyz"[: problem.dimension])]
    if ax is None or len(axes) != 2:
        axes = [0, 1]
        if ax is None or not ax.has_data():
            ax = _map_axes(ax, problem, axes)

    look = {"s": 22, "edgecolors": "black", "linewidths": 0.6, "zorder": 3, "clip_on": False}
    for own in sets:
        for start, end in zip(own.points, own.ends, strict=False):
            ax.plot(*np.array([start, end])[:, axes].T, color="black", linewidth=1)
    if readings is None:
        for i, own in enumerate(sets):
            fill = {} if {"c", "color"} & style.keys() else {"facecolors": "white"}
            marks: dict[str, Any] = {**look, **fill, "marker": "os^Dv"[i % 5], "label": own.name or "sensors", **style}
            ax.scatter(*own.points[:, axes].T, **marks)
        if len(sets) > 1:
            ax.legend()
        return ax
    colours = []
    for own in sets:
        part = readings[own.offset : own.offset + own.count * own.components]
        colours.append(_one_component(part.reshape(own.count, -1) if own.components > 1 else part, 1, component, label))
    across, up = np.concatenate([own.points[:, axes] for own in sets]).T
    drawn = ax.scatter(across, up, c=np.concatenate([c for c, _ in colours]), **{**look, "cmap": "viridis", **style})
    _add_colorbar(ax, drawn, colours[0][1])
    return ax


def spectrum(posterior: Posterior | ArrayLike, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the eigenvalues of a posterior. Above the line at 1, the data say more than the prior does."""
    values = posterior.eigenvalues if isinstance(posterior, Posterior) else to_vector(posterior, "the eigenvalues")
    ax = _counting_axes(ax, "number", "eigenvalue")
    numbers = np.arange(1, values.size + 1)
    (line,) = ax.plot(numbers[values > 0], values[values > 0], **{"marker": "o", "markersize": 3, **style})
    if np.any(values < 0):
        ax.plot(numbers[values < 0], -values[values < 0], "x", color=line.get_color(), label="negative")
        ax.legend()
    ax.axhline(1, color="grey", linestyle="--", linewidth=1)
    return ax


def convergence(fit: MapPoint, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the cost and the norm of its gradient at each Newton iteration."""
    ax = _counting_axes(ax, "Newton iteration", "cost and gradient norm")
    iterations = [step.iteration for step in fit.history]
    prefix = f"{style.pop('label')}: " if "label" in style else ""
    for key, marker in ("cost", "s"), ("gradient_norm", "o"):
        look: dict[str, Any] = {"marker": marker, "markersize": 4, "label": prefix + key.replace("_", " "), **style}
        ax.plot(iterations, [getattr(step, key) for step in fit.history], **look)
    ax.legend()
    return ax


def trace(chains: Chains, name: str = "misfit", *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw one number along each chain, at up to 500 of its draws. Chains that mix well overlap in one band."""
    if name not in chains.traces:
        raise InputError(f"the chains have no trace {name!r}, but {list(chains.traces)}")
    found = chains.traces[name]
    ax = _axes(ax)
    draws = chains.thinned_stride * np.arange(found.thinned.shape[1])
    for chain, values in enumerate(found.thinned):
        ax.plot(draws, values, **{"linewidth": 0.7, "alpha": 0.8, "label": f"chain {chain}", **style})
    ax.set_xlabel("draw")
    ax.set_ylabel(found.label, parse_math=False)
    ax.set_title(
        f"R-hat {found.r_hat:.3f}, {found.effective_samples:.0f} effective samples", loc="right", fontsize="small"
    )
    return ax


def derivative_check(check: DerivativeCheck, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the errors of finite differences over their step. With right derivatives they fall until round-off."""
    ax = _axes(ax)
    steps = [row.step for row in check.differences]
    for key, name, marker in ("slope_error", "gradient", "o"), ("curvature_error", "Hessian", "s"):
        look: dict[str, Any] = {"marker": marker, "markersize": 4, "label": name, **style}
        ax.loglog(steps, [getattr(row, key) for row in check.differences], nonpositive="mask", **look)
    ax.set(xlabel="step", ylabel="relative error", title="passed" if check.passed else "failed")
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def save(file: File, figure: Figure | None = None, **options: Any) -> None:
    """Write a figure, by default the current one, from the first rank alone. `options` are those of ``savefig``."""
    if is_first_rank():
        import matplotlib.pyplot as plt

        (figure or plt.gcf()).savefig(file, **{"bbox_inches": "tight", **options})


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(layout="constrained").add_subplot()


def _counting_axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = _axes(ax)
    ax.set(xlabel=xlabel, ylabel=ylabel, yscale="log")
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    return ax


def _map_axes(ax: Axes | None, problem: Problem, axes: list[int]) -> Axes:
    """To scale, unless that would leave a sliver."""
    ax = _axes(ax)
    across, up = problem.bounds[:, axes].T
    ratio = np.ptp(across) / np.ptp(up)
    ax.set(xlim=across, ylim=up, aspect="equal" if 0.1 <= ratio <= 10 else "auto")
    ax.set(xlabel="xyz"[axes[0]], ylabel="xyz"[axes[1]])
    if 1e5 <= np.abs([across, up]).max() < 1e8 and ax.get_xscale() == ax.get_yscale() == "linear":
        ax.ticklabel_format(style="plain", useOffset=False)  # map coordinates are read whole
        ax.locator_params(nbins=4)
    return ax


def _widest_axes(points: Floats) -> list[int]:
    """The two along which the points spread most."""
    return sorted(np.argsort(-np.ptp(points, axis=0), kind="stable")[:2].tolist())


def _pixels(problem: Problem, axes: list[int], resolution: int) -> Floats:
    """Their centres, [row][column][axis]."""
    lower, upper = problem.bounds[:, axes]
    sizes = upper - lower
    counts = np.ceil(resolution * np.maximum(sizes / sizes.max(), 1 / 3)).astype(int)
    lines = [lower[i] + sizes[i] * (np.arange(counts[i]) + 0.5) / counts[i] for i in range(2)]
    points = np.zeros((counts[1], counts[0], problem.dimension))
    points[..., axes] = np.stack(np.meshgrid(*lines), axis=-1)
    return points


def _one_component(values: Floats, axes: int, component: int | None, name: str) -> tuple[Floats, str]:
    """`values` has its components, if it has several, after so many `axes`."""
    if values.ndim == axes:
        to_count(component or 0, "the component of a scalar", most=0)
        return values, name
    if component is None:
        return np.linalg.norm(values, axis=-1), f"|{name}|" if name else "magnitude"
    return values[..., to_count(component, "component", most=values.shape[-1] - 1)], f"{name}[{component}]"


def _add_colorbar(ax: Axes, drawn: ScalarMappable, label: str) -> None:
    """As tall as the axes, whatever their aspect, and beside any bar that they have already."""
    earlier = sum(child.get_label() == "colorbar" for child in ax.child_axes)
    bar = ax.inset_axes((1.04 + 0.3 * earlier, 0, 0.04, 1), label="colorbar")
    ax.figure.colorbar(drawn, cax=bar, label=label)
