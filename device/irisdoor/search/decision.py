"""What a search answers, and how strong a match must be."""

import math
from typing import NamedTuple

from irisdoor.errors import IrisDoorError

DEFAULT_FALSE_ACCEPT_RATE = 1e-6


class Match(NamedTuple):
    """`score` is -log10 of the chance that one stranger would match this key as well."""

    key: str
    score: float


def threshold(false_accept_rate: float, gallery_size: int, frames: int = 1) -> float:
    """The score that keeps a stranger's chance under the rate, however the comparisons are correlated."""
    if not 0 < false_accept_rate < 1:
        raise IrisDoorError(f"a false-accept rate lies between 0 and 1, and {false_accept_rate} does not")
    return math.log10(max(1, gallery_size) * max(1, frames) / false_accept_rate)
