"""Faults of the parts. Each message ends with what to do about it."""

from irisdoor.errors import IrisDoorError


class HardwareError(IrisDoorError):
    """A part that is missing, busy or not answering."""


class CameraError(HardwareError):
    """The camera gave no frame. Close it and open it afresh."""


class EndOfFrames(CameraError):
    """A recording has run out."""
