"""From nothing to the checkpoint: corpus, talker, speaker encoder, export."""

from __future__ import annotations

from pathlib import Path

import torch

from studio.model.catalog import fetch_codec
from studio.model.codec import load_codec
from studio.model.config import read_config
from studio.model.talker import SpeechModel
from studio.model.tokenizer import TextTokenizer
from studio.model.weights import save_weights
from studio.train.mini.blueprint import CODEC, PRESETS, write_blueprint
from studio.train.mini.clips import read_corpus
from studio.train.mini.pretraining import train_talker
from studio.train.mini.speaker_encoder import train_ear
from studio.train.mini.voices import traits
from studio.train.trainer import Schedule


def train_mini(corpus: Path, work: Path, out: Path, schedule: Schedule) -> None:
    torch.set_flush_denormal(True)  # sharp attention is full of them, and they are slow
    clips = read_corpus(corpus)
    write_blueprint(work)
    config = read_config(work)
    mimi = load_codec(fetch_codec(CODEC), torch.device("cpu"), torch.float32).network
    assert config.speaker_encoder is not None
    tokenizer = TextTokenizer(work, config.text_vocabulary)
    pupil = train_talker(
        clips, config, tokenizer, mimi.quantizer, schedule, work / "talker.safetensors"
    )

    model = SpeechModel(config)
    model.talker = pupil.talker.requires_grad_(False)
    model.speaker_encoder = train_ear(
        clips, config.speaker_encoder, pupil.voice, work / "ear.safetensors"
    )
    # A preset's vector stands where an x-vector would, so presets need no training of their own.
    for name, voice in PRESETS.items():
        x_vector = pupil.voice(torch.from_numpy(traits(*voice))).detach()
        model.talker.code_table.weight[config.speaker_ids[name]] = x_vector
    write_blueprint(out)
    save_weights(model, out / "model.safetensors", torch.bfloat16)
