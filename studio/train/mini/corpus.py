"""This module renders the corpus to codec frames, in shards so that an interrupted run resumes."""

from __future__ import annotations

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import torch
from rich.progress import track
from scipy import signal

from studio.audio import FRAME_SAMPLES, SAMPLE_RATE, Samples, amplitude, samples_in
from studio.model.catalog import fetch_codec
from studio.model.codec import load_codec
from studio.model.device import best_precision
from studio.model.mimi import Mimi
from studio.train.mini.blueprint import CODEC
from studio.train.mini.clips import CODEBOOKS, PACES, SEMITONES, Clip, write_shard
from studio.train.mini.narrator import NO_SOUND, AlignedSpeech, Narrator
from studio.train.mini.sentences import SentenceSource

SHARD_MINUTES = 10
_ROOM_TONES_DBFS = (-85, -75, -65)
_BREATH_DBFS = -47
# Mimi gives every quiet first frame a silence id. This is the id it gives a breath later on.
_BREATH_ID = 958
# This is the percentage of clips for each opening, keyed by (has a breath, has a pause).
_OPENINGS = {(False, True): 73, (True, True): 7, (True, False): 6, (False, False): 14}
_CLIPS_PER_KEPT_AUDIO = 20  # the speaker encoder learns from audio, the rest from codes


def build_corpus(folder: Path, hours: float) -> None:
    """Render whichever shards of a corpus this long are missing, with a process for each core."""
    folder.mkdir(parents=True, exist_ok=True)
    shards = [folder / f"{n:04}.npz" for n in range(round(hours * 60 / SHARD_MINUTES))]
    missing = [shard for shard in shards if not shard.exists()]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for _ in track(pool.map(_render_shard, missing), "Rendering the corpus", len(missing)):
            pass


@torch.inference_mode()
def _render_shard(file: Path) -> None:
    random = Random(file.stem)
    clips = list[Clip]()
    frames = 0
    while frames * FRAME_SAMPLES < SHARD_MINUTES * 60 * SAMPLE_RATE:
        clips.append(_renderer().clip(random, keep_audio=len(clips) % _CLIPS_PER_KEPT_AUDIO == 0))
        frames += len(clips[-1].codes)
    write_shard(file, clips)


@cache
def _renderer() -> Renderer:
    torch.set_num_threads(1)  # there is a process for each core
    return Renderer()


class Renderer:
    """A renderer has Piper read random sentences, and encodes them with Mimi."""

    def __init__(self) -> None:
        cpu = torch.device("cpu")
        self._dtype = getattr(torch, best_precision(cpu))
        mimi = load_codec(fetch_codec(CODEC), cpu, torch.float32).network
        assert isinstance(mimi, Mimi)
        # bfloat16 changes some near-tied codes, which costs a corpus nothing, and is much faster.
        self._mimi = mimi
        self._mimi.convs.to(self._dtype)
        self._mimi.encoder_transformer.to(self._dtype)
        self._narrators = {name: Narrator(name, self._dtype) for name in SEMITONES}
        self._sentences = SentenceSource()

    def clip(self, random: Random, keep_audio: bool) -> Clip:
        """Render one clip with a random text, voice, pace and opening."""
        narrator = random.choice(list(SEMITONES))
        semitones = random.uniform(*SEMITONES[narrator])
        form = random.choices(["one", "two", "in context"], [74, 14, 12])[0]
        pace = random.choices(list(PACES), [8, 84, 8])[0] if form != "in context" else "even"
        read = partial(self._narrators[narrator].read, semitones=semitones, pace=PACES[pace])
        sentence = partial(self._sentences.sentence, random)

        if form == "one":
            first = sentence(110)
            second = ""
        elif form == "two":
            first = sentence(55)
            second = " " + sentence(110 - len(first))
        else:
            # A transcript and the text after it meet with no space, as the prompt lays them out.
            first = sentence(80, endings="......,;")
            second = sentence(105)
        # Like Qwen3-TTS, most clips open with a pause, and some with a breath.
        breathes, waits = random.choices(list(_OPENINGS), list(_OPENINGS.values()))[0]
        if form == "in context":  # a prepared reference starts at once
            breathes = waits = False
        # Both are made even if unused, so that every clip consumes the same random numbers.
        breath = _breath(random)
        wait = _pause(random.uniform(320, 600), 0)
        pieces = ([breath] if breathes else []) + ([wait] if waits else [])
        pieces.append(read(first))
        if second:
            # A pause is short or long and never between, so that its start can predict its length.
            long = form == "in context" and random.random() < 0.25
            pause = random.uniform(750, 1000) if long else random.uniform(190, 280)
            then = read(second.lstrip())
            offset = len(first + second) - len(second.lstrip())
            pieces.append(_pause(pause, offset - 0.5))
            pieces.append(AlignedSpeech(then.audio, then.phoneme, then.place + offset))
        pieces.append(_pause(random.uniform(120, 220), len(first + second)))

        audio = np.concatenate([piece.audio for piece in pieces])
        frames = len(audio) // FRAME_SAMPLES
        codes = self._encode(audio, random)[:frames]
        if breathes:
            codes[0, 0] = _BREATH_ID

        def at(track: str, share: float) -> np.ndarray:
            values = np.concatenate([getattr(piece, track) for piece in pieces])
            return values[round(share * FRAME_SAMPLES) :: FRAME_SAMPLES][:frames]

        return Clip(
            text=first + second,
            transcript_length=len(first) if form == "in context" else 0,
            narrator=narrator,
            semitones=semitones,
            pace=pace,
            codes=codes,
            phonemes=np.stack([at("phoneme", 0.25), at("phoneme", 0.75)], -1).astype(np.uint8),
            places=at("place", 0.5).astype(np.float16),
            audio=audio.astype(np.float16) if keep_audio else np.zeros(0, np.float16),
        )

    def _encode(self, audio: Samples, random: Random) -> np.ndarray:
        padded = np.pad(audio, (0, -len(audio) % (3 * FRAME_SAMPLES)))  # fewer shapes to compile
        padded += _noise(random, len(padded)) * amplitude(random.choice(_ROOM_TONES_DBFS))
        codes = self._mimi.encode(torch.from_numpy(padded)[None].to(self._dtype), CODEBOOKS)
        return codes[0].numpy().astype(np.int16)


def _breath(random: Random) -> AlignedSpeech:
    filtered = signal.sosfilt(
        signal.butter(2, [900, 2200], "bandpass", fs=SAMPLE_RATE, output="sos"),
        _noise(random, FRAME_SAMPLES),
    ) * signal.windows.tukey(FRAME_SAMPLES)
    breath = _pause(80, 0)
    breath.audio[:] = (filtered * amplitude(_BREATH_DBFS) / filtered.std()).clip(-0.015, 0.015)
    return breath


def _pause(milliseconds: float, place: float) -> AlignedSpeech:
    length = samples_in(milliseconds)
    return AlignedSpeech(
        np.zeros(length, np.float32), np.full(length, NO_SOUND), np.full(length, place)
    )


def _noise(random: Random, length: int) -> Samples:
    return np.random.default_rng(random.getrandbits(32)).standard_normal(length, np.float32)
