"""The first stage of the search: 1,024 bits of each learned code, scanned over packed memory."""

from typing import NamedTuple

import numpy as np
from numba import njit

from irisdoor.arrays import Array, Floats, Words
from irisdoor.features.codes import CODE_COLUMNS
from irisdoor.features.popcount import popcount

WORDS = 16
TILE = 64
# From 36 degrees above one side, round the bottom, to the other side: where the lids cover least.
COLUMNS = np.arange(-13, -13 + 6 * WORDS, 6) % CODE_COLUMNS
_TILTED_COLUMNS = (COLUMNS + np.arange(-6, 7)[:, None]) % CODE_COLUMNS


class ShortProbe(NamedTuple):
    """(tilts, 16) words of a probe, and which of their bits it trusts. References keep no mask."""

    bits: Words
    trusted: Words


def short_probe(code: Words) -> ShortProbe:
    return ShortProbe(code[0][_TILTED_COLUMNS], code[1][_TILTED_COLUMNS])


def scan(tiles: Words, count: int, probe: ShortProbe) -> Floats:
    """Scores of the first `count` codes of (tiles, 16, 64) words, on the scale of `code_scores`."""
    return _scan(tiles[: -(-count // TILE)].reshape(-1), *probe)[:count]


def strongest(scores: Floats, most: int) -> Array:
    """The indices of up to `most` of the highest scores, in no order. NaN comes last."""
    return np.argpartition(-scores, most)[:most] if len(scores) > most else np.arange(len(scores))


@njit(cache=True, fastmath=True)
def _scan(words: Words, bits: Words, trusted: Words) -> Floats:
    """A tile holds each word of 64 codes side by side, so the innermost loop fills whole vector registers."""
    tiles = len(words) // (WORDS * TILE)
    scores = np.full(tiles * TILE, -99.0, np.float32)
    compared = np.zeros(len(bits), np.float32)
    for tilt in range(len(bits)):
        for word in range(WORDS):
            compared[tilt] += popcount(trusted[tilt, word])
    scales = np.float32(1) / np.sqrt(compared + np.float32(16))
    different = np.empty(TILE, np.int64)
    for tile in range(tiles):
        codes, best = words[tile * WORDS * TILE :], scores[tile * TILE :]
        for tilt in range(len(bits)):
            different[:] = 0
            for word in range(0, WORDS, 4):
                b0, b1, b2, b3 = (
                    bits[tilt, word],
                    bits[tilt, word + 1],
                    bits[tilt, word + 2],
                    bits[tilt, word + 3],
                )
                t0, t1 = trusted[tilt, word], trusted[tilt, word + 1]
                t2, t3 = trusted[tilt, word + 2], trusted[tilt, word + 3]
                four = codes[word * TILE :]
                for lane in range(TILE):
                    w0, w1 = (four[lane] ^ b0) & t0, (four[lane + TILE] ^ b1) & t1
                    w2, w3 = (four[lane + 2 * TILE] ^ b2) & t2, (four[lane + 3 * TILE] ^ b3) & t3
                    different[lane] += popcount(w0) + popcount(w1) + popcount(w2) + popcount(w3)
            for lane in range(TILE):
                lead = compared[tilt] - np.float32(2) * np.float32(np.int32(different[lane]))
                best[lane] = max(best[lane], lead * scales[tilt])
    return scores
