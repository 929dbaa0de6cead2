"""This module trains `mini`'s talker and speaker encoder, and exports them as a checkpoint."""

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
from studio.train.mini.speaker_encoder import train_speaker_encoder
from studio.train.mini.voices import traits
from studio.train.trainer import Schedule


def train_mini(corpus: Path, work: Path, out: Path, schedule: Schedule) -> None:
    """Train on a rendered corpus, keeping resumable state in `work`, and export to `out`."""
    torch.set_flush_denormal(True)  # sharp attention is full of them, and they are slow
    clips = read_corpus(corpus)
    write_blueprint(work)
    config = read_config(work)
    mimi = load_codec(fetch_codec(CODEC), torch.device("cpu"), torch.float32).network
    assert config.speaker_encoder is not None
    tokenizer = TextTokenizer(work, config.text_vocabulary)
    pretrained = train_talker(
        clips, config, tokenizer, mimi.quantizer, schedule, work / "talker.safetensors"
    )

    model = SpeechModel(config)
    model.talker = pretrained.talker.requires_grad_(False)
    model.speaker_encoder = train_speaker_encoder(
        clips, config.speaker_encoder, pretrained.voice, work / "speaker_encoder.safetensors"
    )
    # A preset's vector stands where an x-vector would, so presets need no training of their own.
    for name, voice in PRESETS.items():
        x_vector = pretrained.voice(torch.from_numpy(traits(*voice))).detach()
        model.talker.code_table.weight[config.speaker_ids[name]] = x_vector
    write_blueprint(out)
    save_weights(model, out / "model.safetensors", torch.bfloat16)
