"""The two IR banks, lit one at a time and never for long."""

from typing import Any

from irisdoor.hardware.settings import InfraredSettings

# The duty limit lets this many full bursts follow each other before it bites.
_BURSTS_IN_HAND = 3


class InfraredBanks:
    """Bank 0 is on the left of the camera's picture, bank 1 on its right. Times are monotonic."""

    def __init__(self, left: Any, right: Any, settings: InfraredSettings) -> None:
        self._banks = (left, right)
        self._settings = settings
        self._lit: int | None = None
        self._burst_began_s: float | None = None
        self._cut_off = False
        self._credit_s = _BURSTS_IN_HAND * settings.max_on_s
        self._counted_s: float | None = None

    @property
    def lit(self) -> int | None:
        return self._lit

    def light(self, bank: int, now_s: float) -> bool:
        """Light that bank alone. After a limit has cut the light, this is False until `off`."""
        if bank not in (0, 1):
            raise ValueError(f"there is no bank {bank!r}")
        if self._burst_began_s is None:
            self._burst_began_s = now_s
        self.tick(now_s)
        if not self._cut_off:
            self._switch(bank)
        return not self._cut_off

    def off(self, now_s: float) -> None:
        """End the burst."""
        self._count(now_s)
        self._switch(None)
        self._burst_began_s, self._cut_off = None, False

    def tick(self, now_s: float) -> None:
        self._count(now_s)
        if self._burst_began_s is None:
            return
        if now_s - self._burst_began_s >= self._settings.max_on_s or self._credit_s <= 0:
            self._cut_off = True
            self._switch(None)

    def _count(self, now_s: float) -> None:
        elapsed_s = 0 if self._counted_s is None else max(now_s - self._counted_s, 0)
        self._counted_s = now_s
        earned_s = elapsed_s * (self._settings.max_duty - (self._lit is not None))
        self._credit_s = min(self._credit_s + earned_s, _BURSTS_IN_HAND * self._settings.max_on_s)

    def _switch(self, bank: int | None) -> None:
        if bank == self._lit:
            return
        if self._lit is not None:
            self._banks[self._lit].off()
        self._lit = bank
        if bank is not None:
            self._banks[bank].on()
