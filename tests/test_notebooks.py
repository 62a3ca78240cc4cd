"""The notebooks run from top to bottom, and are stored with outputs that are fit to read."""

import json
import re
import shutil
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell["outputs"]]


def complaints(notebook):
    return [
        o for o in outputs(notebook) if o["output_type"] == "error" or o.get("name") == "stderr"
    ]


def figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@each_notebook
def test_the_stored_outputs_come_from_one_clean_run(path):
    text = path.read_text(encoding="utf-8")
    notebook = json.loads(text)
    counts = [cell["execution_count"] for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert complaints(notebook) == []
    assert figures(notebook) > 0
    assert not re.search(r"[ '\"(]/(tmp|home|Users)/|site-packages", text)


@each_notebook
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|ipynb))[#)]", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_without_warnings(path, tmp_path):
    import nbclient  # of the extra `notebooks`, which the quick tests do without
    import nbformat

    notebook = nbformat.read(shutil.copy(path, tmp_path), as_version=4)
    stored = figures(notebook)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    assert complaints(notebook) == []
    assert figures(notebook) == stored
