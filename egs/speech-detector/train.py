#!/usr/bin/env python3
"""Train the speech detector, on scenes mixed at random from its examples. It needs PyTorch."""

import logging
from argparse import Namespace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from isogloss.arrays import Array
from isogloss.io.files import atomic_output
from isogloss.io.program import Program
from isogloss.io.tables import read_table
from isogloss.speech.network import DILATIONS, FILTERS, FIRST_FRAMES, STRIDE, inputs

log = logging.getLogger("isogloss")

_WIDTH = 112
_FRAMES_A_BATCH = 12_000
_SHARES = {"music": 0.55, "effects": 0.17, "synthesised": 0.28}
_BUMPS = np.cos(np.pi * np.outer(np.arange(1, 7), np.linspace(0, 1, FILTERS))) / np.arange(1, 7)[:, None]


class Scenes:
    """Speech and other sounds, one after another and one over another. Energies add, as those of real sounds do."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._examples = {
            kind: [self._levelled(example) for _, example in read_table(f"ark:{folder / kind}.ark")]
            for kind in ("speech", *_SHARES)
        }

    @staticmethod
    def _levelled(example: Array) -> tuple[Array, Array]:
        energies = np.exp(example[:, :-1])
        return energies / np.percentile(energies.sum(axis=1), 90), example[:, -1].copy()

    def _drawn(self, kind: str, most: int, decibels: float) -> tuple[Array, Array]:
        rng = self._rng
        energies, spoken = self._examples[kind][rng.integers(len(self._examples[kind]))]
        start = rng.integers(max(0, len(energies) - most) + 1)
        gains = 10 ** ((decibels + rng.normal(0, 3, len(_BUMPS)) @ _BUMPS) / 10)
        return energies[start : start + most] * gains.astype(np.float32), spoken[start : start + most]

    def _other(self, most: int, decibels: float) -> tuple[Array, Array]:
        kind = list(_SHARES)[np.searchsorted(np.cumsum(list(_SHARES.values())), self._rng.random())]
        return self._drawn(kind, most, decibels)

    def scene(self, frames: int) -> tuple[Array, Array]:
        rng, start = self._rng, 0
        energies, spoken = np.zeros((frames, FILTERS), np.float32), np.zeros(frames, np.float32)
        while start < frames:
            most, choice = min(frames - start, rng.integers(25, rng.choice([100, 600, 600]))), rng.random()
            if choice < 0.94:
                level = rng.normal(0, 4)
                sound, marks = self._drawn("speech", most, level) if choice < 0.45 else self._other(most, 2 * level)
                energies[start : start + (most := len(sound))], spoken[start : start + len(sound)] = sound, marks
            start += most
        if rng.random() < 0.5:
            under, _ = self._other(frames, -rng.uniform(6, 35))
            energies[: len(under)] += under
        return inputs(energies), spoken

    def batch(self) -> list[torch.Tensor]:
        frames = STRIDE * self._rng.choice([16, 30, 60, 120, 200, 200, 200])
        scenes = [self.scene(frames) for _ in range(_FRAMES_A_BATCH // frames)]
        return [torch.from_numpy(np.stack(part)) for part in zip(*scenes, strict=True)]


def _with_neighbours(values: torch.Tensor, offsets: range, stride: int = 1) -> torch.Tensor:
    reach, length = max(map(abs, offsets)), values.shape[1]
    padded = nn.functional.pad(values, (0, 0, reach, reach))
    return torch.cat([padded[:, reach + offset : reach + offset + length : stride] for offset in offsets], dim=2)


class Network(nn.Module):
    """That of `isogloss.speech.network`, with batch normalisation, which is folded into the layers at the end."""

    def __init__(self) -> None:
        super().__init__()
        widths = [FIRST_FRAMES * FILTERS, *[3 * _WIDTH] * len(DILATIONS)]
        self.layers = [(nn.Linear(width, _WIDTH), nn.BatchNorm1d(_WIDTH)) for width in widths]
        self.parts, self.last = nn.ModuleList(part for layer in self.layers for part in layer), nn.Linear(_WIDTH, 1)

    def _layer(self, number: int, values: torch.Tensor) -> torch.Tensor:
        linear, normalisation = self.layers[number]
        return normalisation(linear(values.flatten(0, 1))).relu().unflatten(0, values.shape[:2])

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        values = self._layer(0, _with_neighbours(frames, range(-1, FIRST_FRAMES - 1), STRIDE))
        for number, dilation in enumerate(DILATIONS, 1):
            values = values + self._layer(number, _with_neighbours(values, range(-dilation, dilation + 1, dilation)))
        return self.last(values)[:, :, 0]

    def matrices(self) -> list[Array]:
        self.eval()
        folded = [*(nn.utils.fuse_linear_bn_eval(*layer) for layer in self.layers), self.last]
        return [torch.column_stack([layer.weight, layer.bias]).detach().half().numpy() for layer in folded]


program = Program(__doc__)
program.option("steps", 24000, "batches to train on", minimum=10)
program.option("seed", 0, "for the scenes and the start", minimum=0)
program.argument("examples", "the folder with an archive of each kind", type=Path)
program.argument("weights", "the .npz file to write", type=Path)


def main(options: Namespace) -> None:
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)
    scenes, network, losses = Scenes(options.examples, options.seed), Network(), []
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.004, options.steps, pct_start=0.1)
    for step in range(1, options.steps + 1):
        frames, spoken = scenes.batch()
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network(frames.bfloat16())
        loss = nn.functional.binary_cross_entropy_with_logits(log_odds.float(), spoken[:, ::STRIDE])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            log.info("step %d: cross-entropy %.4f", step, np.mean(losses[-500:]))
    with atomic_output(options.weights) as stream:
        np.savez(stream, *network.matrices())


if __name__ == "__main__":
    program.run(main)
