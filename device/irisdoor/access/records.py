"""What the door writes to the audit log."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Record:
    """One decision or occurrence. It never holds biometric data."""

    event: str  # such as "granted", "denied", "exit", "alarm" or "fault"
    reason: str = ""
    person: str = ""  # the id, never the name
    admin: str = ""
    detail: str = ""


@dataclass(frozen=True)
class DatedRecord:
    """A record in the door's journal. `number` rises by one within a `journal`, so none is filed twice."""

    journal: str
    number: int
    time_s: float  # since 1970
    clock_trusted: bool
    record: Record
