"""This module runs whatever a sweep still lacks, and writes its table and report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from studio.evaluation.sweep.folder import SweepFolder
from studio.evaluation.sweep.planning import Sweep, plan_sweep
from studio.evaluation.sweep.report import write_report
from studio.evaluation.sweep.summary import Summary, summarise
from studio.evaluation.sweep.work import ItemWorker, Result
from studio.progress import ROUTINE_STEPS, Progress, TimeLeft, ignore_progress

if TYPE_CHECKING:
    from collections.abc import Generator

    from studio.core import Studio

    Finished = Generator[tuple[int, list[Result]]]
    Spread = Callable[[SweepFolder, Sequence[int], Progress], Finished]


def run_sweep(
    studio: Studio,
    sweep: Sweep,
    out: str | Path | None = None,
    progress: Progress = ignore_progress,
    spread: Spread | None = None,
) -> Summary:
    """Plan a sweep and run it in `out`, or carry it on if it was begun there."""
    folder = SweepFolder.start(Path(out) if out else None, *plan_sweep(studio, sweep, progress))
    return carry_on(studio, folder, progress, spread)


def carry_on(
    studio: Studio, folder: SweepFolder, progress: Progress, spread: Spread | None = None
) -> Summary:
    """Run the unfinished work items, here or through `spread`, and write the report."""
    total = folder.plan.takes
    before = folder.takes_done()
    done = before
    clock = TimeLeft()

    def report(step: str, share: float | None) -> None:
        if step not in ROUTINE_STEPS:
            progress(step, share)
        else:
            left = clock.words((done - before) / (total - before))
            progress(f"{done:,} of {total:,} takes done{left}", done / total)

    if missing := folder.missing():
        with closing((spread or partial(_here, studio))(folder, missing, report)) as finished:
            for item, results in finished:
                folder.store(item, results)
                done += len(results)
    summary = summarise(studio, folder, progress)
    write_report(folder, summary)
    return summary


def _here(
    studio: Studio, folder: SweepFolder, items: Sequence[int], progress: Progress
) -> Finished:
    worker = ItemWorker(studio, folder.plan, folder.clips, folder.rules())
    for item in items:
        yield item, worker.run(item, progress)
