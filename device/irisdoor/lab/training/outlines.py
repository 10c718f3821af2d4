"""Train locator and segmenter on rendered eyes, and then on real ones too if any are given."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from torch import nn

from irisdoor.errors import UnusableImage
from irisdoor.iris.arrays import Pixels
from irisdoor.iris.images import read_image
from irisdoor.iris.models import Models, write_hashes
from irisdoor.iris.vision.analysis import Analyser
from irisdoor.iris.vision.segment import VIEW_PX, opening_at
from irisdoor.lab.evaluation.dataset import DatasetError, list_images
from irisdoor.lab.training import networks, rendered
from irisdoor.lab.training.labels import STORED_RADIUS_PX, Labelled, from_mask, labelled
from irisdoor.lab.training.locator import PATCH_PX, train_locator
from irisdoor.lab.training.segmenter import train_segmenter

_LOCATOR_STEPS, _SEGMENTER_STEPS, _REAL_STEPS = 5000, 28000, 3000
_WIDE_EYES, _CLOSE_EYES, _PLAIN_EYES, _FACES = 4000, 24000, 500, 400
_MAX_MIRROR_GAP = 0.045


def train_outlines(sets: Sequence[Path], masks: Path | None, out: Path, seed: int, effort: float) -> None:
    """Sets with a folder of their name in `masks` are outlined by it; the others are model-labelled."""
    if masks and not any((masks / folder.name).is_dir() for folder in sets):
        raise DatasetError(f"{masks} has no folder named after any of the sets")
    plain = rendered.plain_eyes(math.ceil(_PLAIN_EYES * effort), seed)
    _fit_locator(plain, out, seed, effort)
    examples = [rendered.closeups(math.ceil(_CLOSE_EYES * effort), (208, 192), STORED_RADIUS_PX, seed), plain]
    rng, segmenter = networks.seeded(seed), networks.segmenter()
    _save_segmenter(train_segmenter(examples, math.ceil(_SEGMENTER_STEPS * effort), rng, segmenter), out)
    if sets:
        examples += _real_examples(sets, masks, out)
        _save_segmenter(train_segmenter(examples, math.ceil(_REAL_STEPS * effort), rng, segmenter), out)


def _fit_locator(plain: list[Labelled], out: Path, seed: int, effort: float) -> None:
    examples = [rendered.closeups(math.ceil(_WIDE_EYES * effort), (240, 192), 32.0, seed), plain]
    faces = rendered.faces(math.ceil(_FACES * effort), seed)
    rng, locator = networks.seeded(seed), networks.locator()
    train_locator(examples, faces, math.ceil(_LOCATOR_STEPS * effort), rng, locator)
    networks.export(locator, (1, 1, PATCH_PX, PATCH_PX), out / "locator.onnx", any_size=True)
    write_hashes(out)


def _save_segmenter(segmenter: nn.Module, out: Path) -> None:
    networks.export(segmenter, (1, 1, VIEW_PX, VIEW_PX), out / "segmenter.onnx")
    write_hashes(out)


def _real_examples(sets: Sequence[Path], masks: Path | None, out: Path) -> list[list[Labelled]]:
    analyser = Analyser.of(Models(out).network)
    return [
        _from_masks(folder, masks / folder.name)
        if masks and (masks / folder.name).is_dir()
        else _model_labelled(folder, analyser)
        for folder in sets
    ]


def _from_masks(images: Path, masks: Path) -> list[Labelled]:
    mask_of = {(mask.eye, mask.path.stem): mask.path for mask in list_images(masks)}
    pairs = ((image.path, mask_of.get((image.eye, image.path.stem))) for image in list_images(images))
    eyes = (from_mask(read_image(image), read_image(mask)) for image, mask in pairs if mask)
    return [eye for eye in eyes if eye]


def _model_labelled(images: Path, analyser: Analyser) -> list[Labelled]:
    eyes = (_label(read_image(image.path), analyser) for image in list_images(images))
    return [eye for eye in eyes if eye]


def _label(image: Pixels, analyser: Analyser) -> Labelled | None:
    """The model's outline, kept only where it gives the same one for the mirror image."""
    try:
        found, mirrored = (analyser.analyse(view).boundaries for view in (image, cv2.flip(image, 1)))
    except UnusableImage:
        return None
    height, width = image.shape
    for curve, twin in ((found.pupil, mirrored.pupil), (found.limbus, mirrored.limbus)):
        x, y = twin.points(32).T
        if np.abs(curve.depth_px(width - 1 - x, y)).max() > _MAX_MIRROR_GAP * found.limbus.radius_px:
            return None
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    opening = opening_at(found, grid) + opening_at(mirrored, grid)[:, ::-1]
    return labelled(image, found.pupil, found.limbus, opening > 0)
