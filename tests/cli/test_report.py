"""report.html: its pictures against known fields, its warnings, its size, and how a browser lays it out."""

import base64
import re

import numpy as np
import pytest
from browser import firefox
from harness import MAP, ROOT, Run, forward, small_problem, write_problem
from page import Page, number, pixels

DATA = ROOT / "tests/mesh_files/data"
SMOOTHING = """
[state.u]
order = {order}
[pde]
residual = "inner(grad(u), grad(test(u))) + (u - {load}) * test(u)"
"""
ALL_STAGES = """
[laplace]
threshold = 0.05
eigenvector_fields = 1
check_samples = 40
[predict]
samples = 40
[predict.head]
value = "u"
at = [0.6, 0.95]
thresholds = 1
[mcmc]
chains = 2
samples = 40
burn_in = 10
"""
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
# Valid as a cell of a table and as a key of a problem file.
MARKUP = "</td></svg><script>document.title='ran'</script><img src=x onerror=alert(1)>&amp;"


def show(folder, mesh, value, *settings, parameter="", order=1, ranks=1, more=""):
    """The page of a forward solve with `value` for the parameter m."""
    folder.mkdir(exist_ok=True)
    pde = SMOOTHING.format(order=order, load="1" if "on =" in parameter else "m")
    if "on =" in parameter:
        pde += f'[[pde.boundary]]\n{parameter}\nresidual = "m * test(u)"\n'
    problem = write_problem(folder, f"[mesh]\n{mesh}\n[parameter.m]\n{parameter}\n{pde}{more}")
    return Page(forward(problem, *settings, at=[f"m={value}"], ranks=ranks, env=ONE_THREAD).out)


def from_file(name, refine=0):
    return f'file = "{DATA / name}"\nrefine = {refine}'


def slope(x, y, z=0):
    return x - 2 * y + 3 * z


def worst_error(figure, exact):
    """As a share of the colour bar."""
    caption = re.search(r" ([xyz]) = ([^,]+)", figure.caption)
    *place, values = figure.field()
    if caption:
        place.insert("xyz".index(caption[1]), number(caption[2]))
    bar = figure.scale(figure.svg.find("g", "bar")[0], True)
    return np.nanmax(np.abs(values - exact(*place))) / (bar[1] * float(figure.svg.find("image")[1].attributes["width"]))


@pytest.mark.parametrize(
    ("mesh", "order", "views"),
    [
        ("box = { cells = [5, 3], lower = [-1, 2], upper = [3, 4] }", 2, 1),
        (from_file("plates/plate_v41.msh"), 1, 1),
        (from_file("writers/mfem_mixed_p2.mesh", 1), 3, 3),
        ('box = { cells = [4, 2, 3], upper = [2, 1, 1], element = "hexahedron" }', 1, 3),
        ('box = { cells = [2, 3, 2], element = "tetrahedron" }', 2, 3),
        (from_file("writers/gmsh_prism_2.msh", 1), 2, 3),
    ],
)
def test_colours_read_back_as_the_field_on_any_ranks(mesh, order, views, tmp_path):
    value = "x - 2*y + 3*z" if views == 3 else "x - 2*y"
    how = {"order": order, "parameter": f"order = {order}"}
    alone, split = (show(tmp_path / str(ranks), mesh, value, ranks=ranks, **how).figures("Value") for ranks in (1, 2))
    assert len(alone) == views
    for figure, other in zip(alone, split, strict=True):
        assert worst_error(figure, slope) < 0.02
        values = figure.field()[2]
        assert not mesh.startswith("box") or np.isfinite(values).all()
        assert np.allclose(values, other.field()[2], atol=0.02 * np.nanstd(values) + 1e-12, equal_nan=True)


def test_a_curved_hole_stays_clear(tmp_path):
    page = show(tmp_path, from_file("plates/plate_v41_order2.msh"), "x")
    x, y, values = page.figures("Value")[0].field()
    hole = np.isnan(values)
    radius = np.hypot(x - x[hole].mean(), y - y[hole].mean())
    assert hole.mean() > 0.02
    assert radius[hole].max() < 1.03 * radius[~hole].min()


def test_regions_keep_their_edges(tmp_path):
    mesh = 'box = { cells = [4, 4] }\nregions = { west = "x < 0.25" }'
    page = show(tmp_path, mesh, "where(x < 0.25, 5, 7)", parameter='regions = ["west", "default"]', ranks=2)
    x, _, values = page.figures("Value")[0].field()
    away = np.abs(x - 0.25) > 0.003
    assert values[away] == pytest.approx(np.where(x < 0.25, 5, 7)[away], abs=0.03)


def test_slices_go_where_they_are_asked_to(tmp_path):
    mesh = 'box = { cells = [2, 2, 2], element = "hexahedron" }'
    figures = show(tmp_path, mesh, "x - 2*y + 3*z", "output.slices=[0, 0.3, 1]").figures("Value")
    assert [figure.caption for figure in figures] == ["Value at z = 1", "Value at y = 0.3", "Value at x = 0"]
    assert all(worst_error(figure, slope) < 0.02 for figure in figures)
    refused = Run(tmp_path / "problem.toml", tmp_path / "no", "output.slices=[0, 2, 0]", command="forward", status=2)
    assert "output.slices: this is outside the mesh, which spans 0 to 1 in y" in refused.messages


@pytest.mark.parametrize(("on", "places"), [('"bottom"', {"z = 0"}), ('["top", "left"]', {"z = 1", "x = 0"})])
def test_a_parameter_on_faces_is_seen_from_outside(on, places, tmp_path):
    mesh = 'box = { cells = [3, 2, 2], element = "tetrahedron" }'
    figures = show(tmp_path, mesh, "x - 2*y + 3*z", parameter=f"on = {on}", order=2, ranks=2).figures("Value")
    assert {figure.caption.removeprefix("Value on ") for figure in figures} == places
    assert all(worst_error(figure, slope) < 0.02 and np.isfinite(figure.field()[2]).all() for figure in figures)


def test_a_coarse_parameter_shows_the_faces_of_its_own_level(tmp_path):
    """The fine faces that meet the condition end at x = 0.25."""
    parameter = '[parameter.m]\non = "top"\nwhere = "x < 0.3"\ncoarsen = 1\n'
    problem = write_problem(tmp_path, f"mesh.box.cells = [4, 4]\n{parameter}{SMOOTHING.format(order=1, load=1)}")
    x, values = Page(forward(problem, at=["3*x"], env=ONE_THREAD).out).figures("m")[0].points("line")
    assert x.max() == pytest.approx(0.5, abs=0.01) and values == pytest.approx(3 * x, abs=0.01)


@pytest.mark.parametrize(("cells", "parameter", "height"), [([40, 1], "", 0.5), ([40, 3], 'on = "top"', 1)])
def test_a_field_along_a_line_is_a_graph(cells, parameter, height, tmp_path):
    page = show(tmp_path, f"box = {{ cells = {cells} }}", "sin(6*x) + y", parameter=parameter, ranks=2)
    x, values = page.figures("m")[0].points("line")
    assert [x.min(), x.max()] == pytest.approx([0, 1], abs=0.01)
    assert values == pytest.approx(np.sin(6 * x) + height, abs=0.02)


@pytest.mark.parametrize(
    ("value", "labels"),
    [("0", {"−1.0", "1.0"}), ("3e-100*x", {"×10⁻¹⁰⁰"}), ("1e9 + x", {" + 1000000000", "0.4"}), ("-3e20*x", {"×10²⁰"})],
)
def test_a_colour_bar_has_labels_at_any_magnitude(value, labels, tmp_path):
    page = show(tmp_path, "box = { cells = [2, 2] }", value, more='[output]\nfields = { root = "sqrt(x - 0.6)" }')
    assert labels <= {text.text for text in page.figures("Value")[0].svg.find("g", "bar")[0].find("text")}
    undefined = pixels(page.figures("root")[0].svg.find("image")[0])[0, 0]
    assert undefined.tolist() == pytest.approx([0.6, 0.6, 0.6, 1])


@pytest.fixture(scope="module")
def inversion(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inversion")
    rows = np.random.default_rng(1).uniform(0, 1, (40, 2))
    (folder / "places.csv").write_text("name,x,y\n" + "".join(f"{MARKUP}{x:.3f},{x},{y}\n" for x, y in rows))
    data = '[data.synthetic]\npoints = "places.csv"\nrelative_noise = 0.01\ntruth = "x - y"\n'
    problem = small_problem(folder, data=data, stages=MAP + ALL_STAGES)
    return Run(problem.rename(folder / "<b>&lt;.toml"), folder / "out", env=ONE_THREAD)


def test_the_page_shows_what_the_files_hold(inversion):
    page, summary, fit = Page(inversion.out), inversion.summary, inversion.table("sensor_fit.csv")
    assert "report.html" in summary["files"]
    assert next(iter(page.sections)) == "verdict"
    assert worst_error(page.figures("Truth")[0], lambda x, y: x - y) < 0.02
    probe = summary["probes"][0]
    for title, expected in [
        ("MAP point", probe["map"]),
        ("Posterior standard deviation", probe["posterior_variance"] ** 0.5),
    ]:
        x, y, values = page.figures(title)[0].field()
        assert values.flat[np.hypot(x - 0.5, y - 0.5).argmin()] == pytest.approx(expected, abs=0.02)
    x, y, values = page.figures("Posterior over prior std")[0].field()
    remaining = (probe["posterior_variance"] / probe["prior_variance"]) ** 0.5
    assert values.flat[np.hypot(x - 0.5, y - 0.5).argmin()] == pytest.approx(remaining, abs=0.02)
    assert page.figures("Posterior sample 3")
    assert np.column_stack(page.figures("MAP point")[0].points("near")) == pytest.approx(
        np.c_[fit["x"], fit["y"]], abs=2e-3
    )
    observed, predicted = page.figures("Predicted against observed")[0].points("dots")
    assert np.c_[observed, predicted] == pytest.approx(np.c_[fit["observed"], fit["predicted"]], abs=2e-3)
    worst = np.abs(fit["standardized_residual"]).argmax()
    assert number(page.rows("fit")[1][-1]) == pytest.approx(fit["standardized_residual"][worst], rel=6e-3)
    mean, spread = map(number, page.rows("values")[0][1].split(" ± "))
    assert [mean, spread] == pytest.approx([probe["map"], probe["posterior_variance"] ** 0.5], abs=0.05 * spread)
    informed = page.figures("Spectrum")[0].svg.find("path", "c0")[0].attributes["d"].count("M")
    assert informed == sum(value > 1 for value in summary["laplace"]["eigenvalues"])
    assert 'residual = "exp(m) * inner(grad(u), grad(test(u))) - 4*test(u)"' in page.sections["problem"].text


def test_the_page_shows_the_chains_and_the_predictions(inversion):
    page, summary = Page(inversion.out), inversion.summary
    first = page.sections["verdict"].find("li")[0]
    assert first.attributes["class"] == "bad" and first.find("span")[0].text in summary["warnings"]  # too few samples
    traces = summary["mcmc"]["traces"]
    for row, trace in zip(page.rows("chains"), traces):
        assert row[0] == trace["label"]
        assert number(row[1].split(" ± ")[0]) == pytest.approx(trace["mean"], abs=0.06 * trace["mean_error"])
        assert number(row[-1].rstrip(" !")) == pytest.approx(trace["r_hat"], abs=6e-4)
    _, draws = page.figures(traces[1]["label"])[0].points("line")
    assert len(draws) == 80 and draws.mean() == pytest.approx(traces[1]["mean"], abs=2e-3)
    assert page.figures("Mean of the chains") and page.figures("Importance weights")

    head = summary["predictions"]["head"]
    for row, under in zip(page.rows("predictions"), ["posterior", "prior"], strict=True):
        assert [number(cell) for cell in row[2:9]] == pytest.approx(
            [head[under]["mean"], head[under]["std"], *head[under]["quantiles"]], abs=0.06 * head[under]["std"]
        )
    (figure,) = page.figures(f"head at ({', '.join(f'{x:g}' for x in head['at'])})")
    x, density = figure.points("line", "c0")
    assert np.trapezoid(density, x) == pytest.approx(1, abs=0.03)
    assert x[density.argmax()] == pytest.approx(head["posterior"]["mean"], abs=0.5 * head["posterior"]["std"])
    assert figure.points("dashed")[0] == pytest.approx([head["truth"]], abs=1e-3)


def test_time_series_follow_their_sensors(tmp_path):
    """u = t x solves this exactly. The second sensor reads too much."""
    places, times = [(0.2, 0.5), (0.9, 0.1), (0.5, 0.5)], np.linspace(0.1, 1, 10)[::-1]
    rows = [f"{x},{y},{t},{t * x + 0.1 * (x == 0.9)}\n" for t in times for x, y in places]
    text = """
        mesh.box.cells = [3, 3]
        state.u.order = 1
        parameter.m.order = 1
        pde.residual = "(dt(u) - m) * test(u)"
        time = { end = 1, steps = 10 }
        data = { file = "series.csv", noise_std = 0.01 }
    """
    problem = write_problem(tmp_path, text, series_csv="x,y,t,value\n" + "".join(rows))
    page = Page(forward(problem, at=["x"], env=ONE_THREAD).out)
    assert len(page.figures("Value")[0].points("near")[0]) == len(places)
    (series,) = page.figures("(0.9, 0.1)")
    assert series.caption.endswith("the worst fit")
    for style, offset in [("line", 0), ("dots", 0.1)]:
        assert np.array(series.points(style)) == pytest.approx(
            np.array([times, 0.9 * times + offset])[:, ::-1], abs=2e-3
        )


def test_equal_steps_of_a_colour_bar_look_equal(inversion):
    """In CIELAB, which is not the space that the scales were made in."""
    page = Page(inversion.out)
    for title, turns in [("MAP point", 0), ("Posterior standard deviation", 0), ("Eigenvector 1", 1)]:
        coded = pixels(page.figures(title)[0].svg.find("image")[1])[0, 4::8, :3]
        light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
        x, y, z = np.cbrt(light @ to_xyz.T / to_xyz.sum(axis=1)).T
        steps = np.diff(116 * y)
        rises = steps[np.abs(steps) > 1] > 0
        assert np.count_nonzero(np.diff(rises)) == turns and len(rises) >= len(steps) - turns
        lab = np.c_[116 * y, 500 * (x - y), 200 * (y - z)]
        # The differences of 1994, which weigh chroma and hue less in strong colours.
        chroma = np.hypot(lab[:, 1], lab[:, 2])
        hue = np.sum(np.diff(lab[:, 1:], axis=0) ** 2, axis=1) - np.diff(chroma) ** 2
        mean = (chroma[1:] + chroma[:-1]) / 2
        seen = np.sqrt(steps**2 + (np.diff(chroma) / (1 + 0.045 * mean)) ** 2 + hue / (1 + 0.015 * mean) ** 2)
        assert np.sort(seen)[-1] < 1.6 * np.sort(seen)[turns]


@pytest.mark.parametrize(
    ("setting", "status", "grade", "words"),
    [
        ("data.noise_std=0.03", 0, "good", "The optimiser converged"),
        ("map.max_iterations=1", 3, "bad", "only its best iterate"),
        ("data.noise_std=1e-5 prior.gamma=3000 prior.delta=24000", 0, "bad", "more than chance explains"),
        ("laplace.rank=1", 0, "doubt", "the data inform more directions"),
    ],
)
def test_reasons_for_doubt_come_first(setting, status, grade, words, tmp_path):
    run = Run(small_problem(tmp_path), tmp_path / "out", *setting.split(), status=status, env=ONE_THREAD)
    page = Page(run.out)
    verdict = page.sections["verdict"]
    assert verdict.attributes["class"] == grade
    assert verdict.find("li")[0].attributes["class"] == ("open" if grade == "good" else grade)
    assert words in verdict.text
    assert all(warning in verdict.text for warning in [*run.summary["warnings"], run.summary.get("error") or ""])
    assert page.figures("MAP point")


def test_a_run_that_fails_at_once_says_why(tmp_path):
    no_solution = 'pde.residual="exp(m) * inner(grad(u), grad(test(u))) - 100*exp(u)*test(u)"'
    run = Run(small_problem(tmp_path), tmp_path / "out", no_solution, status=3, env=ONE_THREAD)
    verdict = Page(run.out).sections["verdict"]
    assert verdict.find("h2")[0].text == "This run did not finish"
    assert run.summary["error"] in verdict.text


def test_another_report_is_not_replaced(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("<p>mine")
    assert "was not written by infem" in Run(small_problem(tmp_path), tmp_path / "out", status=2).messages
    assert (tmp_path / "out/report.html").read_text() == "<p>mine"


def test_many_readings_make_a_small_page_that_keeps_the_outlier(tmp_path):
    x, y, noise = *np.random.default_rng(2).uniform(0, 1, (2, 50_000)), np.random.default_rng(3).normal(size=50_000)
    noise[777] = 40
    np.savetxt(tmp_path / "many.csv", np.c_[x, y, 1 + 0.01 * noise], "%.6f", ",", header="x,y,value", comments="")
    page = show(tmp_path, "box = { cells = [4, 4] }", "1", more='[data]\nfile = "many.csv"\nnoise_std = 0.01')
    assert len(page.source) < 200_000
    assert number(page.rows("fit")[1][-1]) == pytest.approx(40, abs=0.1)
    assert page.figures("Predicted against observed")[0].points("dots")[0].max() == pytest.approx(1.4, abs=0.01)
    assert 300 < len(page.figures("Value")[0].points("near")[0]) <= 600


def test_many_rough_fields_make_a_page_of_bounded_size(tmp_path):
    rough = '"sin(1e5*x*y + {0})"'
    parameters = "".join(f'[parameter.k{i}]\nspace = "L2"\n' for i in range(7))
    fields = "[output.fields]\n" + "".join(f"f{i} = {rough.format(i)}\n" for i in range(8))
    pde = SMOOTHING.format(order=1, load=" - ".join(f"k{i}" for i in range(7)))
    problem = write_problem(tmp_path, f"[mesh]\nbox = {{ cells = [260, 260] }}\n{parameters}{pde}{fields}")
    page = Page(forward(problem, at=["sin(1e5*x*y)"], env=ONE_THREAD).out)
    assert 1e6 < len(page.source) < 2.2e6
    assert "Some fields are left out" in page.sections["fields"].text


LAYOUT = """
const root = document.documentElement, outside = [];
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect();
  for (const text of svg.querySelectorAll("text")) {
    const box = text.getBoundingClientRect();
    const beyond = Math.max(frame.left - box.left, box.right - frame.right, box.bottom - frame.bottom);
    if (text.textContent && beyond > 2) outside.push(text.textContent);
  }
}
const [truth, map] = [...document.querySelectorAll("figure")].map(figure => figure.getBoundingClientRect());
const decode = image => Object.assign(new Image(), {src: image.href.baseVal}).decode().then(() => true, () => false);
return Promise.all([...document.querySelectorAll("image")].map(decode)).then(decoded => ({
  decoded, outside, side_by_side: truth.top == map.top, figure_width: map.width,
  overflow: root.scrollWidth - root.clientWidth, title: document.title, text: document.body.innerText,
  active: document.querySelectorAll("script, img, [onerror]").length,
  fetched: performance.getEntriesByType("resource").map(entry => entry.name).filter(name => !name.startsWith("data:")),
}));
"""
TOGGLE = """
const shown = () => document.querySelector(".sensor").getBoundingClientRect().width > 0, before = shown();
document.getElementById("marks").click();
return [before, shown()];
"""


def test_firefox_shows_it_on_a_desk_a_phone_and_paper(inversion, tmp_path):
    file = tmp_path / "report.html"  # away from the other results
    file.write_bytes((inversion.out / "report.html").read_bytes())
    with firefox(tmp_path / "profile") as browser:
        for width in (1200, 360):
            browser.open(file, width)
            seen = browser.evaluate(LAYOUT)
            assert len(seen["decoded"]) >= 16 and all(seen["decoded"])
            assert (seen["outside"], seen["fetched"], seen["overflow"], seen["active"]) == ([], [], 0, 0)
            assert seen["side_by_side"] == (width == 1200) and seen["figure_width"] >= 300
            assert seen["title"].endswith("/<b>&lt;.toml") and MARKUP[:55] in seen["text"]
        assert browser.evaluate(TOGGLE) == [True, False]
        browser.ask("Navigate", url=file.as_uri())
        assert base64.b64decode(browser.ask("Print")).startswith(b"%PDF")
