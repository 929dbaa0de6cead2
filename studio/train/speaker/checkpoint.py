"""This module writes a fine-tuned talker as a CustomVoice checkpoint."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

import torch
from torch import nn

from studio.errors import StudioError
from studio.model.catalog import CODEC_FOLDER, ModelFiles
from studio.model.config import ModelConfig
from studio.model.weights import save_weights
from studio.paths import write_or_explain
from studio.train.speaker.model import TunableTalker

_USUAL_ID = 3_000  # where Qwen's own fine-tuning puts a speaker
_COPIED = ("generation_config.json", "vocab.json", "merges.txt")


def speaker_id(config: ModelConfig) -> int:
    """Choose a row of the code table that nothing else uses, to hold the speaker's vector."""
    used = {*astuple(config.ids), *config.language_ids.values()}
    spare = [n for n in range(config.codebook_size, config.talker_vocabulary) if n not in used]
    if not spare:
        raise StudioError("This checkpoint's vocabulary has no room for a speaker.")
    return _USUAL_ID if _USUAL_ID in spare else spare[-1]


def write_checkpoint(
    tunable: TunableTalker, base: ModelFiles, extras: Mapping[str, Path], speaker: str, out: Path
) -> None:
    """Write the checkpoint with its config last, so that a folder with a config is complete."""
    copies = {name: base.folder / name for name in _COPIED} | dict(extras)
    if not base.config.extension.codec:
        copies |= {
            f"{CODEC_FOLDER}/{f}": base.codec_folder / f
            for f in ("config.json", "model.safetensors")
        }
    for name, source in copies.items():
        (out / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source, out / name)

    row = speaker_id(base.config)
    with torch.no_grad():  # a preset's row stands where an x-vector does
        tunable.talker.code_table.weight[row] = tunable.x_vector
    save_weights(
        nn.ModuleDict({"talker": tunable.talker}), out / "model.safetensors", torch.bfloat16
    )

    config = json.loads((base.folder / "config.json").read_bytes())
    config["tts_model_type"] = "custom_voice"
    config["talker_config"] |= {"spk_id": {speaker: row}, "spk_is_dialect": {speaker: False}}
    if "onset" in config:
        about = f"This is {base.name}, tuned to one speaker. {base.config.extension.about}"
        config["onset"] |= {"follows_descriptions": False, "about": about.strip()}
    write_or_explain(out / "config.json", json.dumps(config, indent=2).encode())
