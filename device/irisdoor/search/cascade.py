"""The search: short codes of everyone, the learned code of a shortlist, then the fused score of a few."""

from collections.abc import Iterator, Sequence

import numpy as np

from irisdoor.arrays import Array, Network
from irisdoor.features.record import check_record, table
from irisdoor.matching.fusion import Fusion, Probe
from irisdoor.matching.hamming import code_scores
from irisdoor.search.buckets import assign_buckets, search_order
from irisdoor.search.decision import Match
from irisdoor.search.shelf import Shelf
from irisdoor.search.short_code import COLUMNS, short_probe, strongest

_SHORTLIST = 256
_FINALISTS = 16
_EXHAUSTIVE_BATCH = 1024
# New keys wait here, and are filed in batches, which costs the SVM a tenth as much for each.
_UNFILED = -1
_FILING_BATCH = 128
# No stranger comes near this score. The short score only says when it is worth checking for.
_CERTAIN_SCORE = 30.0
_PROMISING_SHORT_SCORE = 8.0


class Cascade:
    """Records by key. Buckets order a search, which ends early only where its answer cannot change."""

    def __init__(self, fusion: Fusion, buckets: Network) -> None:
        self._fusion, self._buckets = fusion, buckets
        self._records: dict[str, bytes] = {}
        self._shelf_of: dict[str, Shelf] = {}
        self._shelves = {_UNFILED: Shelf()}
        # Keys that a whole search has shown to be the only copy of their eye, since the last addition.
        self._unrivalled: set[str] = set()

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, key: object) -> bool:
        return key in self._records

    def add(self, key: str, record: bytes) -> None:
        check_record(record)
        if key in self._records:
            self.remove(key)
        self._records[key] = record
        self._unrivalled.clear()
        self._shelve([key], [_UNFILED])
        waiting = self._shelves[_UNFILED].keys
        if len(waiting) >= _FILING_BATCH:
            buckets = assign_buckets(self._table(waiting)["textons"], self._buckets)
            self._shelve(waiting, buckets.tolist())
            self._shelves[_UNFILED] = Shelf()

    def remove(self, key: str) -> None:
        del self._records[key]
        self._shelf_of.pop(key).remove(key)
        self._unrivalled.discard(key)

    def search(self, probe: Probe, min_score: float) -> list[Match]:
        """The matches of at least `min_score`, best first."""
        if len(self) <= _SHORTLIST:
            return self._finals(probe, list(self._records), min_score)
        short, shelves, scores = short_probe(probe.record["learned"]), [], []
        for shelf in self._shelves_in_order(probe):
            shelves.append(shelf)
            scores.append(shelf.scan(short))
            best = int(scores[-1].argmax())
            if scores[-1][best] > _PROMISING_SHORT_SCORE and shelf.keys[best] in self._unrivalled:
                certain = self._scored(probe, [shelf.keys[best]], max(min_score, _CERTAIN_SCORE))
                if certain:
                    return certain
        chosen = strongest(np.concatenate(scores), _SHORTLIST)
        starts = np.cumsum([0, *map(len, scores)])
        homes = np.searchsorted(starts, chosen, side="right") - 1
        places = zip(homes.tolist(), (chosen - starts[homes]).tolist(), strict=True)
        matches = self._finals(probe, [shelves[home].keys[slot] for home, slot in places], min_score)
        if len(matches) == 1 and matches[0].score >= _CERTAIN_SCORE:
            self._unrivalled.add(matches[0].key)
        return matches

    def search_all(self, probe: Probe, min_score: float) -> list[Match]:
        """The reference for `search`: the fused score of every record."""
        keys = list(self._records)
        batches = (
            keys[start : start + _EXHAUSTIVE_BATCH] for start in range(0, len(keys), _EXHAUSTIVE_BATCH)
        )
        return _ranked([match for batch in batches for match in self._scored(probe, batch, min_score)])

    def _shelve(self, keys: Sequence[str], buckets: Sequence[int]) -> None:
        short_codes = self._table(keys)["learned"][:, 0, COLUMNS]
        for key, bucket, short_code in zip(keys, buckets, short_codes, strict=True):
            if bucket not in self._shelves:
                self._shelves[bucket] = Shelf()
            self._shelf_of[key] = self._shelves[bucket]
            self._shelves[bucket].add(key, short_code)

    def _shelves_in_order(self, probe: Probe) -> Iterator[Shelf]:
        for bucket in (_UNFILED, *search_order(probe.record["textons"], self._buckets).tolist()):
            shelf = self._shelves.get(bucket)
            if shelf and shelf.keys:
                yield shelf

    def _finals(self, probe: Probe, keys: list[str], min_score: float) -> list[Match]:
        if len(keys) > _FINALISTS:
            keys.sort()  # so that equal scores favour the same key as in `search_all`
            scores = code_scores(probe.record, self._table(keys), "learned")
            keys = [keys[index] for index in np.argsort(-scores, kind="stable")[:_FINALISTS]]
        return self._scored(probe, keys, min_score)

    def _scored(self, probe: Probe, keys: Sequence[str], min_score: float) -> list[Match]:
        scores = self._fusion.scores(probe, self._table(keys)).tolist()
        return _ranked([Match(*pair) for pair in zip(keys, scores, strict=True) if pair[1] >= min_score])

    def _table(self, keys: Sequence[str]) -> Array:
        return table(self._records[key] for key in keys)


def _ranked(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.key))
