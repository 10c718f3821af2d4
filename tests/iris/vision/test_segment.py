import math

import numpy as np
import pytest

from irisdoor import UnusableImage
from irisdoor.iris.pipeline import analyse, find_eyes
from irisdoor.iris.vision.locate import Spot
from irisdoor.iris.vision.segment import MAP_PX, segment
from irisdoor.simulation.eye import render_eye
from irisdoor.simulation.face import render_face
from irisdoor.simulation.pose import Pose

POSES = [
    Pose(radius_px=50.0),
    Pose(width_px=1100, height_px=800, x_px=600.0, y_px=380.0, radius_px=300.0),
    Pose(width_px=1920, height_px=1080, x_px=1700.0, y_px=200.0, radius_px=50.0),
    Pose(pupil_ratio=0.15),
    Pose(pupil_ratio=0.7),
    Pose(opening=0.55, lash_droop=0.8),
    Pose(glasses=True, tilt_deg=12.0),
]


@pytest.mark.parametrize("pose", POSES)
def test_boundaries_are_found_without_settings(pose):
    eye = render_eye(3, pose)
    found = analyse(eye.image).boundaries
    for curve, truth, limit in ((found.pupil, eye.pupil, 0.03), (found.limbus, eye.limbus, 0.06)):
        assert math.dist((curve.x_px, curve.y_px), truth[:2]) < limit * pose.radius_px
        assert abs(curve.radius_px - truth.radius_px) < limit * pose.radius_px


def test_both_eyes_are_found_in_a_full_frame():
    face = render_face((1, 2), Pose(width_px=4608, height_px=2592, x_px=2200.0, y_px=1100.0))
    eyes = find_eyes(face.image)
    assert len(eyes) == 2
    for eye, truth in zip(eyes, face.eyes, strict=True):
        assert math.dist(eye[:2], truth.limbus[:2]) < 25
        assert analyse(face.image, eye).boundaries.limbus.radius_px == pytest.approx(100, abs=5)


def _disc(x, y, radius):
    rows, columns = np.indices((MAP_PX, MAP_PX), np.float32)
    return radius - np.hypot(columns - x, rows - y)


@pytest.mark.parametrize(
    ("pupil", "limbus", "named"),
    [
        (_disc(38, 28, 5), _disc(28, 28, 21), "pupil offset"),
        (_disc(28, 28, 20), _disc(28, 28, 21), "pupil size"),
        (_disc(28, 28, 8), np.minimum(_disc(28, 28, 21), -_disc(44, 40, 12)), "outline error"),
    ],
)
def test_an_implausible_outline_is_refused(pupil, limbus, named):
    maps = np.stack([pupil, limbus, limbus])[None]
    with pytest.raises(UnusableImage, match=named) as refusal:
        segment(np.zeros((300, 300), np.uint8), Spot(150, 150, 80, 1), lambda _: maps)
    assert refusal.value.reason == "segmentation"


def test_a_doubtful_outline_is_looked_at_again():
    pupil, limbus = _disc(27.5, 27.5, 8), _disc(27.5, 27.5, 21)
    dented = np.minimum(limbus, -_disc(44, 40, 8))
    answers = iter([np.stack([pupil, dented, limbus])[None]])
    image, spot = np.zeros((300, 300), np.uint8), Spot(150, 150, 80, 1)
    assert (
        segment(image, spot, lambda _: next(answers, np.stack([pupil, limbus, limbus])[None])).doubt < 0.005
    )
