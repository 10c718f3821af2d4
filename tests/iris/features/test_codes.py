import numpy as np
import pytest

from irisdoor.iris.encoder import vector_of
from irisdoor.iris.features import gabor
from irisdoor.iris.features.codes import detail, pack, wrapped
from irisdoor.iris.features.spread import LAGS, spread
from irisdoor.iris.features.vector import table
from irisdoor.iris.vision.strip import Strip
from tests.eyes import bits, noise_strip, template


def codes(strip):
    vector = table([vector_of([strip])])[0]
    return np.stack([vector["learned"][[0, 2]], vector["gabor"]])


def test_gabor_kernel_agrees_with_numpy():
    contrast = wrapped(detail(noise_strip(0))[0], gabor.REACH_PX)
    rows = np.pad(contrast, ((1, 1), (0, 0)), "edge")
    bands = [np.array([0.4, 1, 1, 0.4]) @ rows[2 * band : 2 * band + 4] for band in range(gabor.BANDS)]
    expected = [[np.correlate(band, taps)[::2] for band in bands] for taps in gabor.FILTERS]
    assert gabor.gabor_responses(contrast, gabor.FILTERS) == pytest.approx(np.array(expected), abs=1e-4)


def test_turning_the_strip_turns_both_codes():
    strip = template(1).strip
    assert (bits(codes(strip.turned(12))) == bits(np.roll(codes(strip), 3, axis=-1))).mean() > 0.999


def test_masked_pixels_do_not_reach_the_codes():
    strip = template(1).strip
    mask = strip.mask & (np.arange(512) >= 100)
    plain, painted = (
        codes(Strip(np.where(mask, strip.pixels, grey).astype(np.uint8), mask)) for grey in (0, 255)
    )
    assert (plain == painted).all()
    assert not plain[:, 1, 2:23].any()
    assert plain[:, 1, 30:60].all()


def test_spread_agrees_with_numpy():
    code = codes(template(1).strip)[0]
    signs, trusted = bits(code).astype(float)
    values = (2 * signs - 1) * trusted
    total = sum(
        ((values.T @ np.roll(values, lag, 0)) ** 2 - trusted.T @ np.roll(trusted, lag, 0)).sum()
        for lag in range(-LAGS, LAGS + 1)
    )
    assert spread(code) ** 2 == pytest.approx(total / (trusted.sum(axis=0) ** 2).sum())


def test_spread_counts_repeated_bits():
    flags, everywhere = np.random.default_rng(0).random((64, 128)) < 0.5, np.ones((64, 128), bool)
    assert spread(pack(flags, everywhere)) == pytest.approx(1, abs=0.05)
    assert spread(pack(flags[:16].repeat(4, axis=0), everywhere)) == pytest.approx(2, abs=0.3)
