import ast
import subprocess
import sys

import pytest

from benchmarks.load import free_port
from tests.conftest import ROOT


def imported_by(folder):
    trees = [ast.parse(file.read_bytes()) for file in (ROOT / folder).rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.split(".")[0] for name in names}


@pytest.mark.parametrize(
    ("folder", "barred"),
    [
        ("studio", {"gradio", "plotly"}),
        ("components", {"torch"}),
        ("studio/postprocess", {"torch", "numpy"}),
    ],
)
def test_a_layer_keeps_to_its_libraries(folder, barred):
    assert not imported_by(folder) & barred


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        (
            "studio.engine.engine",
            "av soundfile soxr librosa platformdirs psutil numba gradio transformers",
        ),
        ("app", "torch"),  # so that the page opens at once
    ],
)
def test_a_module_imports_without(module, absent):
    script = f"import sys; sys.modules.update(dict.fromkeys({absent.split()})); import {module}"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_the_page_is_served_before_torch_is_needed():
    script = f"""
import sys
sys.modules["torch"] = None
import app
with app.serving(app.Studio(), app.Access(port={free_port()})):
    pass
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
