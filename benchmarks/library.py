"""How the library's speed holds as it grows: python -m benchmarks.library"""

from __future__ import annotations

import tempfile
import timeit
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from benchmarks.scoring import SENTENCES
from studio.audio import FRAME_SAMPLES
from studio.library.library import Library
from studio.library.take_files import load_take
from studio.request import Preset
from studio.resolve.examples import STORED_TAKES
from studio.take import Take

_SIZES = (100, 10_000)
_TAKE = load_take(STORED_TAKES[0].trace, STORED_TAKES[0].audio)


def _take(number: int) -> Take:
    """Two frames long, so that ten thousand fit on any disk."""
    text = f"{SENTENCES[number % len(SENTENCES)]} Line {number}."
    request = replace(_TAKE.request, text=text, seed=number, voice=Preset("warm"))
    return replace(
        _TAKE,
        origin=replace(_TAKE.origin, request=request),
        audio=_TAKE.audio[: 2 * FRAME_SAMPLES],
        frames=_TAKE.frames[:2],
        draws=_TAKE.draws[:3],
    )


def _milliseconds(library: Library, size: int) -> dict[str, float]:
    takes = library.takes
    takes.add(*map(_take, range(takes.find()[1], size)))
    jobs: dict[str, Callable[[], object]] = {
        "List the newest, with disk use": lambda: (takes.find(limit=10), library.bytes_used()),
        "List the oldest": lambda: takes.find(limit=10, skip=size - 10),
        "Search": lambda: takes.find("line 77 warm", limit=10),
        "Open": lambda: takes.open(size // 2),
        "Keep and delete": lambda: takes.delete(*takes.add(_take(0))),
    }
    return {
        name: 1e3 * median(timeit.repeat(job, number=1, repeat=9)) for name, job in jobs.items()
    }


def main() -> None:
    """Print the library's times at two sizes."""
    with tempfile.TemporaryDirectory() as temporary:
        few, many = (_milliseconds(Library(temporary), size) for size in _SIZES)
    print(f"| | {_SIZES[0]} takes | {_SIZES[1]:,} takes | Ratio |\n|---|---|---|---|")
    for name in few:
        print(
            f"| {name} | {few[name]:.1f} ms | {many[name]:.1f} ms | {many[name] / few[name]:.1f}x |"
        )


if __name__ == "__main__":
    main()
