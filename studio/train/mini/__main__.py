"""`python -m studio.train.mini` rebuilds assets/mini. Run it again to resume."""

from __future__ import annotations

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

from studio.model.catalog import MINI
from studio.paths import ASSETS
from studio.train.mini.build import train_mini
from studio.train.mini.corpus import build_corpus
from studio.train.mini.example_voices import write_example_voices
from studio.train.mini.stored_takes import write_stored_takes
from studio.train.trainer import Schedule

# These are read when a process starts, so the heavy steps run in new ones.
_REUSE_BUFFERS = {
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    "MALLOC_MMAP_THRESHOLD_": str(2**32),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
# Rendering caches a kernel for each clip length. Training has too many shapes, and would slow down.
_KEEP_KERNELS = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "8192", "LRU_CACHE_CAPACITY": "8192"}


def rebuild(
    work: Annotated[Path, typer.Option(help="Holds the corpus and state.")] = Path("build/mini"),
    hours: Annotated[float, typer.Option(help="Hours of speech to render.")] = 30,
    steps: Annotated[int, typer.Option(help="Training steps.")] = 6_600,
) -> None:
    """Render the corpus, pretrain mini, and rewrite its assets. A second run resumes."""
    os.environ.update(_REUSE_BUFFERS | _KEEP_KERNELS)
    build_corpus(work / "corpus", hours)
    for name in _KEEP_KERNELS:
        del os.environ[name]
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(train_mini, work / "corpus", work, ASSETS / MINI, Schedule(steps)).result()
    write_example_voices()
    write_stored_takes()


if __name__ == "__main__":
    typer.run(rebuild)
