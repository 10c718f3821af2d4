"""One bucket of the gallery: its keys, with their short codes packed in tiles."""

import numpy as np

from irisdoor.arrays import Floats, Words
from irisdoor.search.short_code import TILE, WORDS, ShortProbe, scan


class Shelf:
    """Adding or removing a key moves at most one other."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self._slots: dict[str, int] = {}
        self._tiles = np.zeros((1, WORDS, TILE), np.uint64)

    def add(self, key: str, short_code: Words) -> None:
        slot = len(self.keys)
        if slot == len(self._tiles) * TILE:
            self._tiles = np.concatenate([self._tiles, np.zeros_like(self._tiles)])
        self._words(slot)[:] = short_code
        self._slots[key] = slot
        self.keys.append(key)

    def remove(self, key: str) -> None:
        slot, last_key = self._slots.pop(key), self.keys.pop()
        last = self._words(len(self.keys))
        if last_key != key:
            self._words(slot)[:] = last
            self.keys[slot], self._slots[last_key] = last_key, slot
        last[:] = 0

    def scan(self, probe: ShortProbe) -> Floats:
        return scan(self._tiles, len(self.keys), probe)

    def _words(self, slot: int) -> Words:
        return self._tiles[slot // TILE, :, slot % TILE]
