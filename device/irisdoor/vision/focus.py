"""A cheap focus score that depends neither on exposure nor on the size of the iris."""

import cv2
import numpy as np

from irisdoor.arrays import Pixels
from irisdoor.vision.locate import shrink
from irisdoor.vision.segment import square

_VIEW_PX = 128
# White noise's mean energy in the fine octave, over its median energy in the finer one above.
_NOISE_SHARE = 0.2


def sharpness(image: Pixels, x_px: float, y_px: float, radius_px: float) -> float:
    """0 to 100: the energy of fine detail around an iris, as a percentage of the next coarser octave's."""
    side = max(4, round(2 * radius_px))
    view = shrink(square(image, round(x_px - side / 2), round(y_px - side / 2), side), _VIEW_PX, _VIEW_PX)
    # A burnt-out glint keeps a hard edge however blurred it is, so highlights are flattened.
    ceiling = 1.3 * cv2.mean(view)[0] + 1
    levels = np.minimum(view.astype(np.float32), ceiling)
    finest = cv2.GaussianBlur(levels, (5, 5), 0.8)
    middle = cv2.GaussianBlur(finest, (9, 9), 1.4)
    coarse = cv2.GaussianBlur(middle, (15, 15), 2.8)
    # Otherwise a noisy frame would seem sharper the more blurred it is.
    grain = np.sort(np.square(levels[::4, ::4] - finest[::4, ::4])[levels[::4, ::4] < ceiling - 1])
    noise_energy = _NOISE_SHARE * float(grain[len(grain) // 2]) * len(grain) * 16 if len(grain) else 0.0
    fine_energy = max(0.0, cv2.norm(finest, middle, cv2.NORM_L2SQR) - noise_energy)
    return min(100.0, 100 * fine_energy / (cv2.norm(middle, coarse, cv2.NORM_L2SQR) + 1.0))
