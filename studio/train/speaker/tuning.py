"""This module runs fine-tuning from recordings to a checkpoint, and resumes an interrupted run."""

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
from studio.request import Clone, Options
from studio.resolve.requests import ChosenModel, resolve_voice
from studio.text.checks import check_text
from studio.text.codes import language_name
from studio.text.names import literal_id
from studio.train.batches import TrainingExample, collate, plan_epoch
from studio.train.speaker.checkpoint import write_checkpoint
from studio.train.speaker.examples import Utterance, prepare_utterances
from studio.train.speaker.model import TunableTalker, bytes_needed, require_memory, weight_counts
from studio.train.speaker.recordings import FEWEST, Recording, read_recordings
from studio.train.trainer import Losses, Schedule, fit

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 50
_VOICE_CLIPS = 20  # the speaker's first x-vector is the mean over this many clips
_REPORTS = 10
_RELEASED_RATE = 2e-5  # Qwen's own default
_SMALL_MODEL_RATE = 3e-4


@dataclass(frozen=True)
class Tuning:
    """These settings describe one fine-tuning run. By default the model's size sets `rate`."""

    data: Path
    out: Path
    speaker: str
    language: str = "auto"
    epochs: int = 3
    rate: float | None = None
    batch_frames: int = 1_000  # text tokens count too, since they also take positions


def tune(
    studio: Studio,
    tuning: Tuning,
    progress: Progress = ignore_progress,
    tell: Callable[[str], object] = print,
) -> None:
    """Fine-tune the studio's model on one speaker, resuming any unfinished run in `tuning.out`."""
    check_text(tuning.speaker, "The speaker's name", 80)
    recordings = read_recordings(tuning.data)
    work = _work_folder(tuning.out)
    model = studio.required_model()
    name, config = studio.describe(model)
    if "clone" not in config.voice_kinds:
        raise StudioError(f"{name} cannot be tuned; that takes a Base model.")
    resolve_voice(None, Options(tuning.language), ChosenModel(model, config))  # checks the language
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
            utterances, left_out = prepare_utterances(
                recordings, files, language, studio.whisper, device, work / "clips", progress
            )
            for line in left_out:
                tell(line)
            if len(utterances) < max(FEWEST, len(recordings) / 2):
                raise StudioError(f"Only {len(utterances)} of {len(recordings)} clips can be used.")
            tunable = _load_tunable(files, list(utterances), device, progress)
            settings = replace(tuning, language=language)
            run = _TuningRun(tunable, files, list(utterances.values()), settings)
            run.train(work, progress, tell)
        progress("Writing the checkpoint", None)
        write_checkpoint(tunable, files, extras, tuning.speaker.strip().lower(), tuning.out)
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
    weights, trainable = weight_counts(files.config)
    held = sum(file.stat().st_size for file in work.glob("state.*"))
    needed = 2 * 12 * trainable + 2 * weights - held  # a state is replaced only by a whole one
    if needed > (free := shutil.disk_usage(work).free):
        raise StudioError(
            f"Training needs about {needed / 1e9:.1f} GB in {work.parent}, "
            f"which has {free / 1e9:.1f} GB free."
        )


def _load_tunable(
    files: ModelFiles, recordings: Sequence[Recording], device: torch.device, progress: Progress
) -> TunableTalker:
    step = f"Loading {files.name}"
    weights = files.folder / "model.safetensors"
    model = load_weights(
        build_model(files.config, "float32"), weights, device, lambda s: progress(step, s)
    )
    assert model.speaker_encoder is not None
    clips = list(dict.fromkeys(one.reference or one.audio for one in recordings))[:_VOICE_CLIPS]
    audios = (torch.tensor(load_reference(Clone(clip)).audio, device=device) for clip in clips)
    vectors = torch.cat([model.speaker_encoder.embed(audio[None]) for audio in audios])
    return TunableTalker(model.talker, vectors.mean(0))


class _TuningRun:
    """A run splits off held-out utterances, plans every batch, and logs its losses."""

    def __init__(
        self, tunable: TunableTalker, files: ModelFiles, utterances: list[Utterance], tuning: Tuning
    ) -> None:
        self._tunable = tunable
        self._config = files.config
        self._tokenizer = TextTokenizer(files.folder, files.config.text_vocabulary)
        Random(0).shuffle(utterances)
        held = min(max(round(_HELD_OUT_SHARE * len(utterances)), 1), _MOST_HELD_OUT)
        self._held_out = utterances[:held]
        self._training_set = utterances[held:]
        # A take may name its language or leave it on auto, so both prompts are learned.
        only = files.config.language_of(tuning.language)
        self._languages = list(dict.fromkeys(["auto", only]))
        lengths = [len(self._example(utterance, only)) for utterance in self._training_set]
        epochs = (plan_epoch(lengths, tuning.batch_frames, Random(n)) for n in range(tuning.epochs))
        self._steps = [batch for epoch in epochs for batch in epoch]
        self._rate = tuning.rate or (
            _RELEASED_RATE if files.config.talker.width >= 1024 else _SMALL_MODEL_RATE
        )
        learned = [(utterance.text, utterance.codes.tobytes()) for utterance in utterances]
        self._recipe = literal_id(
            files.revision(), learned, self._steps, self._rate, self._languages
        )

    def train(self, work: Path, progress: Progress, tell: Callable[[str], object]) -> None:
        """Train to the last step, from the state in `work` if there is one."""
        state = work / "state.safetensors"
        steps = len(self._steps)
        log = work.parent / "losses.json"
        history = self._history(log, state)
        minutes = sum(len(utterance.codes) for utterance in self._training_set) * FRAME_MS / 60_000
        tell(
            f"Training on {len(self._training_set):,} clips ({minutes:.1f} min), "
            f"with {len(self._held_out)} held out, for {steps:,} steps."
        )
        clock = TimeLeft()
        first = list[int]()

        def losses_at(step: int) -> Losses:
            first[:] = first or [step]
            left = clock.words((step - first[0]) / (steps - first[0]))
            progress(f"Step {step + 1:,} of {steps:,}{left}", step / steps)
            random = Random(step)
            chosen = (self._training_set[index] for index in self._steps[step])
            return self._losses([self._example(c, random.choice(self._languages)) for c in chosen])

        def report(step: int, figures: dict[str, float]) -> None:
            history[str(step)] = figures = figures | self._held_out_losses()
            write_or_explain(
                log, json.dumps({"recipe": self._recipe, "steps": history}, indent=1).encode()
            )
            tell(f"Step {step:,}: " + ", ".join(f"{n} {value:.3f}" for n, value in figures.items()))

        if not state.exists():
            report(0, {})
        warm_up = max(steps // 20, 1)
        every = min(max(steps // _REPORTS, 1), 500)
        schedule = Schedule(steps, None, self._rate, warm_up_steps=warm_up, report_every=every)
        fit(self._tunable, losses_at, schedule, state, report)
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

    def _example(self, utterance: Utterance, language: str) -> TrainingExample:
        prompt = lay_out(self._config, self._tokenizer, utterance.text, language, x_vector=True)
        return TrainingExample(prompt, utterance.codes, np.zeros(0))  # the model holds the x-vector

    def _losses(self, examples: Sequence[TrainingExample]) -> Losses:
        device = self._tunable.x_vector.device
        with (
            torch.autocast(device.type, torch.bfloat16, best_precision(device) == "bfloat16"),
            warnings.catch_warnings(action="ignore"),  # torch warns that the norms stay in float32
        ):
            return self._tunable(collate(examples, self._config.ids.eos))

    @torch.no_grad()
    def _held_out_losses(self) -> dict[str, float]:
        torch.manual_seed(0)  # the predictor is then judged on the same frames each time
        each = [self._losses([self._example(utterance, "auto")]) for utterance in self._held_out]
        frames = [len(utterance.codes) for utterance in self._held_out]
        return {
            f"held-out {name}": float(
                np.average([one[name].item() for one in each], weights=frames)
            )
            for name in each[0]
        }
