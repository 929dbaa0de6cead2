"""This runs a benchmark several times, and prints each figure as a median with its range.

    python -m benchmarks.repeat 5 speed FOLDER --brief

Each run is a new process, since runs differ far more than the takes within one do.
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Sequence
from statistics import median

_NUMBER = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)")


def merged(lines: Sequence[str]) -> str:
    """Merge one line from each run. If more than their numbers differ, keep them all."""
    pieces = [_NUMBER.split(" ".join(line.split())) for line in lines]
    if any(own[::2] != pieces[0][::2] for own in pieces):
        return "\n".join(lines)
    columns = zip(*pieces, strict=True)
    return "".join(column[0] if len(set(column)) == 1 else _spread(column) for column in columns)


def _spread(numbers: Sequence[str]) -> str:
    values = [float(number.replace(",", "")) for number in numbers]
    style = f",.{len(numbers[0].partition('.')[2])}f"
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def main() -> None:
    """Run the benchmark that the arguments name, and print the merged output."""
    runs, name, *arguments = sys.argv[1:]
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    outputs = [subprocess.check_output(command, text=True).splitlines() for _ in range(int(runs))]
    for lines in zip(*outputs, strict=True):
        print(merged(lines))


if __name__ == "__main__":
    main()
