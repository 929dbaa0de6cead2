"""This module spreads a sweep's work items over Ray. Only the driver writes to the folder."""

from __future__ import annotations

import logging
import os
from collections import Counter, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from studio.core import Studio
from studio.errors import StudioError
from studio.evaluation.sweep.folder import SweepFolder
from studio.evaluation.sweep.plan import SweepPlan
from studio.evaluation.sweep.work import ItemWorker, Result
from studio.postprocess.config import RuleConfig
from studio.progress import SPEAKING, Progress, ignore_progress

_CORES_A_WORKER = 2
_MOST_DEATHS = 3  # Workers may die this often on one item, or in a row at start-up.
_POLL_SECONDS = 0.5


class RemoteWorker:
    """A Ray actor is sent each item's references, so the machines need no shared disk."""

    def __init__(self, plan: SweepPlan, device: str, rules: RuleConfig | None = None) -> None:
        self._clips = TemporaryDirectory(prefix="onset-")
        self._worker = ItemWorker(Studio(device=device), plan, Path(self._clips.name), rules)

    def run(self, item: int | None, clips: dict[str, bytes]) -> list[Result] | str:
        """Run an item, or return an error's message, which Ray would bury in a traceback."""
        files = [Path(self._clips.name, name) for name in clips]
        try:
            for file in files:
                file.write_bytes(clips[file.name])
            return [] if item is None else self._worker.run(item, ignore_progress)
        except StudioError as error:
            return str(error)
        finally:
            for file in files:  # Ray kills its workers, which would leave these behind.
                file.unlink(missing_ok=True)


@dataclass(frozen=True)
class Cluster:
    """A cluster runs work items on Ray's workers, and replaces any worker that dies."""

    address: str | None = None  # By default, a new cluster starts on this machine.
    workers: int | None = None  # By default, each GPU gets one, or else every two cores do.
    device: str = "auto"  # Each worker runs on this kind of device.

    def __post_init__(self) -> None:
        if ":" in self.device:
            raise StudioError("Ray gives each worker its own GPU, so --device takes no number.")

    def __call__(
        self, folder: SweepFolder, items: Sequence[int], progress: Progress
    ) -> Generator[tuple[int, list[Result]]]:
        """Yield each item with its results as it finishes, and then disconnect from Ray."""
        progress("Starting Ray", None)
        ray = _connected(self.address)
        try:
            yield from self._spread(ray, folder, deque(items), progress)
        finally:
            ray.shutdown()

    def _spread(
        self, ray: Any, folder: SweepFolder, waiting: deque[int], progress: Progress
    ) -> Generator[tuple[int, list[Result]]]:
        plan = folder.plan
        rules = folder.rules()
        has = ray.cluster_resources()
        gpus = int(has.get("GPU", 0))
        cores = int(has.get("CPU", 1))
        gpus = 0 if self.device == "cpu" else gpus
        count = self.workers or gpus or max(cores // _CORES_A_WORKER, 1)
        share = {"num_gpus": min(gpus / count, 1)} if gpus else {"num_cpus": cores // count}
        running: dict[Any, tuple[Any, int | None]] = {}
        idle = list[Any]()
        deaths = Counter[int | None]()

        def send(worker: Any, item: int | None) -> None:
            slots = [] if item is None else plan.items[item]
            names = {name for slot in slots for name in plan.references[slot.case.reference].files}
            clips = {name: (folder.clips / name).read_bytes() for name in names}
            running[worker.run.remote(item, clips)] = worker, item

        def start_worker() -> None:
            # It gets no item until it answers, since its machine may be gone.
            send(ray.remote(RemoteWorker).options(**share).remote(plan, self.device, rules), None)

        for _ in range(min(count, len(waiting))):
            start_worker()
        while waiting or any(item is not None for _, item in running.values()):
            while waiting and idle:
                send(idle.pop(), waiting.popleft())
            progress(SPEAKING, None)
            for answer in ray.wait(list(running), timeout=_POLL_SECONDS)[0]:
                worker, item = running.pop(answer)
                try:
                    results = ray.get(answer)
                except ray.exceptions.RayError as error:
                    deaths[item] += 1
                    if deaths[item] >= _MOST_DEATHS + (count if item is None else 0):
                        cause = str(error).strip().splitlines()[-1]
                        raise StudioError(f"Ray's workers keep failing: {cause}") from None
                    ray.kill(worker)
                    waiting.extendleft([] if item is None else [item])
                    start_worker()
                    continue
                if isinstance(results, str):
                    raise StudioError(results)
                idle.append(worker)
                deaths[None] = 0
                if item is not None:
                    yield item, results


def _connected(address: str | None) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not address:  # Anyone who reaches a Ray port can run code, so ours stay on loopback.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise StudioError('Ray is not installed; add it with pip install ".[ray]".') from None
    try:
        # Even with the dashboard and usage reports off, that server asks cloud metadata addresses.
        with patch("ray._private.node.Node.start_api_server"):
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise StudioError(f"Ray cannot be reached at {address}: {error}") from None
    return ray
