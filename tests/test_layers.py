import subprocess
import sys

import pytest

from benchmarks.load import free_port
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        (
            "studio.engine.engine",
            "av soundfile soxr librosa platformdirs psutil numba gradio transformers pydantic",
        ),
        ("components.page", "torch"),  # so that the page opens at once
        ("app", "torch gradio"),  # so that a command answers at once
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
from studio import Studio
from studio.server.access import Access
with app.serving(Studio(), Access(port={free_port()})):
    pass
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
