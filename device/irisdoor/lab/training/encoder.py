"""Train the learned code, so that genuine pairs stand far above the impostors' tail."""

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import softplus

from irisdoor.iris.arrays import Array, Floats
from irisdoor.iris.features.codes import (
    CODE_COLUMNS,
    SMALL_COLUMNS,
    SMALL_ROWS,
    STRONG_WEIGHT,
    detail,
    wrapped,
)
from irisdoor.iris.features.learned import FAINT_RESPONSE, STRONG_RESPONSE, WRAP_PX, visible_cells
from irisdoor.iris.matching.hamming import FAR_TAP, NEAR_TAP
from irisdoor.iris.models import Models, write_hashes
from irisdoor.iris.vision.analysis import Analyser
from irisdoor.lab.evaluation.dataset import DatasetError
from irisdoor.lab.training import networks, rendered
from irisdoor.lab.training.strips import strips_of

_STEPS, _REAL_STEPS = 14000, 2000
_GROUPS, _RENDERED_VIEWS = 4500, 4
_PAIRS, _VIEWS = 5, 3
_LOOKALIKE_WEIGHT = 0.008
_GENUINE_SHIFTS = list(range(-6, 7))
_COLUMN, _ROW = np.meshgrid(
    np.arange(SMALL_COLUMNS, dtype=np.float32), np.arange(SMALL_ROWS, dtype=np.float32)
)

# One camera's eyes. Each is an array of (views, lookalikes, 2, 32, 256) details.
Camera = list[Array]


def train_encoder(folders: Sequence[Path], out: Path, seed: int, effort: float) -> None:
    """On rendered irises, and then on the real ones too if any are given."""
    cameras = [_rendered_camera(math.ceil(_GROUPS * effort), seed)]
    rng, network = networks.seeded(seed), networks.Encoder()
    _fit(network, cameras, math.ceil(_STEPS * effort), rng)
    if folders:
        analyser = Analyser.of(Models(out).network)
        cameras += [_real_camera(folder, analyser, rng) for folder in folders]
        _fit(network, cameras, math.ceil(_REAL_STEPS * effort), rng)
    networks.export(network, (1, 2, SMALL_ROWS, SMALL_COLUMNS + 2 * WRAP_PX), out / "encoder.onnx")
    write_hashes(out)


def _rendered_camera(groups: int, seed: int) -> Camera:
    return [
        np.array([[detail(strip) for strip in view] for view in group], np.float16)
        for group in rendered.lookalikes(max(groups, _PAIRS), 2, _RENDERED_VIEWS, seed)
    ]


def _real_camera(folder: Path, analyser: Analyser, rng: Generator) -> Camera:
    eyes = [
        np.array([[detail(pair.poor if rng.random() < 0.2 else pair.plain)] for pair in views], np.float16)
        for _, views in groupby(strips_of(folder, analyser, rng), key=lambda pair: pair.eye)
    ]
    eyes = [views for views in eyes if len(views) > 1]
    if len(eyes) < 2:
        raise DatasetError(f"{folder} needs at least two eyes with two usable images each")
    return eyes


def _fit(network: nn.Module, cameras: Sequence[Camera], steps: int, rng: Generator) -> None:
    """A batch comes from one camera, so that nothing is gained by telling cameras apart."""
    shares = np.sqrt([sum(map(len, eyes)) for eyes in cameras])

    def loss_of_batch() -> Tensor:
        eyes = cameras[rng.choice(len(cameras), p=shares / shares.sum())]
        alike = eyes[0].shape[1]
        chosen = rng.choice(len(eyes), min(2 * _PAIRS // alike, len(eyes)), replace=False)
        details = np.concatenate([_views(eyes[index], rng) for index in chosen])
        visible = torch.from_numpy(np.stack([visible_cells(item) for item in details]))[:, None]
        return _loss(networks.run(network, torch.from_numpy(wrapped(details, WRAP_PX))), visible, alike)

    networks.fit(network, loss_of_batch, steps, 8e-3, "Encoder")


def _views(eye: Array, rng: Generator) -> Floats:
    """(lookalikes x _VIEWS, 2, 32, 256), each view with slightly wrong boundaries and a slight turn."""
    mirrored, share = rng.random() < 0.5, _ROW / SMALL_ROWS

    def wave(size: float) -> Floats:
        return rng.normal(0, size) * np.cos(2 * np.pi * _COLUMN[0] / SMALL_COLUMNS + rng.uniform(0, 7))

    views = []
    for view in np.resize(rng.permutation(len(eye)), _VIEWS):
        row = _ROW + (1 - share) * wave(0.08) + share * (wave(0.15) + rng.normal(0, 0.15))
        row = np.clip(row + rng.normal(0, 0.5) * share * (1 - share), 0, SMALL_ROWS - 1).astype(np.float32)
        column = (SMALL_COLUMNS // 2 - _COLUMN if mirrored else _COLUMN) + rng.uniform(-0.7, 0.7) + wave(0.1)
        layers = torch.from_numpy(eye[view]).float().flatten(0, 1).permute(1, 2, 0).contiguous().numpy()
        column = column.astype(np.float32)
        moved = cv2.remap(layers, column, row, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
        views.append(moved.transpose(2, 0, 1).reshape(eye.shape[1:]))
    return np.stack(views, axis=1).reshape(-1, *eye.shape[2:])


def _loss(responses: Tensor, visible: Tensor, alike: int) -> Tensor:
    """Scores are agreeing minus disagreeing bits over the root of their number, as in matching."""
    row_means = (responses * visible).sum(3, keepdim=True) / visible.sum(3, keepdim=True).clamp(min=1)
    faint, any_trust = _bits(responses - row_means, FAINT_RESPONSE, 10)
    strong, much_trust = _bits(responses - row_means, STRONG_RESPONSE, 5)
    codes = (faint + (STRONG_WEIGHT - 1) * strong) * visible
    squares = ((any_trust + (STRONG_WEIGHT**2 - 1) * much_trust) * visible).flatten(1)
    scores = _correlations(codes) / (squares @ squares.T + 300).sqrt()[..., None]
    index = torch.arange(len(scores))
    same, grouped = ((index[:, None] // size == index // size) for size in (_VIEWS, alike * _VIEWS))
    # An impostor at any rotation is a fair sample of chance. Matching divides by each code's own spread too.
    variance = (scores.square().mean(2) * ~grouped).sum(1) / (~grouped).sum(1) + 0.05
    scores = scores / (variance[:, None] * variance).pow(0.25)[..., None]
    whole, impostor = scores[..., _GENUINE_SHIFTS], scores[~grouped]
    halves = NEAR_TAP * (whole[..., 1:-2] + whole[..., 2:-1]) + FAR_TAP * (whole[..., :-3] + whole[..., 3:])
    best = torch.cat([whole, halves], dim=2).amax(dim=2)
    chance = impostor.square().mean().sqrt()
    tail = 4.5 * chance + 1.5 * impostor[:, _GENUINE_SHIFTS].square().mean().sqrt()
    closest = best[~grouped].topk(min(20, len(impostor))).values.mean()
    margin = best[same & (index[:, None] != index)] / (0.75 * tail + 0.5 * closest)
    # Weak pairs count most, but not alone: a code fitted to the worst pairs throws fine detail away.
    loss = -2 * (margin.clamp(min=0) + 0.5).log().mean()
    if alike > 1:
        # Two irises behind the same lids, lashes and glints should be no more alike than chance.
        lookalike = grouped & ~same & (index[:, None] % _VIEWS == index % _VIEWS)
        loss = loss + _LOOKALIKE_WEIGHT * softplus(2 * (scores[..., 0][lookalike] / chance - 2)).mean()
    return loss


def _bits(responses: Tensor, least: float, steepness: float) -> tuple[Tensor, Tensor]:
    """The signs of the responses beyond `least`, and which those are, both smoothed for a gradient."""
    up, down = (torch.sigmoid(steepness * (side - least)) for side in (responses, -responses))
    return up - down, up + down


def _correlations(codes: Tensor) -> Tensor:
    """(n, n, 128): every code against every other at every rotation."""
    spectra = torch.fft.rfft(codes.flatten(1, 2)).permute(2, 0, 1).contiguous()
    return torch.fft.irfft((spectra @ spectra.conj().transpose(1, 2)).permute(1, 2, 0), CODE_COLUMNS)
