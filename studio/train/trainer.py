"""This module computes the talker's teacher-forced losses, and runs a resumable training loop."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from studio.engine.prompt import embed
from studio.model.talker import ABSENT, Talker
from studio.train.batches import Batch

Losses = dict[str, Tensor]


def talker_states(talker: Talker, batch: Batch) -> Tensor:
    """Return the hidden state that predicts each target, as [target, width]."""
    return talker.transformer(embed(talker, batch.text, batch.codes, batch.x_vectors))[
        batch.has_target
    ]


def code_losses(talker: Talker, states: Tensor, targets: Tensor, predictor_share: float) -> Losses:
    """Return the cross-entropies of codebook 0 and of the other codebooks.

    The code predictor costs more per frame, so it sees only `predictor_share` of the frames.
    """
    frames = (targets[:, 1] != ABSENT).nonzero()[:, 0]
    chosen = frames[torch.randperm(len(frames))[: math.ceil(predictor_share * len(frames))]]
    codes = targets[chosen]
    logits = talker.code_predictor(states[chosen], talker.code_table(codes[:, 0]), codes)
    per_codebook = F.cross_entropy(logits.flatten(0, 1), codes[:, 1:].flatten(), reduction="none")
    # Each codebook refines the one before, so an error in a later one is less audible.
    weights = 0.8 ** torch.arange(logits.shape[1], device=logits.device)
    return {
        "codebook 0": F.cross_entropy(talker.codec_head(states), targets[:, 0]),
        "other codebooks": per_codebook.view(len(codes), -1).mean(0) @ (weights / weights.sum()),
    }


@dataclass(frozen=True)
class Schedule:
    """A schedule sets the length of a run, its learning rates and how often it reports."""

    steps: int
    matrix_rate: float | None = 3e-3  # Muon, on the transformer blocks; None leaves them to AdamW
    other_rate: float = 2e-3  # AdamW, on everything else
    weight_decay: float = 0.2
    warm_up_steps: int = 60
    decaying_share: float = 0.7
    report_every: int = 100

    def scale(self, step: int) -> float:
        """Return the learning rate's multiplier, which warms up, holds and then decays linearly."""
        remaining = (self.steps - step) / (self.decaying_share * self.steps)
        return min((step + 1) / self.warm_up_steps, 1.0, remaining)


def print_figures(step: int, figures: dict[str, float]) -> None:
    """Print one line with a step's mean losses and timing."""
    print(
        f"Step {step}:", ", ".join(f"{n} {value:.3f}" for n, value in figures.items()), flush=True
    )


def fit(
    module: nn.Module,
    losses_at: Callable[[int], Losses],
    schedule: Schedule,
    state_file: Path,
    report: Callable[[int, dict[str, float]], None] = print_figures,
) -> None:
    """Minimise the sum of `losses_at(step)`, carrying on from `state_file` if it exists."""
    optimisers = _optimisers(module, schedule)
    first = _restore(module, optimisers, state_file) if state_file.exists() else 0
    recent: dict[str, list[float]] = defaultdict(list)
    next_save = 0.0
    for step in range(first, schedule.steps):
        started = time.perf_counter()
        torch.manual_seed(step)
        losses = losses_at(step)
        torch.stack([loss.float() for loss in losses.values()]).sum().backward()
        nn.utils.clip_grad_norm_(module.parameters(), 2.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * schedule.scale(step)
            optimiser.step()
            optimiser.zero_grad()
        for name, loss in losses.items():
            recent[name].append(loss.item())
        recent["seconds a step"].append(time.perf_counter() - started)
        if (done := step + 1) % schedule.report_every == 0 or done == schedule.steps:
            if time.perf_counter() >= next_save or done == schedule.steps:
                saving = time.perf_counter()
                _save(module, optimisers, done, state_file)
                # A large model's state is gigabytes, and writing it must not outlast the training.
                next_save = saving + 5 * (time.perf_counter() - saving)
            report(done, {name: fmean(values) for name, values in recent.items()})
            recent.clear()


def _optimisers(module: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    matrices = list[nn.Parameter]()
    others = list[nn.Parameter]()
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            in_block = ".transformer.layers." in name and parameter.ndim == 2
            (matrices if in_block and schedule.matrix_rate else others).append(parameter)
    adam = torch.optim.AdamW(
        others, schedule.other_rate, (0.9, 0.98), weight_decay=0.01, fused=True
    )
    if not (matrices and schedule.matrix_rate):
        return [adam]
    rate = schedule.matrix_rate
    decay = schedule.weight_decay
    return [adam, torch.optim.Muon(matrices, rate, decay, adjust_lr_fn="match_rms_adamw")]


def _changing(module: nn.Module) -> dict[str, Tensor]:
    frozen = {name for name, weights in module.named_parameters() if not weights.requires_grad}
    return {name: value for name, value in module.state_dict().items() if name not in frozen}


def _save(
    module: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, file: Path
) -> None:
    tensors = _changing(module)
    for index, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {json.dumps([index, parameter, key]): value for key, value in state.items()}
    partial = file.with_suffix(".partial")
    save_file({n: t.contiguous() for n, t in tensors.items()}, partial, {"step": str(step)})
    partial.replace(file)


def _restore(module: nn.Module, optimisers: list[torch.optim.Optimizer], file: Path) -> int:
    tensors = load_file(file)
    module.load_state_dict({name: tensors.pop(name) for name in _changing(module)}, strict=False)
    saved = [optimiser.state_dict() for optimiser in optimisers]
    for name, value in tensors.items():
        index, parameter, key = json.loads(name)
        saved[index]["state"].setdefault(parameter, {})[key] = value
    for optimiser, state in zip(optimisers, saved, strict=True):
        optimiser.load_state_dict(state)
    with safe_open(file, framework="pt") as stored:
        return int(stored.metadata()["step"])
