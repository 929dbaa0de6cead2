"""From a speaker's recordings to a checkpoint, in a run that can be broken off and carried on."""

from __future__ import annotations

import json
import shutil
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors import SafetensorError

from studio.audio import FRAME_MS
from studio.audio.reference import load_reference
from studio.core import Studio
from studio.engine.engine import build_model
from studio.engine.prompt import lay_out
from studio.errors import StudioError
from studio.model.catalog import ModelFiles, fetch_model, fetch_official_extras
from studio.model.device import best_precision
from studio.model.memory import explaining_lack_of_memory
from studio.model.tokenizer import TextTokenizer
from studio.model.weights import load_weights
from studio.paths import write_or_explain
from studio.progress import Progress, TimeLeft, ignore_progress
from studio.request import Clone, Request
from studio.text.checks import check_text
from studio.text.codes import language_name
from studio.text.names import digest
from studio.train.batches import Example, collate, plan_epoch
from studio.train.speaker.checkpoint import write_checkpoint
from studio.train.speaker.examples import Lesson, lessons_from
from studio.train.speaker.model import Student, bytes_needed, require_memory, sizes
from studio.train.speaker.recordings import FEWEST, Recording, read_recordings
from studio.train.trainer import Losses, Schedule, fit

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 50
_VOICE_CLIPS = 20  # whose x-vectors are averaged
_REPORTS = 10
_RELEASED_RATE, _SMALL_MODEL_RATE = 2e-5, 3e-4  # the first is Qwen's own default


@dataclass(frozen=True)
class Tuning:
    data: Path
    out: Path
    speaker: str
    language: str = "auto"
    epochs: int = 3
    rate: float | None = None
    batch_frames: int = 1_000  # with each clip's text, which takes positions too


def tune(
    studio: Studio,
    tuning: Tuning,
    progress: Progress = ignore_progress,
    tell: Callable[[str], object] = print,
) -> None:
    check_text(tuning.speaker, "The speaker's name", 80)
    recordings, work = read_recordings(tuning.data), _work_folder(tuning.out)
    model = studio.required_model()
    name, config = studio.describe(model)
    if "clone" not in config.voice_kinds:
        raise StudioError(f"{name} cannot be tuned; that takes a Base model.")
    studio.check([Request("Any", model=model, language=tuning.language, preprocess=False)])
    needed = bytes_needed(config, tuning.batch_frames)
    device = studio.run(
        lambda models, _: models.placement.beside_the_models(f"Training {name}", needed), progress
    )
    require_memory(name, config, tuning.batch_frames, device)
    files = fetch_model(model, progress)
    extras = fetch_official_extras(files.source, progress)
    language = language_name(tuning.language).strip().lower()
    try:
        with explaining_lack_of_memory(f"train {name}"):
            _require_disk(files, work)
            lessons, left_out = lessons_from(
                recordings, files, language, studio.whisper, device, work / "clips", progress
            )
            for line in left_out:
                tell(line)
            if len(lessons) < max(FEWEST, len(recordings) / 2):
                raise StudioError(f"Only {len(lessons)} of {len(recordings)} clips can be used.")
            student = _student(files, list(lessons), device, progress)
            _Course(student, files, list(lessons.values()), replace(tuning, language=language)).run(
                work, progress, tell
            )
        progress("Writing the checkpoint", None)
        write_checkpoint(student, files, extras, tuning.speaker.strip().lower(), tuning.out)
    except (OSError, SafetensorError) as error:
        raise StudioError(f"{tuning.out} cannot be written ({error}).") from None
    shutil.rmtree(work)


def _work_folder(out: Path) -> Path:
    work = out / "unfinished-training"
    if out.exists() and not work.is_dir() and (not out.is_dir() or any(out.iterdir())):
        raise StudioError(f"{out} is not empty; name a new folder.")
    return work


def _require_disk(files: ModelFiles, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    weights, learning = sizes(files.config)
    held = sum(file.stat().st_size for file in work.glob("state.*"))
    needed = 2 * 12 * learning + 2 * weights - held  # a state is replaced only by a whole one
    if needed > (free := shutil.disk_usage(work).free):
        raise StudioError(
            f"Training needs about {needed / 1e9:.1f} GB in {work.parent}, "
            f"which has {free / 1e9:.1f} GB free."
        )


def _student(
    files: ModelFiles, recordings: Sequence[Recording], device: torch.device, progress: Progress
) -> Student:
    step, weights = f"Loading {files.name}", files.folder / "model.safetensors"
    model = load_weights(
        build_model(files.config, "float32"), weights, device, lambda s: progress(step, s)
    )
    assert model.speaker_encoder is not None
    clips = list(dict.fromkeys(one.reference or one.audio for one in recordings))[:_VOICE_CLIPS]
    audios = (torch.tensor(load_reference(Clone(clip)).audio, device=device) for clip in clips)
    vectors = torch.cat([model.speaker_encoder.embed(audio[None]) for audio in audios])
    return Student(model.talker, vectors.mean(0))


class _Course:
    def __init__(
        self, student: Student, files: ModelFiles, lessons: list[Lesson], tuning: Tuning
    ) -> None:
        self._student, self._config = student, files.config
        self._tokenizer = TextTokenizer(files.folder, files.config.text_vocabulary)
        Random(0).shuffle(lessons)
        held = min(max(round(_HELD_OUT_SHARE * len(lessons)), 1), _MOST_HELD_OUT)
        self._held_out, self._lessons = lessons[:held], lessons[held:]
        # A take may name its language or leave it on auto, so both prompts are learned.
        only = files.config.language_of(tuning.language)
        self._languages = list(dict.fromkeys(["auto", only]))
        lengths = [len(self._example(lesson, only)) for lesson in self._lessons]
        epochs = (plan_epoch(lengths, tuning.batch_frames, Random(n)) for n in range(tuning.epochs))
        self._steps = [batch for epoch in epochs for batch in epoch]
        self._rate = tuning.rate or (
            _RELEASED_RATE if files.config.talker.width >= 1024 else _SMALL_MODEL_RATE
        )
        learned = [(lesson.text, lesson.codes.tobytes()) for lesson in lessons]
        self._recipe = digest(files.revision(), learned, self._steps, self._rate, self._languages)

    def run(self, work: Path, progress: Progress, tell: Callable[[str], object]) -> None:
        state, steps, log = (
            work / "state.safetensors",
            len(self._steps),
            work.parent / "losses.json",
        )
        history = self._history(log, state)
        minutes = sum(len(lesson.codes) for lesson in self._lessons) * FRAME_MS / 60_000
        tell(
            f"Training on {len(self._lessons):,} clips ({minutes:.1f} min), "
            f"with {len(self._held_out)} held out, for {steps:,} steps."
        )
        clock, first = TimeLeft(), list[int]()

        def losses_at(step: int) -> Losses:
            first[:] = first or [step]
            left = clock.words((step - first[0]) / (steps - first[0]))
            progress(f"Step {step + 1:,} of {steps:,}{left}", step / steps)
            random = Random(step)
            chosen = (self._lessons[index] for index in self._steps[step])
            return self._losses([self._example(c, random.choice(self._languages)) for c in chosen])

        def report(step: int, figures: dict[str, float]) -> None:
            history[str(step)] = figures = figures | self._held_out_losses()
            write_or_explain(
                log, json.dumps({"recipe": self._recipe, "steps": history}, indent=1).encode()
            )
            tell(f"Step {step:,}: " + ", ".join(f"{n} {value:.3f}" for n, value in figures.items()))

        if not state.exists():
            report(0, {})
        warm_up, every = max(steps // 20, 1), min(max(steps // _REPORTS, 1), 500)
        schedule = Schedule(steps, None, self._rate, warm_up_steps=warm_up, report_every=every)
        fit(self._student, losses_at, schedule, state, report)
        curve = {int(step): one["held-out codebook 0"] for step, one in history.items()}
        best = min(curve, key=curve.__getitem__)
        if curve[max(curve)] > 1.05 * curve[best]:
            tell(f"The held-out loss was lowest at step {best:,}; fewer epochs may sound better.")

    def _history(self, log: Path, state: Path) -> dict[str, dict[str, float]]:
        if not state.exists():
            return {}
        stored = json.loads(log.read_bytes())
        if stored["recipe"] != self._recipe:
            raise StudioError(
                f"{log.parent} holds a run with other clips or settings; name a new folder."
            )
        return stored["steps"]

    def _example(self, lesson: Lesson, language: str) -> Example:
        prompt = lay_out(self._config, self._tokenizer, lesson.text, language, x_vector=True)
        return Example(prompt, lesson.codes, np.zeros(0))  # the student has the x-vector

    def _losses(self, examples: Sequence[Example]) -> Losses:
        device = self._student.x_vector.device
        with (
            torch.autocast(device.type, torch.bfloat16, best_precision(device) == "bfloat16"),
            warnings.catch_warnings(action="ignore"),  # that a norm's weights stay in float32
        ):
            return self._student(collate(examples, self._config.ids.stop))

    @torch.no_grad()
    def _held_out_losses(self) -> dict[str, float]:
        torch.manual_seed(0)  # the predictor is then judged on the same frames each time
        each = [self._losses([self._example(lesson, "auto")]) for lesson in self._held_out]
        frames = [len(lesson.codes) for lesson in self._held_out]
        return {
            f"held-out {name}": float(
                np.average([one[name].item() for one in each], weights=frames)
            )
            for name in each[0]
        }
