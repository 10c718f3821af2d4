"""The pupil check on recorded eyes: told of a light at each moment in turn, when does it pass?"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from irisdoor.errors import IrisDoorError, UnusableImage
from irisdoor.iris.pipeline import analyse
from irisdoor.iris.vision.liveness import Verdict
from irisdoor.iris.vision.reflex import MOST_STEPS, UNSETTLED, WATCHED_S, PupilCheck, PupilSize, dark_s
from irisdoor.lab.benchmarks.results import Grid
from irisdoor.lab.benchmarks.workload import Workload
from irisdoor.lab.evaluation.dataset import as_text
from irisdoor.simulation.modelled_camera import PERIOD_S

_EVERY_S = 0.1
# A quick attempt sees no more of the pupil than this before the light.
_LEAD_S = 0.05


def pupil(workload: Workload) -> list[Grid]:
    if not workload.videos:
        raise IrisDoorError("name an infrared video of one eye with --video")
    rows: dict[str, dict[str, float | str]] = {}
    for video in workload.track(workload.videos, "Watching"):
        sizes = _sizes(video)
        moments_s = np.arange(_EVERY_S, sizes[-1].at_s - WATCHED_S, _EVERY_S).tolist()
        verdicts = [attempt(sizes, at_s) for at_s in moments_s]
        passes = [f"{at_s:.1f}" for at_s, it in zip(moments_s, verdicts, strict=True) if it == Verdict.LIVE]
        rows[as_text(str(video))] = {
            "moments": len(verdicts),
            "passed": len(passes),
            "refused": len(verdicts) - len(passes) - verdicts.count(Verdict.UNDECIDED),
            "video ended first": verdicts.count(Verdict.UNDECIDED),
            "passed at, s": ", ".join(passes),
        }
    return [Grid("The pupil check on videos", rows)]


def attempt(sizes: Sequence[PupilSize], lit_at_s: float) -> Verdict:
    """The light is given again where the door would give it again. UNDECIDED if the sizes run out."""
    seen = [size for size in sizes if size.at_s >= lit_at_s - _LEAD_S]
    check, steps = PupilCheck(), 1
    for count, (now_s, _) in enumerate(seen, 1):
        verdict = check.judge(seen[:count], lit_at_s, now_s)
        if verdict in UNSETTLED and steps < MOST_STEPS:
            lit_at_s, steps = now_s + dark_s(now_s - lit_at_s), steps + 1
        elif verdict != Verdict.UNDECIDED:
            return verdict
    return Verdict.UNDECIDED


def _sizes(path: Path) -> list[PupilSize]:
    """At about the door's frame rate."""
    video, sizes = cv2.VideoCapture(str(path.resolve())), list[PupilSize]()  # absolute, so that it is no URL
    try:
        while (read := video.read())[0]:
            at_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if not sizes or at_s - sizes[-1].at_s > 0.9 * PERIOD_S:
                with suppress(UnusableImage):
                    sizes.append(PupilSize(at_s, analyse(read[1]).quality.pupil_ratio_percent))
    finally:
        video.release()
    if not sizes or sizes[-1].at_s <= WATCHED_S + _EVERY_S:
        raise IrisDoorError(f"{path} is no video that shows an eye for more than {WATCHED_S:g} s")
    return sizes
