"""Did the cornea reflect the bank that was lit?

A cornea is a small convex mirror, so a lamp's glint sits a little to that lamp's side of the iris centre.
A picture's glint stays put, a flat surface throws its reflection far off the iris, and a recording
cannot know the order of the banks. Positions here are in iris radii from the iris centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from irisdoor.arrays import Array, Floats, Pixels

# Glints are sought this far from the iris centre, which keeps out the wet lid margins.
_REACH = 0.65
# The eye is resampled to this radius, so that one set of sizes serves every camera.
_RADIUS_PX = 64
# A glint is narrower than this; glare on spectacles or paper is wider.
_WIDEST_PX = 17
_MIN_PEAK_GREY = 170
_MIN_RISE_GREY = 45
# Spots weaker than this share of the strongest are the iris's own pale flecks.
_MIN_STRENGTH = 0.15
_MOST_SPOTS = 12
# How far a glint may wander between frames, with gaze and with the error of the boundaries.
_WANDER = 0.09
# The banks' glints are about 0.65 x (gap between the banks / distance to the eye) radii apart.
_MIN_SHIFT, _MAX_SHIFT = 0.13, 0.7
_MIN_FRAMES_PER_BANK = 2


class Spot(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Observation:
    """One eye in one frame: the bank that was lit, and the bright spots seen, strongest first."""

    bank: int
    spots: tuple[Spot, ...]


class Verdict(StrEnum):
    LIVE = "live"
    UNDECIDED = "undecided"
    NO_GLINT = "no-glint"
    STILL_GLINT = "still-glint"
    WRONG_GLINT = "wrong-glint"


def bank_sequence(randomness: bytes) -> list[int]:
    """A fair coin for each frame, eight to a byte. Banks already shown say nothing about the next."""
    return [byte >> bit & 1 for byte in randomness for bit in range(8)]


def observe(image: Pixels, bank: int, x_px: float, y_px: float, radius_px: float) -> Observation:
    """Find the small bright spots on the iris whose limbus has that centre and radius."""
    side_px = 2 * round(radius_px) + 1
    patch = cv2.getRectSubPix(image, (side_px, side_px), (float(x_px), float(y_px)))
    patch = cv2.resize(patch, (2 * _RADIUS_PX + 1, 2 * _RADIUS_PX + 1), interpolation=cv2.INTER_AREA)
    rise = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, np.ones((_WIDEST_PX, _WIDEST_PX), np.uint8))
    bright = (patch >= _MIN_PEAK_GREY) & (rise >= _MIN_RISE_GREY)
    count, labels, _, centres = cv2.connectedComponentsWithStats(bright.astype(np.uint8))
    # Squaring favours a small white glint over a broad patch of pale iris.
    strength = np.bincount(labels[bright], (patch[bright] - (_MIN_PEAK_GREY - 1.0)) ** 2, count)
    places, strength = centres[1:] / _RADIUS_PX - 1, strength[1:]
    strength = strength * (np.hypot(*places.T) <= _REACH)
    kept = [i for i in np.argsort(-strength)[:_MOST_SPOTS] if strength[i] > _MIN_STRENGTH * strength.max()]
    return Observation(bank, tuple(Spot(*places[index].tolist()) for index in kept))


def judge(observations: Sequence[Observation], frames: int = 8) -> Verdict:
    """Judge every observation of one eye, from the frames in which that eye matched, and no others.

    The glints alone spell out one order of banks, and it must be the true one. So whatever cannot see
    the banks has one guess in 2 ** len(observations).
    Any verdict but UNDECIDED is final: judging again with later frames would give a guesser more tries.
    """
    banks = np.array([observation.bank for observation in observations])
    if len(banks) < frames or min(np.sum(banks == 0), np.sum(banks == 1)) < _MIN_FRAMES_PER_BANK:
        return Verdict.UNDECIDED
    if not all(observation.spots for observation in observations):
        return Verdict.NO_GLINT
    glints = [_moving_glint(observation, observations) for observation in observations]
    if not any(glints):
        return Verdict.STILL_GLINT
    if not all(glints):
        return Verdict.WRONG_GLINT
    return Verdict.LIVE if _follows(np.array(glints), banks) else Verdict.WRONG_GLINT


def _moving_glint(observation: Observation, observations: Sequence[Observation]) -> Spot | None:
    """The strongest spot that is not in every frame, as a window's or a room lamp's would be."""
    for spot in observation.spots:
        if not all(any(_near(spot, other) for other in frame.spots) for frame in observations):
            return spot
    return None


def _near(spot: Spot, other: Spot) -> bool:
    return (spot.x - other.x) ** 2 + (spot.y - other.y) ** 2 <= _WANDER**2


def _follows(glints: Floats, banks: Array) -> bool:
    midway = (glints[:, 0].min() + glints[:, 0].max()) / 2
    if not np.array_equal(glints[:, 0] > midway, banks == 1):
        return False
    left, right = glints[banks == 0], glints[banks == 1]
    homes = np.array([np.median(left, axis=0), np.median(right, axis=0)])
    shift_x, shift_y = homes[1] - homes[0]
    return bool(
        _MIN_SHIFT <= shift_x <= _MAX_SHIFT
        and abs(shift_y) <= shift_x / 2
        and left[:, 0].max() + _MIN_SHIFT / 2 <= right[:, 0].min()
        and np.hypot(*(glints - homes[banks]).T).max() <= 1.5 * _WANDER
    )
