"""The LBP graph match: a block scores when it is nearer to its own twin than to any other block."""

import numpy as np
from numba import njit

from irisdoor.arrays import Array, Floats
from irisdoor.features.lbp import BINS, BLOCKS

# Chi-square runs over whole vectors of 8, with the spare bins empty.
_PADDED_BINS = 64
_BLOCK_PIXELS = 1024
_MIN_PIXELS = 400
MIN_BLOCKS = 4


def graph_scores(probe: Array, references: Array, max_distance: float) -> Floats:
    """Score (shifts, 32, 59) probe histograms against (n, 32, 59) references; `max_distance` is the paper's C.

    The score is points / sqrt(32 x blocks compared): with no block masked, the paper's points / 32. The shift
    whose twins are nearest on average is the one scored. NaN where too few blocks are visible in both.
    """
    return _scores(probe, np.ascontiguousarray(references, np.int16), float(max_distance))


@njit(cache=True, fastmath=True)
def _scale(counts: Array, scaled: Floats, visible: Array) -> None:
    """Scale each partly masked block's counts up to a whole block's."""
    for block in range(BLOCKS):
        total = 0
        for label in range(BINS):
            total += counts[block, label]
        visible[block] = total >= _MIN_PIXELS
        factor = np.float32(_BLOCK_PIXELS / max(total, 1))
        for label in range(BINS):
            scaled[block, label] = factor * counts[block, label]


@njit(cache=True, fastmath=True, error_model="numpy")
def _chi_square(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for label in range(len(first)):
        gap = first[label] - second[label]
        total += gap * gap / (first[label] + second[label] + np.float32(1e-12))
    return total


@njit(cache=True)
def _scores(probe_counts: Array, references: Array, max_distance: float) -> Floats:
    shifts = len(probe_counts)
    probe, in_probe = (
        np.zeros((shifts, BLOCKS, _PADDED_BINS), np.float32),
        np.empty((shifts, BLOCKS), np.bool_),
    )
    for shift in range(shifts):
        _scale(probe_counts[shift], probe[shift], in_probe[shift])
    reference, in_reference = np.zeros((BLOCKS, _PADDED_BINS), np.float32), np.empty(BLOCKS, np.bool_)
    twins = np.empty((shifts, BLOCKS), np.float32)
    scores = np.full(len(references), np.nan)
    for index in range(len(references)):
        _scale(references[index], reference, in_reference)
        best, best_mean, compared = -1, np.inf, 0
        for shift in range(shifts):
            total, count = 0.0, 0
            for block in range(BLOCKS):
                twins[shift, block] = np.inf
                if in_probe[shift, block] and in_reference[block]:
                    twins[shift, block] = _chi_square(probe[shift, block], reference[block])
                    total, count = total + twins[shift, block], count + 1
            if count >= MIN_BLOCKS and total / count < best_mean:
                best, best_mean, compared = shift, total / count, count
        if best < 0:
            continue
        points = 0
        for block in range(BLOCKS):
            twin = twins[best, block]
            wins, other = twin < max_distance, 0
            while wins and other < BLOCKS:
                if other != block and in_reference[other]:
                    wins = twin < _chi_square(probe[best, block], reference[other])
                other += 1
            points += wins
        scores[index] = points / np.sqrt(BLOCKS * compared)
    return scores
