"""84f9a39.zip is a data folder that the code of that release wrote. Never make it again.

Its expected.json holds what that code went on to do: the seeds of the parts that were still to
speak, and the codes of four requests.
"""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("84f9a39.zip"), tmp_path / "released")
    return tmp_path / "released"


@pytest.fixture
def expected(released):
    return json.loads((released / "expected.json").read_bytes())
