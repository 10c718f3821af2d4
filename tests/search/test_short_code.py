import numpy as np
import pytest

from irisdoor.search.shelf import Shelf
from irisdoor.search.short_code import COLUMNS, short_probe
from tests.eyes import bits


def test_a_shelf_scans_like_numpy_through_additions_and_removals():
    rng = np.random.default_rng(0)
    codes = {str(key): rng.integers(0, 2**64, (2, 128), np.uint64) for key in range(200)}
    shelf = Shelf()
    for key, code in codes.items():
        shelf.add(key, code[0, COLUMNS])
    removed = ["199", *map(str, rng.choice(199, 70, replace=False))]
    for key in removed:
        shelf.remove(key)
    assert sorted(shelf.keys) == sorted(codes.keys() - set(removed))

    probe = short_probe(np.roll(codes[shelf.keys[5]], 4, axis=1))
    stored = bits(np.array([codes[key][0, COLUMNS] for key in shelf.keys]))[:, None]
    lead = (np.where(stored == bits(probe.bits), 1, -1) * bits(probe.trusted)).sum(axis=(2, 3))
    expected = (lead / np.sqrt(bits(probe.trusted).sum(axis=(1, 2)) + 16)).max(axis=1)
    assert shelf.scan(probe) == pytest.approx(expected, abs=1e-4)
    assert expected.argmax() == 5
