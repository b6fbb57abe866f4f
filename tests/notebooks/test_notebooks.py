"""Each notebook runs in a kernel of its own, on the cluster that it starts."""

import ast
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import pcqa_dist

NOTEBOOKS = {path.stem: path for path in (Path(__file__).parents[2] / "notebooks").glob("*.ipynb")}

# Runs just before the last cell closes the cluster.
PROBE = """
import json, urllib.request

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
assert client.dashboard_link.startswith("http://127.0.0.1:")
page = direct.open(client.dashboard_link, timeout=60).read().decode()
tasks = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))
print(json.dumps({"page": page, "tasks": tasks, "workers": list(client.nthreads())}))
"""


# For each notebook: settings that make it quicker, and a cell of assertions.
RUNS = {
    "1-one-pair": (
        "WORKERS = 1",
        """
assert maps.t_var_y.chunks
assert maps.t_var_y.where(maps.y > maps.y.mean()).mean() < maps.t_var_y.mean()
assert maps.g_pB2pA.where(maps.x < maps.x.mean()).max() == 0 < maps.g_pB2pA.max()
""",
    ),
    "2-database": (
        "SPLITS = 2",
        """
assert results.sizes["stimulus"] == 72 and "error" not in results
assert set(evaluation.summary.database) == {"synthetic MOS"}
assert "synthetic MOS" in (work / "report.html").read_text("utf-8")
""",
    ),
    "3-larger-than-memory": (
        "WORKERS, POINTS, MEMORY_LIMIT = 1, 150_000, '100MB'",
        "assert (np.diff((sums / counts).compute()[::6]) > 0).all()",
    ),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """All start at once, since each spends most of its time on one core, importing."""
    with ThreadPoolExecutor(len(RUNS)) as pool:
        yield {name: pool.submit(execute, name, tmp_path_factory.mktemp(name)) for name in RUNS}


def execute(name, folder):
    """Returns the executed notebook, and the names of its tasks."""
    notebook, (settings, checks) = nbformat.read(NOTEBOOKS[name], as_version=4), RUNS[name]
    next(cell for cell in notebook.cells if cell.cell_type == "code").source += f"\n{settings}"
    notebook.cells[-1:-1] = map(nbformat.v4.new_code_cell, (checks, PROBE))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    seen = json.loads("".join(o.text for o in notebook.cells[-2].outputs if o.name == "stdout"))
    assert "Dask Diagnostic UI" in seen["page"]
    assert "Bokeh.embed" in seen["page"]  # without bokeh, the page has only advice
    assert seen["workers"]
    assert all(address.startswith("tcp://127.0.0.1:") for address in seen["workers"])
    assert len(list(folder.iterdir())) == 1  # everything is in the notebook's own folder
    return notebook, set(seen["tasks"])


def pictures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    return sum("image/png" in output.get("data", ()) for output in outputs)


@pytest.mark.parametrize("name", sorted(NOTEBOOKS))
def test_has_a_test_and_no_outputs_and_calls_only_the_public_api(name):
    assert name in RUNS
    cells = [c for c in nbformat.read(NOTEBOOKS[name], as_version=4).cells if c.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    for node in (node for cell in cells for node in ast.walk(ast.parse(cell.source))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert "pcqa_dist." not in ast.unparse(node)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "pcqa_dist":
            assert node.attr in pcqa_dist.__all__


def test_one_pair(runs):
    notebook, tasks = runs["1-one-pair"].result()
    assert {"order", "pointpca_plus_point_predictors", "merge"} <= tasks
    assert pictures(notebook) == 2


def test_database(runs):
    notebook, tasks = runs["2-database"].result()
    assert "score_pairs" in tasks
    assert pictures(notebook) == 2


def test_larger_than_memory(runs):
    notebook, tasks = runs["3-larger-than-memory"].result()
    assert {"sort_tile", "pointpca_plus_point_predictors"} <= tasks
    assert pictures(notebook) == 2
