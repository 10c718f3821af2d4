"""Weekly opening hours, by the wall clock of the site."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

HOLIDAY = 7  # the eighth kind of day; Monday is 0


@dataclass(frozen=True)
class Span:
    """From `start_min` up to, but not including, `end_min`, in minutes after midnight (0 to 1440).

    A span whose end is not after its start runs overnight, and belongs to the day on which it starts.
    """

    days: frozenset[int]
    start_min: int
    end_min: int


@dataclass(frozen=True)
class Schedule:
    """On a holiday only the spans that list HOLIDAY start."""

    spans: tuple[Span, ...]

    def is_open(self, now: datetime, holidays: frozenset[date]) -> bool:
        minute = now.hour * 60 + now.minute
        today, yesterday = (
            HOLIDAY if day in holidays else day.weekday() for day in (now.date(), now.date() - timedelta(1))
        )
        for span in self.spans:
            overnight = span.end_min <= span.start_min
            if today in span.days and span.start_min <= minute and (overnight or minute < span.end_min):
                return True
            if overnight and yesterday in span.days and minute < span.end_min:
                return True
        return False
