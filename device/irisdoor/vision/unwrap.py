"""Daugman's rubber sheet, with lids, glints and lashes masked."""

import cv2
import numpy as np

from irisdoor.arrays import Flags, Pixels
from irisdoor.vision.sampling import rubber_sheet
from irisdoor.vision.segment import Boundaries, opening_at
from irisdoor.vision.strip import COLUMNS, ROWS, Strip

# Above this radius the strip's samples are more than a pixel and a half apart, and would alias.
_MAX_RADIUS_PX = 140.0
_LID_STEP = 4
_LID_MARGIN = 0.8
_SATURATED = 252


def unwrap(image: Pixels, found: Boundaries) -> Strip:
    pupil, limbus = found.pupil, found.limbus
    if limbus.radius_px > _MAX_RADIUS_PX:
        reach, scale = 1.2 * limbus.radius_px, _MAX_RADIUS_PX / limbus.radius_px
        left, top = max(0, int(limbus.x_px - reach)), max(0, int(limbus.y_px - reach))
        part = image[top : int(limbus.y_px + reach), left : int(limbus.x_px + reach)]
        image = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pupil, limbus = (curve.mapped(scale, -left * scale, -top * scale) for curve in (pupil, limbus))
    pixels, inside = rubber_sheet(image, pupil.points(COLUMNS), limbus.points(COLUMNS), ROWS)
    visible = inside & _between_lids(found)
    return Strip(pixels, visible & ~_glints_and_lashes(pixels, visible))


def _between_lids(found: Boundaries) -> Flags:
    inner, outer = (
        curve.points(COLUMNS)[_LID_STEP // 2 :: _LID_STEP].astype(np.float32)
        for curve in (found.pupil, found.limbus)
    )
    # The lid map was taught inside the limbus only, so the last rows read it a little further in.
    shares = np.minimum(np.arange(_LID_STEP / 2, ROWS, _LID_STEP, dtype=np.float32) / ROWS, 0.9)
    opening = opening_at(found, inner + shares[:, None, None] * (outer - inner))
    return cv2.resize(opening, (COLUMNS, ROWS)) > _LID_MARGIN


def _glints_and_lashes(pixels: Pixels, visible: Flags) -> Flags:
    """Pixels far brighter or darker than the iris, both by its level and by its own spread."""
    counts = cv2.calcHist([pixels], [0], visible.view(np.uint8), [256], [0, 256]).ravel().cumsum()
    low, middle, high = np.searchsorted(counts, counts[-1] * np.array([0.25, 0.5, 0.75])).tolist()
    glint_level = min(_SATURATED, middle + max(3.5 * (high - low), 0.45 * middle))
    lash_level = middle - max(2.5 * (high - low), 0.4 * middle)
    glints = cv2.dilate((pixels > glint_level).view(np.uint8), np.ones((5, 5), np.uint8))
    return glints.view(bool) | (pixels < lash_level)
