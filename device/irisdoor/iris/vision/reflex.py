"""Whether a pupil narrows to a step of light, and not merely as a pupil does by itself."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irisdoor.iris.arrays import Floats
from irisdoor.iris.vision.liveness import Verdict

# A sound pupil starts to narrow between these times after a light, and nears its new size at this pace.
LATENCY_S, _LATEST_ONSET_S, _TIME_CONSTANT_S = 0.2, 0.44, 0.35
_ONSETS_S = np.linspace(LATENCY_S, _LATEST_ONSET_S, 13)[:, None]
_FITTED = 3  # the size before, the onset and the depth
_BASELINE_S, _LONGEST_BASELINE_S = 0.15, 0.7
# It is watched for this long, or on a slow computer until there are this many frames.
_FAINT_AFTER_S, WATCHED_S, _WATCHED_FRAMES, LONGEST_S = 0.75, 1.0, 4, 1.7
# Three frames in a row must be this much narrower, which an outline's error seldom is.
_NARROWINGS = np.array([0.015, 0.03, 0.04])
_MIN_SIGMAS, _FEW_FRAMES, _LEAST_NOISE = 5.0, 8.0, 0.005
# Shares of its size that it must be heading to lose: to pass at once, and to pass by doing so twice.
_CLEAR_DEPTH, _FAINT_DEPTH = 0.14, 0.05
# Before the light it may already be narrowing by at most this share of its size a second.
_STEADY_SPEED = 0.04
# It needs at least this long in the dark before it can narrow again, and longer after a long light.
_LEAST_DARK_S, _DARK_PER_LIT_S = 1.3, 1.8
MOST_STEPS = 3
# After these, another step of the light may still show life.
UNSETTLED = (Verdict.UNSEEN_PUPIL, Verdict.FAINT_PUPIL)


class PupilSize(NamedTuple):
    at_s: float
    ratio: float  # to the iris, so that moving away does not narrow it


class PupilCheck:
    """One eye's answers to each step of the light."""

    def __init__(self) -> None:
        self._faint_step_s: float | None = None

    def judge(self, sizes: Sequence[PupilSize], lit_at_s: float, now_s: float) -> Verdict:
        """Judge the step that began at `lit_at_s`, on the frames so far."""
        times_s, ratios = np.array(sizes).reshape(-1, 2).T - [[lit_at_s], [0]]
        before = np.flatnonzero((times_s >= -_LONGEST_BASELINE_S) & (times_s <= LATENCY_S))
        before = before[-max(2, np.sum(times_s[before] >= -_BASELINE_S)) :]
        after = np.flatnonzero((times_s > LATENCY_S) & (times_s <= LONGEST_S))
        after = after[: max(_WATCHED_FRAMES, np.sum(times_s[after] <= WATCHED_S))]
        waited_s = now_s - lit_at_s
        if len(before) < 2:
            return Verdict.UNSEEN_PUPIL if waited_s > LATENCY_S else Verdict.UNDECIDED
        if len(after) < len(_NARROWINGS):
            return Verdict.UNSEEN_PUPIL if waited_s > LONGEST_S else Verdict.UNDECIDED
        # The lower middle, so that one wide reading is no baseline.
        widths = np.sort(ratios[before])
        watched = np.concatenate([before, after])
        times_s, narrowings = times_s[watched], 1 - ratios[watched] / widths[(len(widths) - 1) // 2]
        depth = _reflex_depth(times_s, narrowings)
        again = self._faint_step_s not in (None, lit_at_s)
        if depth >= (_FAINT_DEPTH if again else _CLEAR_DEPTH):
            return Verdict.LIVE
        if depth >= _FAINT_DEPTH and waited_s > _FAINT_AFTER_S:
            self._faint_step_s = lit_at_s
            return Verdict.FAINT_PUPIL
        if waited_s <= (WATCHED_S if len(after) >= _WATCHED_FRAMES else LONGEST_S):
            return Verdict.UNDECIDED
        late = narrowings[times_s > WATCHED_S / 2]
        still = len(late) >= 3 and np.median(late) < _NARROWINGS[0]
        return Verdict.STILL_PUPIL if still else Verdict.UNSEEN_PUPIL


def dark_s(lit_s: float) -> float:
    return max(_LEAST_DARK_S, _DARK_PER_LIT_S * lit_s)


def _reflex_depth(times_s: Floats, narrowings: Floats) -> float:
    """The depth of the reflex that fits best, less its error. Zero unless the pupil was steady until then."""
    curves = 1 - np.exp(-np.maximum(times_s - _ONSETS_S, 0) / _TIME_CONSTANT_S)
    curves -= curves.mean(axis=1, keepdims=True)
    energies = np.square(curves).sum(axis=1) + 1e-6
    depths = curves @ narrowings / energies
    misses = narrowings - narrowings.mean() - depths[:, None] * curves
    best = int(np.square(misses).sum(axis=1).argmin())
    spare = len(times_s) - _FITTED
    noise = max(_LEAST_NOISE, float(np.linalg.norm(misses[best])) / math.sqrt(spare))
    depth, error = float(depths[best]), noise / math.sqrt(energies[best])
    # A few noisy frames may lie on a curve by chance.
    sure = depth >= _MIN_SIGMAS * (1 + _FEW_FRAMES / spare**2) * error
    narrowed = sure and (narrowings[-3:] >= _NARROWINGS).all()
    return depth - error if narrowed and _steady(times_s, narrowings, noise) else 0.0


def _steady(times_s: Floats, narrowings: Floats, noise: float) -> bool:
    """The fit's misses include any drift, so they excuse no more than the jitter between frames does."""
    jitter = 1.48 * float(np.median(np.abs(np.diff(narrowings, 2)))) / math.sqrt(6)
    noise = min(noise, max(_LEAST_NOISE, jitter))
    before = np.flatnonzero(times_s <= LATENCY_S)[1:]  # the first may have caught the lens still moving
    offsets_s = times_s[before] - times_s[before].mean()
    spread_s = math.sqrt(offsets_s @ offsets_s) + 1e-6
    speed, doubt = offsets_s @ narrowings[before] / spread_s**2, 2.5 * noise / spread_s
    return bool(speed <= _STEADY_SPEED + doubt)
