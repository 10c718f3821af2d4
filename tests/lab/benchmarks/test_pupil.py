import json
import math

import cv2
import numpy as np
from click.testing import CliRunner

from irisdoor.cli.main import main
from irisdoor.simulation.eye import render_eye
from irisdoor.simulation.pose import Pose


def bench(*options):
    return CliRunner().invoke(main, ["bench", "pupil", "--json", *map(str, options)])


def test_a_video_passes_only_when_told_of_the_light_just_before_its_pupil_narrows(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "eye.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 15, (320, 240), False)
    for at_s in np.arange(0, 3.2, 1 / 15).tolist():
        ratio = 0.45 - 0.1 * (1 - math.exp(-max(at_s - 1.8, 0) / 0.35))
        video.write(render_eye(1, Pose(320, 240, 160, 120, 70, pupil_ratio=ratio)).image)
    video.release()
    [row] = json.loads(bench("--video", tmp_path / "eye.avi").stdout)["sections"]["pupil"][0]["rows"].values()
    passes_s = [float(at_s) for at_s in row["passed at, s"].split(",")]
    assert 1.5 in passes_s
    assert 1.1 < min(passes_s) <= max(passes_s) < 1.8
    assert row["refused"] >= 8


def test_no_video_is_a_clear_error(tmp_path):
    (tmp_path / "notes.txt").write_text("no video")
    assert "--video" in str(bench().exception) + bench().output
    result = bench("--video", tmp_path / "notes.txt")
    assert "notes.txt is no video" in str(result.exception) + result.output
