"""Pupil, iris and sclera: their shapes, their shades, and how the iris stretches."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irisdoor.iris.arrays import Floats
from irisdoor.simulation.eye import fade
from irisdoor.simulation.iris_texture import COLUMNS, ROWS
from irisdoor.simulation.sensor import smooth_noise

_ANGLES = np.linspace(0, 2 * np.pi, 256, endpoint=False, dtype=np.float32)


@dataclass(frozen=True)
class Anatomy:
    """What stays the same between images of an eye, apart from its texture. Shades are shares of skin's."""

    pupil_ratio: float
    pupil_offset: Floats
    pupil_edge: Floats  # relative radius at each of _ANGLES
    limbus_height: float
    limbus_softness: float
    iris_shade: float
    sclera_shade: float
    contrast: float
    profile: Floats  # brightness from pupil to limbus
    stiffness: float  # how unevenly the iris stretches
    opening: float


def random_anatomy(rng: Generator) -> Anatomy:
    edge, roughness = np.ones_like(_ANGLES), rng.lognormal(0, 0.4)
    for order in range(2, 9):
        edge += roughness * rng.normal(0, 0.035 / order**1.6) * np.cos(order * _ANGLES + rng.uniform(0, 7))
    depth = np.linspace(0, 1, ROWS, dtype=np.float32)
    profile = 1 + np.interp(depth, np.linspace(0, 1, 6), rng.normal(0, rng.uniform(0.015, 0.06), 6))
    profile -= rng.uniform(0, 0.4) * np.exp(-depth / rng.uniform(0.015, 0.08))  # the pupil's ruff
    profile -= rng.uniform(-0.05, 0.25) * fade(depth, rng.uniform(0.3, 0.7))
    profile -= rng.triangular(-0.02, 0.06, 0.25) * fade(
        1 - depth, rng.uniform(0.2, 0.7)
    )  # the dark limbal ring
    if rng.random() < 0.2:  # a pale arc inside the limbus
        profile += rng.uniform(0, 0.14) * fade(np.abs(depth - rng.uniform(0.75, 0.95)), 0.3)
    sclera = rng.uniform(0.72, 1.15)
    return Anatomy(
        pupil_ratio=rng.triangular(0.16, 0.35, 0.66),
        pupil_offset=rng.normal(0, (0.04, 0.022)),
        pupil_edge=edge,
        limbus_height=rng.normal(0.99, 0.015),
        limbus_softness=rng.triangular(0.03, 0.09, 0.24),
        iris_shade=sclera
        * (rng.triangular(0.64, 0.92, 1.12) if rng.random() < 0.75 else rng.uniform(0.3, 0.8)),
        sclera_shade=sclera,
        contrast=float(np.clip(rng.lognormal(np.log(0.04), 0.55), 0.016, 0.18)),
        profile=profile.astype(np.float32),
        stiffness=rng.normal(0.3, 0.5),
        opening=rng.triangular(0.35, 0.97, 1.35),
    )


@dataclass(frozen=True)
class Eyeball:
    """The picture is `shade` times (1 + `relief` times the texture at `columns` and `rows`)."""

    shade: Floats
    relief: Floats
    columns: Floats
    rows: Floats
    pupil: Floats  # (n, 2) points
    limbus: Floats


def draw_eyeball(x: Floats, y: Floats, radius_px: float, anatomy: Anatomy, rng: Generator) -> Eyeball:
    """One look at the eye, with its own dilation and gaze. `x` and `y` are each pixel's place."""

    def noise(cell: float) -> Floats:
        return smooth_noise(rng, x.shape[1], x.shape[0], max(cell * radius_px, 1.5))

    ratio = float(np.clip(anatomy.pupil_ratio + rng.normal(0, rng.choice((0.045, 0.1))), 0.11, 0.76))
    dilation = ratio - anatomy.pupil_ratio
    # Off axis the iris is foreshortened, and the cornea shifts the pupil.
    gaze = rng.normal(0, 0.1 if rng.random() < 0.8 else 0.25, 2).clip(-0.5, 0.5)
    squeeze = np.eye(2) - 0.5 * np.outer(gaze, gaze)
    offset = (anatomy.pupil_offset + 0.1 * gaze + rng.normal(0, 0.006, 2)).clip(-0.12, 0.12)
    (xx, xy), (yx, yy) = np.linalg.inv(squeeze).tolist()
    x, y = xx * x + xy * y, yx * x + yy * y
    pupil_x, pupil_y = offset.tolist()
    from_pupil, angle = cv2.cartToPolar(x - pupil_x, y - pupil_y)
    edge = ratio * anatomy.pupil_edge
    from_pupil -= edge.take((angle * (len(edge) / (2 * np.pi))).astype(np.int32), mode="wrap")
    to_limbus = 1 - cv2.magnitude(x, y / anatomy.limbus_height)
    depth = np.clip(from_pupil / np.maximum(from_pupil + to_limbus, 0.05), 0, 1)
    angle = cv2.phase(x - (1 - depth) * pupil_x, y - (1 - depth) * pupil_y)

    slack, wander = depth * (1 - depth), 0.08 + 2.5 * abs(dilation)
    rows = (depth + slack * (anatomy.stiffness * dilation + 0.05 * wander * noise(0.5))) * (ROWS - 1)
    columns = angle * (COLUMNS / (2 * np.pi)) + (1.2 - depth) * (2 * wander) * noise(0.5)

    iris = anatomy.iris_shade * anatomy.profile.take((depth * (ROWS - 1)).astype(np.int32))
    # The iris is a shallow cone, and the cornea above it mirrors the room.
    iris *= 1 + rng.normal(0, 0.07) * x + rng.normal(0.03, 0.07) * y + rng.uniform(0, 0.035) * noise(0.4)
    iris *= 1 + 0.014 * rng.random() ** 2 * noise(rng.uniform(0.05, 0.15))
    faint = rng.random() < 0.22
    pupil_shade = anatomy.iris_shade * (rng.uniform(0.4, 0.85) if faint else rng.uniform(0.02, 0.4))
    pupil = pupil_shade * (1 + 0.2 * rng.random() ** 3 * noise(rng.uniform(0.03, 0.3)))
    clear = np.clip(0.5 + from_pupil * (radius_px / 1.5), 0, 1)
    sclera = anatomy.sclera_shade * (
        1 + rng.normal(0, 0.06) * x.clip(-2, 2) + rng.uniform(0, 0.04) * noise(0.5)
    )
    sclera *= 1 - rng.uniform(0, 0.3) * np.clip(-to_limbus - rng.uniform(0, 0.3), 0, 1.5)
    sclera *= 1 - 0.1 * rng.random() ** 3 * fade(np.abs(noise(0.25)), 0.15)  # vessels
    if rng.random() < 0.1:  # a contact lens's edge
        sclera *= 1 + rng.normal(0, 0.07) * fade(np.abs(to_limbus + rng.uniform(0.1, 0.25)), 0.04)
    softness = anatomy.limbus_softness * (1 + 0.5 * np.minimum(y * y, 1))
    cover = np.clip(0.5 + (to_limbus + 0.014 + 0.012 * noise(0.4)) / (2 * softness), 0, 1)
    cover *= cover * (3 - 2 * cover)
    shade = sclera + cover * (pupil + clear * (iris - pupil) - sclera)
    relief = anatomy.contrast * rng.lognormal(0, 0.15) * clear * (1 - fade(to_limbus.clip(0), 0.15))

    circle = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)
    outlines = (offset + edge[:, None] * circle, circle * (1, anatomy.limbus_height))
    return Eyeball(shade, relief, columns, rows, *(points[::4] @ squeeze for points in outlines))
