"""Train the network that outlines pupil, limbus and lids."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from irisdoor.iris.arrays import Floats
from irisdoor.iris.vision.contour import Contour
from irisdoor.iris.vision.segment import MAP_PX, VIEW_PX, VIEW_RADIUS_PX, standardised
from irisdoor.lab.training import networks
from irisdoor.lab.training.augment import exposed, no_eye, sometimes_repainted
from irisdoor.lab.training.labels import Labelled

_BATCH = 16
_AXIS = np.arange(VIEW_PX, dtype=np.float32) - (VIEW_PX - 1) / 2


def train_segmenter(
    sets: Sequence[Sequence[Labelled]], steps: int, rng: Generator, network: nn.Module
) -> nn.Module:
    """Each set is drawn in proportion to the square root of its size."""

    def loss_of_batch() -> Tensor:
        examples = [
            _blank(rng) if rng.random() < 0.03 else _example(draw(sets, rng), rng) for _ in range(_BATCH)
        ]
        views, targets, weights = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        return 10 * binary_cross_entropy_with_logits(networks.run(network, views[:, None]), targets, weights)

    return networks.fit(network, loss_of_batch, steps, 8e-3, "Segmenter")


def draw(sets: Sequence[Sequence[Labelled]], rng: Generator) -> Labelled:
    shares = np.sqrt([len(eyes) for eyes in sets])
    eyes = sets[rng.choice(len(sets), p=shares / shares.sum())]
    return eyes[int(rng.integers(len(eyes)))]


def _blank(rng: Generator) -> tuple[Floats, Floats, Floats]:
    nothing = np.zeros((3, MAP_PX, MAP_PX), np.float32)
    return standardised(exposed(no_eye(VIEW_PX, rng), rng)), nothing, nothing + 0.3


def _example(eye: Labelled, rng: Generator) -> tuple[Floats, Floats, Floats]:
    x, y, scale = _sampling_grid(eye, rng)
    seen = _within_frame(x, y, eye.limbus, rng) if rng.random() < 0.15 else (x, y)
    view = cv2.remap(sometimes_repainted(eye, rng), *seen, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    x, y = (cv2.resize(axis, (MAP_PX, MAP_PX), interpolation=cv2.INTER_AREA) for axis in (x, y))
    depths = np.stack([eye.pupil.depth_px(x, y), eye.limbus.depth_px(x, y)]) / scale
    opening = cv2.remap(
        cv2.blur(eye.opening, (3, 3)), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    # Soft edges make the logits linear in distance, so the zero crossing is finer than the grid.
    discs = 0.5 + 0.5 * np.tanh(depths / 2.0)
    weights = 0.4 + np.exp(-np.abs(depths) / 4) * np.array([3, 2], np.float32)[:, None, None]
    if not eye.opening.any():  # a closed eye has no outline to find
        discs[:], weights[:] = 0, 0.4
    targets = np.concatenate([discs, opening[None] / 255], dtype=np.float32)
    weights = np.concatenate([weights, 0.7 * (depths[1:] > 2)], dtype=np.float32)
    return standardised(exposed(view, rng)), targets, weights


def _within_frame(x: Floats, y: Floats, limbus: Contour, rng: Generator) -> tuple[Floats, Floats]:
    """As if the picture ended near the iris, or cut it, and its edge were repeated."""
    left, right, top, bottom = (limbus.radius_px * rng.uniform(0.7, 2, 4)).tolist()
    return x.clip(limbus.x_px - left, limbus.x_px + right), y.clip(limbus.y_px - top, limbus.y_px + bottom)


def _sampling_grid(eye: Labelled, rng: Generator) -> tuple[Floats, Floats, float]:
    """Source positions for a turned, mirrored, shifted view whose pupil may have another size."""
    pupil, limbus = eye.pupil, eye.limbus
    jitter = 0.16 if rng.random() < 0.25 else 0.05
    scale = limbus.radius_px / VIEW_RADIUS_PX * math.exp(np.clip(rng.normal(0, jitter), -0.35, 0.35))
    turn, squeeze = rng.normal(0, 0.17), math.exp(rng.normal(0, 0.025))
    across = _AXIS[None, :] * float(scale * squeeze * rng.choice([-1, 1]))
    down = _AXIS[:, None] * (scale / squeeze)
    shift_x, shift_y = (rng.normal(0, jitter, 2) * limbus.radius_px).tolist()
    dx = across * math.cos(turn) - down * math.sin(turn) + (limbus.x_px - pupil.x_px + shift_x)
    dy = across * math.sin(turn) + down * math.cos(turn) + (limbus.y_px - pupil.y_px + shift_y)
    if rng.random() < 0.12:
        outer = 0.9 * limbus.radius_px
        wanted = min(pupil.radius_px * math.exp(rng.uniform(-1.1, 0.45)), 0.8 * outer)
        wanted = max(wanted, 0.11 * limbus.radius_px)
        reach = np.hypot(dx, dy) + 1e-3
        source = np.interp(reach, [0, wanted, outer, 1e4], [0, min(pupil.radius_px, outer), outer, 1e4])
        dx, dy = dx * source / reach, dy * source / reach
    return (dx + pupil.x_px).astype(np.float32), (dy + pupil.y_px).astype(np.float32), scale
