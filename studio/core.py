"""The `Studio`: the one object that the page, the command line and Python callers use."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from studio.errors import CancelledError, DownloadError, StudioError
from studio.jobs import make_job
from studio.model.catalog import (
    MINI,
    ModelFiles,
    canonical_name,
    fetch_codec_of,
    fetch_config,
    fetch_model,
    fetch_whisper,
    short_name,
)
from studio.model.config import ModelConfig
from studio.postprocess.config import RuleConfig
from studio.progress import Progress, ignore_progress
from studio.request import MAX_FRAMES, Clone, Job, Precision, Request
from studio.take import Take, Update
from studio.text.feed import TextFeed
from studio.transcripts import checked, with_transcript

if TYPE_CHECKING:
    from studio.audio import Samples
    from studio.residence import Residence
    from studio.worker import Worker

T = TypeVar("T")
_WHISPER = "openai/whisper-small"


class Studio:
    """Safe to share between threads. Nothing is loaded, not even torch, until it is needed."""

    def __init__(
        self,
        model: str | None = None,
        precision: Precision | None = None,
        rules: RuleConfig | None = None,
        whisper: str | None = None,
    ) -> None:
        """`model` and `precision` serve the requests that name none."""
        self.model = None if model is None else canonical_name(model)
        self.precision = precision
        self.rules = rules or RuleConfig()
        self.whisper = whisper or os.environ.get("ONSET_WHISPER") or _WHISPER
        self._unreachable: dict[str, str] = {}  # a default model, and why it could not be fetched
        self._residence: Residence | None = None
        self._starting = threading.Lock()

    def speak(self, request: Request, progress: Progress = ignore_progress) -> Take:
        return self.speak_all([request], progress)[0]

    def speak_all(
        self,
        requests: Sequence[Request],
        progress: Progress = ignore_progress,
        on_update: Callable[[Update], None] = lambda _: None,
        cancel: threading.Event | None = None,
    ) -> list[Take]:
        """Generate as one batch, handing audio to `on_update` as it is made."""
        return self._speak(requests, progress, on_update, cancel, None)

    def speak_as_written(
        self,
        request: Request,
        more: TextFeed,
        progress: Progress = ignore_progress,
        on_update: Callable[[Update], None] = lambda _: None,
        cancel: threading.Event | None = None,
    ) -> Take:
        """Start on the request's text, and go on with `more` until that is closed."""
        frames = request.max_frames or MAX_FRAMES
        fed = replace(request, text_layout="fed", max_frames=frames, preprocess=False)
        with closing(more):
            return self._speak([fed], progress, on_update, cancel, more)[0]

    def _speak(
        self,
        requests: Sequence[Request],
        progress: Progress,
        on_update: Callable[[Update], None],
        cancel: threading.Event | None,
        more: TextFeed | None,
    ) -> list[Take]:
        def report(step: str, share: float | None) -> None:
            if cancel is not None and cancel.is_set():
                raise CancelledError
            progress(step, share)

        if not requests:
            return []
        files, jobs = self.prepare(requests, report)
        jobs[0] = replace(jobs[0], more=more)
        precision, takes = jobs[0].request.precision, dict[int, Take]()
        assert precision is not None
        updates = self._working().stream(files, precision, jobs, self.rules, report)
        with closing(updates):
            for update in updates:
                on_update(update)
                if update.take is not None:
                    takes[update.row] = update.take
        return [takes[row] for row in range(len(requests))]

    def prepare(
        self, requests: Sequence[Request], progress: Progress = ignore_progress
    ) -> tuple[ModelFiles, list[Job]]:
        """All that comes before generating a batch: its model's files, and its checked jobs."""
        wanted = {
            (self._chosen(request.model, request.voice_kind), request.precision or self.precision)
            for request in requests
        }
        if len(wanted) > 1:
            raise StudioError("The requests of one batch must share a model and a precision.")
        first, ((_, precision),) = requests[0], wanted

        def fetch(name: str) -> tuple[ModelFiles, list[Job]]:
            # The config alone shows a bad request, before gigabytes are fetched or loaded.
            config = fetch_config(name)
            jobs = [make_job(r, short_name(name), config, self.rules) for r in requests]
            return fetch_model(name, progress), jobs

        files, jobs = self._or_mini(first.model, first.voice_kind, fetch)
        runs_on = {"model": files.source, "precision": precision or self._home().precision}
        jobs = [replace(job, request=replace(job.request, **runs_on)) for job in jobs]  # type: ignore[arg-type]
        return files, checked(jobs, partial(self.transcribe, progress=progress))

    def transcribe(
        self,
        clips: Sequence[Samples],
        language: str | None = None,
        progress: Progress = ignore_progress,
    ) -> list[str]:
        """What Whisper hears. `language` is a code such as "en"; by default it is detected."""
        folder = fetch_whisper(self.whisper, progress)
        return self.run(lambda home, told: home.transcribe(folder, clips, language, told), progress)

    def transcribed(
        self, clone: Clone, model: str | None = None, progress: Progress = ignore_progress
    ) -> Clone:
        """The clone with Whisper's transcript, of a stretch that the model takes in context."""
        longest = self.describe(model)[1].extension.max_reference_seconds
        return with_transcript(clone, longest, partial(self.transcribe, progress=progress))

    def check(self, requests: Sequence[Request]) -> None:
        """Raise what speaking them would, as far as it shows without loading a model."""
        for request in requests:
            make_job(request, *self.describe(request.model, request.voice_kind), self.rules)

    def load(self, progress: Progress = ignore_progress) -> None:
        """Load the default model ahead of its first request."""
        self._load(None, "clone", progress)

    def load_for(self, kinds: Sequence[str], progress: Progress = ignore_progress) -> None:
        """Have the models for two kinds of voice loaded together."""
        loaded = [self._load(self.model_for(kind), kind, progress) for kind in kinds]
        if missing := [files.name for files in loaded if not self._home().holds(files)]:
            raise StudioError(
                f"There is no room to keep {missing[0]} loaded as well, "
                "so it will be loaded each time that it is needed."
            )

    def model_for(self, kind: str) -> str | None:
        """None, unless the studio's own model lacks this kind of voice: then one that has it."""
        if self.model is None or kind in fetch_config(self.model).voice_kinds:
            return None
        return self._home().default_model(kind)

    def cloning_model(self, designer: str | None) -> str | None:
        """The model that carries on in a voice which `designer` made."""
        clones = "clone" in self.describe(designer, "design")[1].voice_kinds
        return designer if clones else self.model_for("clone")

    def _load(self, model: str | None, kind: str, progress: Progress) -> ModelFiles:
        files = self._or_mini(model, kind, lambda name: fetch_model(name, progress))
        return self.run(lambda home, told: home.load(files, self.precision, told).files, progress)

    def encode(
        self, audio: Samples, progress: Progress = ignore_progress
    ) -> tuple[str, list[int], frozenset[int]]:
        """The default model's name, and its codec's codebook-0 ids for audio and for silence."""
        name, folder = self._or_mini(None, "clone", lambda n: (n, fetch_codec_of(n, progress)))
        ids = self.run(
            lambda home, told: home.encode(folder, self.precision, audio, told), progress
        )
        return short_name(name), *ids

    def probe_ids(self, model: str, progress: Progress) -> dict[int, frozenset[int]]:
        folder = fetch_codec_of(model, progress)
        return self.run(lambda home, told: home.probe_ids(folder, told), progress)

    def run(self, errand: Callable[[Residence, Progress], T], progress: Progress) -> T:
        """Other work on the device, on the one thread that may use it."""
        return self._working().run(partial(errand, self._home()), progress)

    @property
    def running(self) -> str | None:
        """The loaded models, with their device and precision."""
        return self._residence.running if self._residence else None

    def describe(self, model: str | None = None, kind: str = "clone") -> tuple[str, ModelConfig]:
        """The model that would serve this kind of voice, and its config. Loads no weights."""
        return self._or_mini(model, kind, lambda name: (short_name(name), fetch_config(name)))

    def fallback_note(self, model: str | None = None, kind: str = "clone") -> str | None:
        """Why `mini` stands in for the default model, if it does."""
        if model is not None or self.model is not None:
            return None
        reason = self._unreachable.get(self._chosen(None, kind))
        return reason and f"{reason} Carrying on with {MINI}."

    def _chosen(self, model: str | None, kind: str) -> str:
        if model is not None:
            return canonical_name(model)
        return self.model or self._home().default_model(kind)

    def _or_mini(self, model: str | None, kind: str, fetch: Callable[[str], T]) -> T:
        """A model that was asked for by name is never swapped."""
        name = self._chosen(model, kind)
        if model is not None or self.model is not None:
            return fetch(name)
        if name not in self._unreachable:
            try:
                return fetch(name)
            except DownloadError as error:
                reason = str(error)
                if self._unreachable.setdefault(name, reason) is reason:  # once, among threads
                    logging.getLogger(__name__).warning(self.fallback_note(None, kind))
        try:
            return fetch(MINI)
        except DownloadError:
            # Forgotten, so that the next request tries again if the network has come back.
            reason = self._unreachable.pop(name, f"{name} could not be downloaded.")
            raise DownloadError(
                f"{reason[:-1]}, and nor could the codec that {MINI} needs once; "
                "connect, or point at a checkpoint on this machine with --model FOLDER."
            ) from None

    def _working(self) -> Worker:
        self._home()
        return self._worker

    def _home(self) -> Residence:
        with self._starting:
            if self._residence is None:
                from studio.residence import Residence  # torch takes seconds to import
                from studio.worker import Worker

                self._residence = Residence()
                self._worker = Worker(self._residence)
            return self._residence
