"""What int8 costs `mini`: python -m benchmarks.precision REFERENCE.wav [REFERENCE.wav ...]"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file
from scipy.stats import bootstrap
from torch import Tensor

from benchmarks.scoring import SENTENCES, transcribe
from studio import Clone, Request, Studio
from studio.engine.engine import Engine
from studio.engine.sampler import Sampler
from studio.model.catalog import fetch_model
from studio.paths import data_folder
from studio.request import Precision
from studio.resolve.requests import ChosenModel, resolve_request
from studio.take import Take
from studio.text.wer import align, normalise

_OUTLIER = 100.0


def with_outliers(source: Path, folder: Path) -> Path:
    """The same function, but a few inputs of each layer's projections are 100 times larger."""
    shutil.copytree(source, folder)
    tensors = {name: t.float() for name, t in load_file(folder / "model.safetensors").items()}
    layers = [n.removesuffix("mlp.up_proj.weight") for n in tensors if "mlp.up_proj" in n]
    feeding = {
        "input_layernorm": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
        "post_attention_layernorm": ("mlp.gate_proj", "mlp.up_proj"),
        "mlp.up_proj": ("mlp.down_proj",),
    }
    for layer in layers:
        for maker, users in feeding.items():
            tensors[f"{layer}{maker}.weight"][3::61] *= _OUTLIER
            for user in users:
                tensors[f"{layer}{user}.weight"][:, 3::61] /= _OUTLIER
    save_file(tensors, folder / "model.safetensors")
    return folder


class _Forcing(Sampler):
    """This sampler forces a take's own codes, and records the logits that it is shown."""

    codes: list[int]
    logits: list[Tensor]

    def _next(self, logits: Tensor) -> Tensor:
        self.logits.append(logits[0].float())
        return torch.tensor([self.codes[len(self.logits) - 1]])

    def sample_first(self, logits: Tensor, noise: Tensor, frame: Tensor) -> tuple:
        return self._next(logits), super().sample_first(logits, noise, frame)[1]

    def sample_residual(self, logits: Tensor, noise: Tensor, ops: object = None) -> Tensor:
        return self._next(logits)


def forced_log_chances(folder: Path, precision: Precision, takes: list[Take]) -> Tensor:
    """[frame, codebook, id], through the very loop and kernels that generate."""
    files, logits = fetch_model(str(folder)), []
    engine = Engine(files, torch.device("cpu"), precision, data_folder() / "cache")
    for take in takes:
        voice = engine.prepare_voice(
            resolve_request(take.request, ChosenModel(files.source, files.config))
        )
        sampler = _Forcing([take.request], files.config, ())
        sampler.codes, sampler.logits = [code for f in take.frames for code in f.codes], []
        state = engine.runner.prefill.run(engine.prompt(take.request, voice), voice.x_vector)
        loop = engine.runner.start(sampler, [state])
        loop.first_frame()
        for _ in take.frames[1:]:
            loop.next_frame()
        logits += [row[: files.config.codebook_size] for row in sampler.logits]
    return torch.stack(logits).unflatten(0, (-1, files.config.codebooks)).log_softmax(-1)


def distance(exact: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """For each codebook: the mean KL divergence in nats, and how often the likeliest id agrees."""
    divergence = (exact.exp() * (exact - other)).sum(-1).mean(0)
    return divergence, (exact.argmax(-1) == other.argmax(-1)).float().mean(0)


def _print_distances(takes: list[Take]) -> None:
    print("| Weights | Precision | KL, talker | KL, predictor | Same top id, talker | Predictor |")
    print("|---" * 6 + "|")
    mini = fetch_model("mini").folder
    with tempfile.TemporaryDirectory() as scratch:
        planted = with_outliers(mini, Path(scratch, "outliers"))
        for name, folder in (("As trained", mini), ("Outliers planted", planted)):
            exact = forced_log_chances(folder, "float32", takes)
            for precision in ("bfloat16", "int8"):
                kl, same = distance(exact, forced_log_chances(folder, precision, takes))
                figures = (
                    f"{kl[0]:.4f} | {kl[1:].mean():.4f} | {same[0]:.1%} | {same[1:].mean():.1%}"
                )
                print(f"| {name} | {precision} | {figures} |", flush=True)


def _errors(takes: list[Take]) -> np.ndarray:
    transcripts = transcribe([take.heard() for take in takes])
    pairs = zip(takes, transcripts, strict=True)
    return np.array([align(take.request.text, words).errors for take, words in pairs])


def main(references: list[Path], seeds: int = 3) -> None:
    """Print how far int8 and bfloat16 are from float32, in KL and in WER."""
    requests = [
        Request(text, Clone(clip), seed=1000 * round + number)
        for clip in references
        for round in range(seeds)
        for number, text in enumerate(SENTENCES)
    ]
    takes: dict[Precision, list[Take]] = {"float32": [], "int8": []}
    for precision, spoken in takes.items():
        studio = Studio("mini", precision)
        for first in range(0, len(requests), 25):
            spoken += studio.speak_all(requests[first : first + 25])
    _print_distances(takes["float32"][:: len(requests) // 10])

    words = np.array([len(normalise(request.text, "en")) for request in requests])
    exact, int8 = (_errors(spoken) for spoken in takes.values())
    low, high = bootstrap(
        (int8 - exact, words),
        lambda more, count: 100 * more.sum() / count.sum(),
        paired=True,
        rng=0,
    ).confidence_interval
    print(
        f"Word errors over {len(requests)} paired takes: "
        f"{exact.sum() / words.sum():.2%} in float32, "
        f"{int8.sum() / words.sum():.2%} in int8 (95% interval of the change: {low:+.2f} to "
        f"{high:+.2f} points)."
    )


if __name__ == "__main__":
    typer.run(main)
