"""Faults that `mini` seldom makes by itself, planted on the way to or from the model."""

import time

import torch

from studio import Studio
from studio.engine.batch import Batch
from studio.model.codec import Codec
from studio.postprocess.words import Word
from studio.text.words import split_words


def plant(monkeypatch, word, **changes):
    """Changes the requests whose text has a word. Gives the seeds of those that then come."""
    generate, seeds = Studio.generate, []

    def changed(studio, requests, *rest):
        seeds.extend(r.request.seed for r in requests if word in r.request.text)
        planted = [r.changed(**changes) if word in r.request.text else r for r in requests]
        return generate(studio, planted, *rest)

    monkeypatch.setattr(Studio, "generate", changed)
    return seeds


def sounding(monkeypatch, sound):
    """The codec's output is replaced by `sound(audio, the number of each sample)`."""
    decode, done = Codec.decode, [0]

    def replaced(codec, codes, state):
        audio = decode(codec, codes, state)
        done[0] += len(audio)
        return sound(audio, torch.arange(done[0] - len(audio), done[0]))

    monkeypatch.setattr(Codec, "decode", replaced)


def slowly(monkeypatch):
    """So that a take is sure to outlast a click on Stop."""
    step = Batch.step
    monkeypatch.setattr(Batch, "step", lambda batch: time.sleep(0.3) or step(batch))


def room_tone_after(monkeypatch, samples):
    plant(monkeypatch, "", hold_stop_ms=60_000)
    sounding(monkeypatch, lambda audio, numbers: audio.where(numbers < samples, audio * 1e-3))


def plant_words(monkeypatch, status=lambda word, call: "spoken"):
    """Whisper is spared: a text's words share its clip evenly. Gives each call's texts."""
    calls = []

    def hear(studio, clips, texts, language, progress):
        calls.append(list(texts))
        return [tuple(spread(clip, text)) for clip, text in zip(clips, texts, strict=True)]

    def spread(clip, text):
        words = split_words(text)
        for index, word in enumerate(words):
            start, end = (len(clip) // 24 * n // len(words) for n in (index, index + 1))
            yield Word(word, start, end, status(word, len(calls)))

    monkeypatch.setattr(Studio, "hear", hear)
    monkeypatch.setattr(Studio, "prepare_hearing", lambda _: None)
    return calls
