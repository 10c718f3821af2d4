"""Iris recognition for a door.

The recognition names load on first use, so the door process and the command line never pay for numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from irisdoor.errors import IrisDoorError, UnusableImage

if TYPE_CHECKING:
    from irisdoor.recognition.gallery import Gallery
    from irisdoor.recognition.pipeline import extract
    from irisdoor.recognition.scoring import score_matrix
    from irisdoor.recognition.template import Template
    from irisdoor.search.decision import Match

__all__ = ["Gallery", "IrisDoorError", "Match", "Template", "UnusableImage", "extract", "score_matrix"]

_HOMES = {
    "Gallery": "recognition.gallery",
    "Match": "search.decision",
    "Template": "recognition.template",
    "extract": "recognition.pipeline",
    "score_matrix": "recognition.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'irisdoor' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"irisdoor.{_HOMES[name]}"), name)
    return globals()[name]
