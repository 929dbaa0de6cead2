"""This times the studio against an earlier checkout of it, in alternating new processes.

    python -m benchmarks.against CHECKOUT FOLDER [--rounds N] [--avx2]

FOLDER holds a Base model. `--avx2` holds this checkout to AVX2, and leaves the other unrestricted.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

_HERE = Path(__file__).resolve().parent
_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c",
}
Figures = dict[str, float]


def _measure(checkout: Path, environment: dict[str, str], *arguments: str) -> Figures:
    command = [sys.executable, "-P", str(_HERE / "one_process.py"), *arguments]
    own = os.environ | environment | {"PYTHONPATH": str(checkout.resolve())}
    return json.loads(subprocess.check_output(command, env=own))


def _spread(values: list[float]) -> str:
    style = ",.0f" if median(values) >= 20 else ".2f"
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def main(checkout: Path, folder: Path, rounds: int = 5, avx2: bool = False) -> None:
    """Print each figure for both checkouts, and their ratio within a round."""
    with TemporaryDirectory() as homes:
        sides = [
            (checkout, {"ONSET_HOME": f"{homes}/earlier"}),
            (_HERE.parent, {"ONSET_HOME": f"{homes}/this"} | (_AVX2 if avx2 else {})),
        ]
        for side in sides:  # the first launch compiles, and finds the silence ids
            _measure(*side, str(folder), "--load-only")
        runs = [[_measure(*side, str(folder)) for side in sides] for _ in range(rounds)]
    print("| Measure | Earlier | This | Earlier over this |\n|---|---|---|---|")
    for name in runs[0][0]:
        earlier, this = ([run[side][name] for run in runs] for side in (0, 1))
        ratios = [old / new for old, new in zip(earlier, this, strict=True)]
        print(f"| {name} | {_spread(earlier)} | {_spread(this)} | {_spread(ratios)} |")


if __name__ == "__main__":
    typer.run(main)
