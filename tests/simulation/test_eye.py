import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from irisdoor.simulation.eye import render_eye
from irisdoor.simulation.face import render_face
from irisdoor.simulation.iris_texture import iris_texture
from irisdoor.simulation.pose import Pose, random_pose

BARE = Pose(opening=1.3, lashes=0, glints=())


def detail(strip):
    strip = strip.astype(np.float32)
    return (strip - cv2.blur(strip, (41, 1))).ravel()


def unwrap(eye, tilt_deg=0.0):
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False) + np.radians(tilt_deg)
    inner, outer = (
        np.array([x + r * np.cos(angles), y + r * np.sin(angles)])[:, None]
        for x, y, r in (eye.pupil, eye.limbus)
    )
    x, y = (inner + np.linspace(0.1, 0.8, 32)[:, None] * (outer - inner)).astype(np.float32)
    return detail(cv2.remap(eye.image, x, y, cv2.INTER_LINEAR))


def test_rendering_is_repeatable():
    pose = random_pose(np.random.default_rng(1))
    assert np.array_equal(render_eye(7, pose).image, render_eye(7, pose).image)


def test_identities_are_uncorrelated():
    textures = [detail(iris_texture(identity)) for identity in range(12)]
    alike = [np.corrcoef(a, b)[0, 1] for a, b in itertools.combinations(textures, 2)]
    assert abs(np.mean(alike)) < 0.01
    assert np.abs(alike).max() < 0.1


@pytest.mark.parametrize("pupil_ratio", [0.15, 0.65])
def test_texture_survives_dilation_offset_and_tilt(pupil_ratio):
    moved = replace(BARE, pupil_ratio=pupil_ratio, pupil_offset=(-0.07, 0.05), tilt_deg=11, seed=3)
    reference = unwrap(render_eye(1, BARE))
    assert np.corrcoef(reference, unwrap(render_eye(1, moved), 11))[0, 1] > 0.85
    assert np.corrcoef(reference, unwrap(render_eye(2, moved), 11))[0, 1] < 0.15


def test_the_mask_is_the_ring_less_the_lids():
    ring_px = np.pi * BARE.radius_px**2 * (1 - BARE.pupil_ratio**2)
    areas = [render_eye(1, replace(BARE, opening=opening)).iris_mask.sum() for opening in (1.3, 0.6, 0)]
    assert areas[0] == pytest.approx(ring_px, rel=0.02)
    assert 0.3 * ring_px < areas[1] < 0.8 * ring_px
    assert areas[2] == 0


def test_any_random_pose_renders_even_off_the_image():
    rng = np.random.default_rng(2)
    for identity in range(40):
        pose = replace(random_pose(rng, 160, 120), x_px=rng.uniform(-200, 360), y_px=rng.uniform(-150, 270))
        eye = render_eye(identity, pose)
        assert (eye.image.shape, eye.image.dtype) == ((120, 160), np.uint8)
        assert not (eye.iris_mask & ~eye.aperture_mask).any()


def test_a_full_frame_holds_both_eyes_where_the_truth_says():
    pose = replace(BARE, width_px=4608, height_px=2592, x_px=2400, y_px=1100, tilt_deg=8)
    face = render_face((1, 2), pose)
    assert face.image.shape == (2592, 4608)
    assert face.eyes[0].limbus.x_px < face.eyes[1].limbus.x_px
    for identity, eye in zip((1, 2), face.eyes, strict=True):
        assert np.corrcoef(unwrap(render_eye(identity, BARE)), unwrap(eye, 8))[0, 1] > 0.85
