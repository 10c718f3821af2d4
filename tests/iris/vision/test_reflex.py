import numpy as np
import pytest

from irisdoor.iris.vision.liveness import Verdict
from irisdoor.iris.vision.reflex import PupilCheck, PupilSize


def pupil(size_at, noise=0.002, times=None, check=None, lit_at_s=0.0, seed=0):
    """The first verdict on one step, as its frames come."""
    times = np.arange(-0.2, 2, 0.07) if times is None else np.array(times)
    ratios = np.random.default_rng(seed).normal(size_at(times), noise)
    sizes, check = list(map(PupilSize, times + lit_at_s, ratios)), check or PupilCheck()
    verdicts = (check.judge(sizes[: count + 1], lit_at_s, it.at_s) for count, it in enumerate(sizes))
    return next((it for it in verdicts if it != Verdict.UNDECIDED), None) or check.judge(sizes, lit_at_s, 99)


def reflex(times, onset_s=0.27, depth=0.18):
    return 0.4 * (1 - depth * (1 - np.exp(-np.maximum(times - onset_s, 0) / 0.35)))


def by_itself(times):
    """A brisk narrowing with no light: 12 % at 18 % a second."""
    return 0.4 * (1 - np.clip(0.18 * (times - 0.25), 0, 0.12))


def still(times):
    return 0.4 + 0 * times


def test_a_pupil_that_narrows_after_the_light_is_alive():
    assert pupil(reflex) == Verdict.LIVE
    assert pupil(still) == Verdict.STILL_PUPIL


@pytest.mark.parametrize("period_s", [0.14, 0.25, 0.4])
def test_a_slow_computer_sees_the_reflex_too(period_s):
    for first_s in np.linspace(-0.8, -0.8 + period_s, 7):
        times = np.arange(first_s, 2.5, period_s)
        assert pupil(lambda times: reflex(times, depth=0.2), times=times) == Verdict.LIVE
        assert pupil(still, times=times) != Verdict.LIVE


@pytest.mark.parametrize("faint", [by_itself, lambda times: reflex(times, depth=0.11)])
def test_no_more_than_a_pupil_does_by_itself_must_be_shown_at_two_steps(faint):
    check = PupilCheck()
    assert pupil(faint, check=check) == Verdict.FAINT_PUPIL
    assert pupil(faint, check=check) == Verdict.FAINT_PUPIL  # the same step, judged again
    assert pupil(still, check=check, lit_at_s=2.5) == Verdict.STILL_PUPIL
    assert pupil(faint, check=check, lit_at_s=2.5) == Verdict.LIVE


@pytest.mark.parametrize(
    "size_at",
    [
        lambda times: 0.4 - 0.015 * np.maximum(times, 0.2),
        lambda times: 0.4 - 0.12 * times,
        lambda times: 0.8 - reflex(times),
        lambda times: reflex(times, onset_s=-0.1),
        lambda times: reflex(times, onset_s=0.85),
        lambda times: 0.4 - 0.1 * (np.abs(times - 0.99) < 0.03),
        lambda times: 0.4 + 0.1 * (np.abs(times - 0.15) < 0.03),
    ],
    ids=[
        "drifts",
        "already-narrowing",
        "widens",
        "too-soon",
        "too-late",
        "one-narrow-frame",
        "one-wide-frame",
    ],
)
def test_any_other_pupil_is_not(size_at):
    assert pupil(size_at) in (Verdict.STILL_PUPIL, Verdict.UNSEEN_PUPIL)


@pytest.mark.parametrize("noise", [0.004, 0.008, 0.016])
def test_an_unsteady_outline_is_no_reflex(noise):
    assert Verdict.LIVE not in {pupil(still, noise, seed=seed) for seed in range(200)}


@pytest.mark.parametrize("times", [[0.1, 0.5, 0.6, 0.7, 0.8], [0.0, 0.1, 0.15, 0.25]])
def test_a_pupil_that_was_not_watched_throughout_is_not_judged(times):
    assert pupil(reflex, times=times) == Verdict.UNSEEN_PUPIL
