"""Daugman's phase code: the quadrant of each complex Gabor response, with the weakest bits distrusted."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from irisdoor.iris.arrays import Floats, Words
from irisdoor.iris.features.codes import CODE_COLUMNS, cover_of_cells, pack, pooled, wrapped

BANDS = 16
REACH_PX = 8
_MIN_COVER = 0.6
_FRAGILE_SHARE = 0.25


def gabor_filters(wavelengths_px: tuple[float, ...] = (4.0, 8.0), width: float = 0.3) -> Floats:
    """Even and odd filters along the angle, with no response to plain brightness."""
    offsets = np.arange(-REACH_PX, REACH_PX + 2) - 0.5
    filters = []
    for wavelength in wavelengths_px:
        envelope = np.exp(-0.5 * (offsets / (width * wavelength)) ** 2)
        wave = envelope * np.exp(2j * np.pi * offsets / wavelength)
        wave -= envelope * wave.sum() / envelope.sum()
        filters += [wave.real, wave.imag]
    return np.array(filters, np.float32)


FILTERS = gabor_filters()


def gabor_code(details: Sequence[Floats]) -> Words:
    """The code of one or more aligned samples of an eye."""
    responses = pooled(
        [gabor_responses(wrapped(detail[0], REACH_PX), FILTERS) for detail in details],
        [cover_of_cells(detail[1], BANDS) > _MIN_COVER for detail in details],
    )
    sizes = np.abs(responses)
    typical = sizes.sum(axis=(1, 2), keepdims=True) / (np.count_nonzero(sizes[0]) + 1)
    return pack(responses > 0, sizes > _FRAGILE_SHARE * typical)


@njit(cache=True, fastmath=True)
def gabor_responses(contrast: Floats, filters: Floats) -> Floats:
    """(filters, 16, 128) from 32 wrapped rows: smoothed across the radius, filtered along the angle."""
    rows, half = contrast.shape[0], contrast.shape[1] // 2
    responses = np.zeros((len(filters), BANDS, CODE_COLUMNS), np.float32)
    phases = np.empty((2, half), np.float32)  # even and odd columns apart, so that the filter loop vectorises
    for band in range(BANDS):
        above, below = contrast[max(2 * band - 1, 0)], contrast[min(2 * band + 2, rows - 1)]
        for column in range(2 * half):
            middle = contrast[2 * band, column] + contrast[2 * band + 1, column]
            phases[column & 1, column >> 1] = middle + 0.4 * (above[column] + below[column])
        for index in range(len(filters)):
            response = responses[index, band]
            for tap in range(filters.shape[1]):
                source, weight = phases[tap & 1, tap >> 1 :], filters[index, tap]
                for column in range(CODE_COLUMNS):
                    response[column] += weight * source[column]
    return responses
