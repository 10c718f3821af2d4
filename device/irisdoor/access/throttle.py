"""Pauses after repeated failures: enough to slow guessing, too short to keep anyone out for long."""

import math

from irisdoor.access.settings import ThrottleSettings

_EXTRA_FRAMES_EACH, _MAX_EXTRA_FRAMES = 2, 6
_SUSPECT_FOR_S = 3600.0


class Throttle:
    def __init__(self, settings: ThrottleSettings) -> None:
        self._settings = settings
        self._failures = 0
        self._pause_s = 0.0
        self._last_failure_s = -math.inf

    def wait_s(self, now_s: float) -> float:
        """How long until the next attempt may start. Asking does not lengthen it."""
        return max(0.0, self._last_failure_s + self._pause_s - now_s)

    def fail(self, now_s: float) -> None:
        settings = self._settings
        if now_s - self._last_failure_s >= settings.forget_s:
            self.reset()
        self._failures += 1
        self._last_failure_s = now_s
        if settings.enabled and self._failures >= settings.failures:
            self._pause_s = min(settings.max_pause_s, max(settings.first_pause_s, 2 * self._pause_s))

    def reset(self) -> None:
        self._failures, self._pause_s = 0, 0.0


class Suspicion:
    """A recording passes liveness by luck once in 2 ** frames tries, so each failure adds frames.

    Only for the person whose iris was shown, and only until they pass or an hour goes by.
    """

    def __init__(self) -> None:
        self._suspects: dict[str, tuple[int, float]] = {}

    def extra_frames(self, person: str, now_s: float) -> int:
        frames, since_s = self._suspects.get(person, (0, now_s))
        return frames if now_s - since_s < _SUSPECT_FOR_S else 0

    def fail(self, person: str, now_s: float) -> None:
        frames = min(self.extra_frames(person, now_s) + _EXTRA_FRAMES_EACH, _MAX_EXTRA_FRAMES)
        self._suspects[person] = (frames, now_s)

    def clear(self, person: str) -> None:
        self._suspects.pop(person, None)
