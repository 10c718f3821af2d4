"""What the lamps add to a close-up: glints, wet margins, and spectacles with their glare."""

import cv2
import numpy as np
from numpy.random import Generator

from irisdoor.iris.arrays import Floats
from irisdoor.simulation.eye import fade
from irisdoor.simulation.occlusions import Lids
from irisdoor.simulation.pose import Pose, random_glints
from irisdoor.simulation.sensor import smooth_noise


def glints(pose: Pose, lids: Lids, rng: Generator) -> tuple[Floats, Floats]:
    """Light on the cornea, which the lids hide; and light on the lids' wet margins. Skin is 1."""
    cornea, margins = np.zeros((2, pose.height_px, pose.width_px), np.float32)
    shift, spread = rng.normal(0, 0.1, 2), rng.uniform(0.8, 1.5)
    lamps = random_glints(rng)
    for lamp in lamps:
        place = spread * np.array([lamp.x, lamp.y]) + shift
        _spot(cornea, pose, place, lamp.radius * rng.uniform(0.7, 1.3, 2), rng.uniform(2, 6))
        if len(lamps) < 4:
            for edge in (lids.upper, lids.lower, lids.lower):
                x = place[:1] + rng.normal(0, 0.08)
                wet = np.concatenate([x, edge(x) + rng.normal(0, 0.025)])
                _spot(margins, pose, wet, rng.uniform((0.01, 0.006), (0.06, 0.016)), 3 * rng.random() ** 2)
    if rng.random() < 0.08:  # from far away the lamps merge into one blot
        _spot(cornea, pose, 0.6 * shift, rng.uniform(0.07, 0.17) * rng.uniform(0.8, 1.2, 2), 5)
    if rng.random() < 0.2:  # a window or a lit nose
        _spot(cornea, pose, rng.normal(0, 0.45, 2), rng.uniform(0.03, 0.16, 2), rng.random() ** 2)
    halo = cv2.blur(cv2.blur(cornea, (_odd(0.12 * pose.radius_px),) * 2), (_odd(0.12 * pose.radius_px),) * 2)
    return cornea + rng.uniform(0, 0.12) * halo, margins


def spectacles(x: Floats, y: Floats, pose: Pose, rng: Generator) -> tuple[Floats, Floats]:
    """How much of the eye's light passes, and the light that frame and lens add."""

    def noise(cell: float) -> Floats:
        return smooth_noise(rng, pose.width_px, pose.height_px, max(cell * pose.radius_px, 1.5))

    across, down = (x - rng.normal(0, 0.6)) / rng.uniform(3.3, 4.6), (y - rng.normal(0.3, 0.6)) / 2.3
    from_rim = 2.3 * (cv2.magnitude(across * np.abs(across), down) - rng.uniform(0.8, 1.25))
    width = rng.uniform(0.04, 0.3)
    frame = np.clip((width - np.abs(from_rim)) * 25, 0, 1)
    added = frame * (
        rng.random() ** 2 + rng.uniform(0, 2) * fade(np.abs(from_rim), width / 2) * noise(0.4) ** 2
    )
    veil = np.full_like(x, 0.25 * rng.random() ** 2)
    for _ in range(rng.integers(0, 3)):
        glare_x, glare_y = rng.normal(0, (1.3, 1.1)).tolist()
        size = rng.uniform(0.08, 0.5)
        reach = cv2.magnitude((x - glare_x) * rng.uniform(0.7, 1.3), y - glare_y) * (1 + 0.1 * noise(0.3))
        added += 4 * rng.random() ** 2 * np.clip((size - reach) * rng.uniform(5, 30), 0, 1)
        veil += rng.uniform(0.1, 1.6) / (1 + (reach / size) ** 2) ** 1.2
    dust = 1 + rng.uniform(0.02, 0.14) * noise(rng.uniform(0.02, 0.07)) + 0.08 * noise(0.25)
    if rng.random() < 0.5:  # wiping leaves streaks
        dust += rng.uniform(0.03, 0.2) * _streaks(pose, rng) * np.maximum(0.6 + noise(0.5), 0)
    added += veil * dust
    centre = rng.normal(0, 0.6, 2)
    for _ in range(rng.integers(0, 9)):  # ghosts of the lamps, and specks on the lens
        _spot(added, pose, centre + rng.normal(0, 0.35, 2), rng.uniform(0.008, 0.04, 2), rng.random() ** 2)
    return (1 - frame) * rng.uniform(0.7, 1), added


def _streaks(pose: Pose, rng: Generator) -> Floats:
    """Noise of about unit spread, drawn out in one direction."""
    cells = rng.standard_normal((64, 64), np.float32)
    turn, width_px = rng.uniform(0, np.pi), max(rng.uniform(0.02, 0.05) * pose.radius_px, 1.5)
    along, across = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0]]) / width_px
    warp, flags = np.stack([along / rng.uniform(3, 12), across]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(cells, warp, (pose.width_px, pose.height_px), None, flags, cv2.BORDER_WRAP)


def _spot(layer: Floats, pose: Pose, place: Floats, radii: Floats, light: float) -> None:
    x_px, y_px = pose.to_image(place).tolist()
    across_px, down_px = np.maximum(radii * pose.radius_px, 0.6).tolist()
    reach_px = 2 * max(across_px, down_px) + 1
    left, top = max(int(x_px - reach_px), 0), max(int(y_px - reach_px), 0)
    region = layer[top : max(int(y_px + reach_px) + 1, 0), left : max(int(x_px + reach_px) + 1, 0)]
    rows, columns = np.indices(region.shape)
    spread = ((columns + left - x_px) / across_px) ** 2 + ((rows + top - y_px) / down_px) ** 2
    region += light * np.exp(-np.minimum(spread**2, 20))


def _odd(size_px: float) -> int:
    return int(size_px) | 1
