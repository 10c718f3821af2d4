"""Faults of the parts. Each says what to do about it."""

from irisdoor.errors import IrisDoorError


class HardwareError(IrisDoorError):
    """A part that is missing, busy or not answering."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem}. {self.remedy}" if self.remedy else self.problem


class CameraError(HardwareError):
    """The camera gave no frame. Close it and open it afresh."""


class EndOfFrames(CameraError):
    """A recording has run out."""
