"""The notebooks run, and show what their text claims."""

import contextlib
import json
import os
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

ROOT = Path(__file__).resolve().parents[2]
TUTORIALS = ROOT / "docs/tutorials"

# Laying out the figures and filling their pixels would take most of the time, so they are drawn as rough drafts.
DRAFTS = """
%matplotlib inline
import functools, matplotlib.figure, infem

def draft(figure):
    import io
    figure.set_layout_engine("none")
    figure.savefig(png := io.BytesIO(), dpi=30)
    return png.getvalue()

get_ipython().display_formatter.formatters["image/png"].for_type(matplotlib.figure.Figure, draft)
infem.plot.field = functools.partial(infem.plot.field, resolution=30)
"""


@contextlib.contextmanager
def started_kernel(folder, **variables):
    start = folder / "start"
    start.mkdir()
    one_cpu_thread = {"INFEM_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    environment = {**os.environ, **one_cpu_thread, "IPYTHONDIR": str(folder / "ipython"), **variables}
    client = NotebookClient(new_notebook(cells=[new_code_cell(DRAFTS)]), timeout=600)
    with client.setup_kernel(cwd=start, env=environment):
        client.execute_cell(client.nb.cells[0], 0)
        yield client
    assert list(start.iterdir()) == []


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """It sees no OpenCL device. The notebooks share it, since starting one costs as much as running one."""
    with started_kernel(tmp_path_factory.mktemp("kernel"), OCL_ICD_VENDORS=str(tmp_path_factory.mktemp("none"))) as own:
        yield own


class Notebook:
    """A finished run: what it printed, its figures, and the values that some expressions had at its end."""

    def __init__(self, name, kernel, expressions, skipping=None):
        kernel.nb = notebook = nbformat.read(TUTORIALS / f"{name}.ipynb", as_version=4)
        probe = f"import json; print(json.dumps([{expressions}], default=lambda array: array.tolist()))"
        cells = [cell for cell in notebook.cells if not (skipping and skipping in cell.source)]
        notebook.cells = [new_code_cell("%reset -f"), *cells, new_code_cell(probe)]
        for index, cell in enumerate(notebook.cells):
            kernel.execute_cell(cell, index)

        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        self.text = "".join(output.get("text", "") for output in outputs)
        self.figures = sum("image/png" in output.get("data", {}) for output in outputs)
        self.values = json.loads(self.text.splitlines()[-1])


def test_notebooks_are_listed_and_stored_without_outputs():
    listed = re.findall(r"\(([\w-]+\.ipynb)\)", (TUTORIALS / "README.md").read_text())
    assert listed == sorted(file.name for file in TUTORIALS.glob("*.ipynb"))
    for name in listed:
        for cell in nbformat.read(TUTORIALS / name, as_version=4).cells:
            assert not cell.get("outputs") and not cell.metadata, name
            for link in re.findall(r"\]\(([^)#]+)", cell.source) if cell.cell_type == "markdown" else ():
                assert (TUTORIALS / link).exists()


def test_first_inversion(kernel):
    wanted = "forward_error, rms, fit.cost, summary['map']['cost'], true, found, spread"
    run = Notebook("1-first-inversion", kernel, wanted)
    forward_error, rms, cost, written_cost, *along_line = run.values
    true, found, spread = np.array(along_line)
    assert forward_error < 1e-9
    assert 0.5 < rms < 1
    assert written_cost == pytest.approx(cost, rel=1e-9)
    assert np.all(np.abs(found - true) < 2 * spread) and found.min() < -0.8
    assert "fields.pvtu" in run.text
    assert run.figures == 4


def test_own_mesh_and_data(kernel):
    run = Notebook("2-own-mesh-and-data", kernel, "fit.converged, residuals, recharge_std, well_error")
    converged, residuals, recharge_std, well_error = run.values
    assert converged and len(residuals) == 63
    assert 0.4 < np.sqrt(np.mean(np.square(residuals))) < 1.2
    assert max(recharge_std) < 50
    assert well_error < 2e-3
    assert "river" in run.text and "outside the mesh" in run.text
    assert run.figures == 2


def test_residuals_as_programs(kernel):
    wanted = "root_error, [check.passed for check in checks.values()], errors"
    run = Notebook("3-residuals-as-programs", kernel, wanted)
    root_error, passed, errors = run.values
    assert "after a whole inversion: 1\n" in run.text
    assert re.search(r"^In\[\d+\]:\d+: pde.residual: .* np.where", run.text, re.MULTILINE)
    assert root_error < 1e-9
    assert passed == [True] * 3
    assert max(errors["table"], errors["network"]) < errors["constant"] / 2
    assert run.figures == 3


def test_posterior(kernel):
    run = Notebook(
        "4-posterior", kernel, "values, finer_posterior.eigenvalues, by_arpack, mean_std, covered, z, misses"
    )
    values, finer, by_arpack, mean_std, covered, z, misses = run.values
    assert values[:5] == pytest.approx(by_arpack, rel=1e-5)
    assert values[:15] == pytest.approx(finer[:15], rel=0.1)
    assert mean_std["eigenpairs"] == pytest.approx(mean_std["CG"], rel=0.02)
    assert mean_std["samples"] == pytest.approx(mean_std["CG"], rel=0.1)
    assert covered > 0.9
    assert 0.7 < np.sqrt(np.mean(np.square(z))) < 1.3
    assert 0.8 < np.median(misses) < 1.2 < max(misses)
    assert run.figures == 6


def test_different_hardware(tmp_path):
    with started_kernel(tmp_path) as kernel:
        run = Notebook("5-different-hardware", kernel, "runs, differences, [plan['fits'] for plan in budgets.values()]")
    runs, differences, fits = run.values
    places = [(found["kernels"], found["ranks"], found["threads"]) for found in runs.values()]
    assert places == [("cpu", 1, 1), ("cpu", 1, 2), ("cpu", 2, 1), ("opencl", 1, 1)]
    assert len({found["result"] for found in runs.values()}) == 1
    expected = json.loads((ROOT / "examples/source-2d/expected.json").read_text())
    assert runs["1 thread"]["cost"] == pytest.approx(expected["map"]["cost"], rel=expected["rtol"]["map"])
    assert "9409 state unknowns, with kernels on opencl" in run.text
    assert max(differences) < 1e-10
    assert fits == [True, True, False]
    assert run.figures == 1


def test_different_hardware_without_a_device(kernel):
    run = Notebook("5-different-hardware", kernel, "device, budgets", skipping="runs.items()")  # the same on the CPU
    assert run.values == ["cpu", {}]
    assert "There is no device" in run.text


def names_after_snippets(page):
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(snippet, names)
    return names


@pytest.mark.filterwarnings("error")
def test_the_readme_example():
    names = names_after_snippets("README.md")
    assert names["fit"].converged and names["posterior"].eigenvalues[0] > 100


@pytest.mark.filterwarnings("error")
def test_the_page_on_hippylib():
    names = names_after_snippets("docs/hippylib.md")
    assert names["check"].passed and names["fit"].converged
    assert names["posterior"].information().gain > names["fit"].regularization
