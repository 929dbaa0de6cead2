"""The `Studio`: the one object that the page, the command line and Python callers use."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from studio.engine.job import Job
from studio.errors import CancelledError, DownloadError, MovedToCpuError, StudioError
from studio.model.catalog import (
    MINI,
    ModelFiles,
    canonical_name,
    fetch_codec_of,
    fetch_config,
    fetch_model,
    fetch_whisper,
    require_available,
    short_name,
)
from studio.model.config import ModelConfig
from studio.postprocess.config import RuleConfig
from studio.progress import Progress, ignore_progress
from studio.request import MAX_FRAMES, Clone, Precision, Request, device_name
from studio.resolve.requests import make_job
from studio.resolve.stand_in import DefaultModel, require_english
from studio.resolve.transcripts import checked, with_transcript
from studio.take import Take, Update
from studio.text.feed import TextFeed

if TYPE_CHECKING:
    from studio.audio import Samples
    from studio.engine.model_cache import ModelCache
    from studio.engine.worker import Worker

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
        device: str = "auto",
    ) -> None:
        """`model` and `precision` serve the requests that name none.

        `device` is cpu, cuda, cuda:N or mps, none of which is ever swapped, or auto: a GPU if it
        works and holds the model, and otherwise the CPU, with a warning that says why.
        """
        self.device = device_name(device)
        self.model = None if model is None else canonical_name(model)
        self.precision = precision
        self.rules = rules or RuleConfig()
        self.whisper = whisper or os.environ.get("ONSET_WHISPER") or _WHISPER
        self._defaults: dict[str, DefaultModel] = {}
        self._model_cache: ModelCache | None = None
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
        return _again_if_moved(partial(self._speak, requests, progress, on_update, cancel, None))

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
            speak = partial(self._speak, [fed], progress, on_update, cancel, more)
            return _again_if_moved(speak)[0]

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

        models = self._models()  # probes the device, before anything is downloaded

        def fetch(name: str) -> tuple[ModelFiles, list[Job]]:
            # The config alone shows a bad request, before gigabytes are fetched or loaded.
            config = fetch_config(name)
            jobs = [self._job(request, short_name(name), config) for request in requests]
            placed = models.place(name, config, precision)[1]
            jobs = [
                replace(job, request=replace(job.request, model=name, precision=placed))
                for job in jobs
            ]
            return fetch_model(name, progress), jobs

        files, jobs = self._or_mini(first.model, first.voice_kind, fetch)
        return files, checked(jobs, partial(self.transcribe, progress=progress))

    def transcribe(
        self,
        clips: Sequence[Samples],
        language: str | None = None,
        progress: Progress = ignore_progress,
    ) -> list[str]:
        """What Whisper hears. `language` is a code such as "en"; by default it is detected."""
        self._models()
        folder = fetch_whisper(self.whisper, progress)
        return self.run(
            lambda models, told: models.transcribe(folder, clips, language, told), progress
        )

    def transcribed(
        self, clone: Clone, model: str | None = None, progress: Progress = ignore_progress
    ) -> Clone:
        """The clone with Whisper's transcript, of a stretch that the model takes in context."""
        longest = self.describe(model)[1].extension.max_reference_seconds
        return with_transcript(clone, longest, partial(self.transcribe, progress=progress))

    def check(self, requests: Sequence[Request]) -> None:
        """Raise what speaking them would, as far as it shows without loading a model."""
        for request in requests:
            self._job(request, *self.describe(request.model, request.voice_kind))

    def check_device(self) -> None:
        """Refuse a GPU that was asked for by name, if it cannot be used."""
        if self.device not in ("auto", "cpu"):
            self._models()

    def check_language(self, request: Request) -> None:
        """Refuse a request that would go to the stand-in in a language that it lacks."""
        note = self.fallback_note(request.model, request.voice_kind)
        require_english(request.text, request.language, note)

    def _job(self, request: Request, model: str, config: ModelConfig) -> Job:
        self.check_language(request)
        return make_job(request, model, config, self.rules)

    def required_model(self, model: str | None = None) -> str:
        """The model for work whose result would mean nothing on a stand-in, such as a sweep."""
        name = self._chosen(model, "clone")
        if self._default(model, "clone"):
            try:
                require_available(name, patient=True)
            except DownloadError as error:
                raise DownloadError(
                    f"{error} {MINI} does not stand in for sweeps or training; "
                    "to use it, choose it by name."
                ) from None
        return name

    def load(self, progress: Progress = ignore_progress) -> None:
        """Load the default model ahead of its first request."""
        self._load(None, "clone", progress)

    def load_for(self, kinds: Sequence[str], progress: Progress = ignore_progress) -> None:
        """Have the models for two kinds of voice loaded together."""
        loaded = [self._load(self.model_for(kind), kind, progress) for kind in kinds]
        if missing := [files.name for files in loaded if not self._models().holds(files)]:
            raise StudioError(
                f"There is no room to keep {missing[0]} loaded as well, "
                "so it will be loaded each time that it is needed."
            )

    def model_for(self, kind: str) -> str | None:
        """None, unless the studio's own model lacks this kind of voice: then one that has it."""
        if self.model is None or kind in fetch_config(self.model).voice_kinds:
            return None
        return self._models().placement.default_model(kind)

    def cloning_model(self, designer: str | None) -> str | None:
        """The model that carries on in a voice which `designer` made."""
        clones = "clone" in self.describe(designer, "design")[1].voice_kinds
        return designer if clones else self.model_for("clone")

    def _load(self, model: str | None, kind: str, progress: Progress) -> ModelFiles:
        models = self._models()

        def fetch(name: str) -> ModelFiles:
            models.place(name, fetch_config(name), self.precision)  # may refuse it, or say why not
            return fetch_model(name, progress)

        files = self._or_mini(model, kind, fetch)

        def load(models: ModelCache, told: Progress) -> ModelFiles:
            return models.load(files, self.precision, told).files

        return _again_if_moved(partial(self.run, load, progress))

    def encode(
        self, audio: Samples, progress: Progress = ignore_progress
    ) -> tuple[str, list[int], frozenset[int]]:
        """The default model's name, and its codec's codebook-0 ids for audio and for silence."""
        self._models()
        name, folder = self._or_mini(None, "clone", lambda n: (n, fetch_codec_of(n, progress)))
        ids = self.run(
            lambda models, told: models.encode(folder, self.precision, audio, told), progress
        )
        return short_name(name), *ids

    def probe_ids(self, model: str, progress: Progress) -> dict[int, frozenset[int]]:
        folder = fetch_codec_of(model, progress)
        return self.run(lambda models, told: models.probe_ids(folder, told), progress)

    def run(self, device_call: Callable[[ModelCache, Progress], T], progress: Progress) -> T:
        """Other work on the device, on the one thread that may use it."""
        return self._working().run(partial(device_call, self._models()), progress)

    @property
    def running(self) -> str | None:
        """The loaded models, with their device and precision."""
        return self._model_cache.running if self._model_cache else None

    @property
    def device_notes(self) -> list[str]:
        """Why `auto` uses the CPU in place of a GPU, where it does."""
        return self._model_cache.placement.notes if self._model_cache else []

    def describe(self, model: str | None = None, kind: str = "clone") -> tuple[str, ModelConfig]:
        """The model that would serve this kind of voice, and its config. Loads no weights."""
        self.check_device()
        return self._or_mini(
            model, kind, lambda name: (short_name(name), fetch_config(name)), check_weights=True
        )

    def fallback_note(self, model: str | None = None, kind: str = "clone") -> str | None:
        """Why `mini` stands in for the default model, if it does."""
        default = self._default(model, kind)
        return default.note if default else None

    def _chosen(self, model: str | None, kind: str) -> str:
        if model is not None:
            return canonical_name(model)
        return self.model or self._models().placement.default_model(kind)

    def _default(self, model: str | None, kind: str) -> DefaultModel | None:
        """None for a model that was asked for by name, which is never swapped."""
        if model is not None or self.model is not None:
            return None
        name = self._chosen(None, kind)
        return self._defaults.setdefault(name, DefaultModel(name))

    def _or_mini(
        self, model: str | None, kind: str, fetch: Callable[[str], T], check_weights: bool = False
    ) -> T:
        default = self._default(model, kind)
        return default.fetch(fetch, check_weights) if default else fetch(self._chosen(model, kind))

    def _working(self) -> Worker:
        self._models()
        return self._worker

    def _models(self) -> ModelCache:
        with self._starting:
            if self._model_cache is None:
                from studio.engine.model_cache import ModelCache
                from studio.engine.placement import Placement  # torch takes seconds to import
                from studio.engine.worker import Worker

                self._model_cache = ModelCache(Placement(self.device))
                self._worker = Worker(self._model_cache)
            return self._model_cache


def _again_if_moved(work: Callable[[], T]) -> T:
    """From its start, so that the model gets the CPU's own default precision."""
    with suppress(MovedToCpuError):
        return work()
    return work()
