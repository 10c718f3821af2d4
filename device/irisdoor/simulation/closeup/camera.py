"""Many cameras, the Pi's among them: blur, exposure, noise, sharpening and compression."""

import cv2
import numpy as np
from numpy.random import Generator

from irisdoor.iris.arrays import Floats, Pixels
from irisdoor.simulation import optics
from irisdoor.simulation.sensor import add_noise


def capture(scenes: list[Floats], radius_px: float, iris_shade: float, rng: Generator) -> list[Pixels]:
    """Scenes in which skin is 1, all through one camera with the same settings and their own noise."""
    skin_grey = rng.uniform(75, 215)
    if rng.random() < 0.2:
        return _through_pi(scenes, radius_px, iris_shade, rng)
    blur_px = 0.4 + radius_px * np.minimum(0.001 + rng.exponential(0.0035) * rng.lognormal(0, 0.25, 2), 0.03)
    noise_grey = skin_grey * rng.lognormal(np.log(0.0085), 0.4) * (radius_px / 90) ** 0.5
    sharpening = rng.uniform(0, 2) if rng.random() < 0.25 else 0
    quality = int(rng.integers(75, 98)) if rng.random() < 0.4 else 0
    images = []
    for scene in scenes:
        soft = cv2.GaussianBlur(scene, (0, 0), blur_px[0], sigmaY=blur_px[1])
        image = add_noise(cv2.convertScaleAbs(soft, alpha=skin_grey), noise_grey, rng)
        if sharpening:
            image = cv2.addWeighted(image, 1 + sharpening, cv2.blur(image, (5, 5)), -sharpening, 0)
        if quality:
            packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        images.append(image)
    return images


def _through_pi(scenes: list[Floats], radius_px: float, iris_shade: float, rng: Generator) -> list[Pixels]:
    distance_mm, banks = rng.uniform(180, 500), rng.uniform(1.5, 6)
    focus_mm, (across_mm, down_mm) = distance_mm * rng.normal(1, 0.04), rng.normal(0, 0.08, 2)
    gain = rng.uniform(300, 1100) / optics.iris_electrons(distance_mm, banks) * min(iris_shade, 1)
    images = []
    for scene in scenes:
        seen = optics.seen_from(
            cv2.convertScaleAbs(scene, alpha=110),
            radius_px,
            110 * iris_shade,
            distance_mm,
            rng,
            focus_mm=focus_mm,
            banks=banks,
            gain=gain,
            motion_mm=(across_mm, down_mm),
        )
        back = radius_px / optics.iris_radius_px(distance_mm)
        warp = np.array([[back, 0, (back - 1) / 2], [0, back, (back - 1) / 2]])
        images.append(cv2.warpAffine(seen, warp, scene.shape[::-1], borderMode=cv2.BORDER_REPLICATE))
    return images
