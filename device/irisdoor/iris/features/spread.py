"""How much a code repeats itself, which sets how well it can match another by chance.

Two blurred or striped images have few independent bits, and would otherwise reach a genuine pair's score.
"""

import numpy as np
from numba import njit

from irisdoor.iris.arrays import Words
from irisdoor.iris.features.codes import CODE_COLUMNS, popcount

LAGS = 6


def spread(code: Words) -> float:
    """The standard deviation of a chance score between codes like this one: 1 if its bits are independent.

    The variance of a sum of products is the sum of the squared correlations between its terms. That is taken
    over every pair of the 64 bit positions, up to LAGS columns apart, under the widest mask.
    """
    flags = np.unpackbits(code[[0, -1]].view(np.uint8), bitorder="little").reshape(2, CODE_COLUMNS, 64)
    planes = np.packbits(flags.transpose(0, 2, 1).ravel(), bitorder="little").view("<u8")
    return float(np.sqrt(max(1.0, _variance(planes.reshape(2, 64, 2)))))


@njit(cache=True)
def _variance(planes: Words) -> float:
    """`planes` has each bit position's 128 columns as two words: first the bits, then which of them count."""
    total = own = 0
    moved = planes.copy()
    for lag in range(LAGS + 1):
        for first in range(64):
            for second in range(64):
                both = different = 0
                for half in range(2):
                    trusted = planes[1, first, half] & moved[1, second, half]
                    both += popcount(trusted)
                    different += popcount((planes[0, first, half] ^ moved[0, second, half]) & trusted)
                # Subtracting `both` removes what unrelated bits would add to the square.
                total += (2 if lag else 1) * ((both - 2 * different) ** 2 - both)
                own += both * both if lag == 0 and first == second else 0
        for kind in range(2):
            for plane in range(64):
                low, high = moved[kind, plane, 0], moved[kind, plane, 1]
                moved[kind, plane, 0] = (low << np.uint64(1)) | (high >> np.uint64(63))
                moved[kind, plane, 1] = (high << np.uint64(1)) | (low >> np.uint64(63))
    return total / max(own, 1)
