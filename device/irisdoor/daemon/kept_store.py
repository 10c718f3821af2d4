"""One thread's connection to the store, opened again after a fault or when the files are replaced."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from irisdoor.errors import IrisDoorError
from irisdoor.store.errors import StoreBusy, StoreError
from irisdoor.store.store import Store

# What a job that uses the store expects may go wrong.
STORE_FAULTS = (IrisDoorError, OSError)


class KeptStore:
    def __init__(
        self, state: Path, busy_timeout_s: float, *, create: bool = False, check: bool = False
    ) -> None:
        self._state = state
        self._busy_timeout_s = busy_timeout_s
        self._create = create
        self._check = check
        self._store: Store | None = None
        self._files: set[int] = set()

    @contextmanager
    def use(self) -> Iterator[Store]:
        # A connection to a database that was moved away would go on admitting people since revoked.
        if self._database_files() != self._files:
            self.close()
        try:
            if self._store is None:
                self._store = Store(self._state, create=self._create, busy_timeout_s=self._busy_timeout_s)
                self._files = self._database_files()
                self._create = False  # a store that vanishes is a fault, not a fresh start
                if self._check:
                    self._store.check()
            yield self._store
        except (StoreError, OSError) as error:
            if not isinstance(error, StoreBusy):
                self.close()
            raise

    def close(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            with suppress(*STORE_FAULTS):
                store.close()

    def _database_files(self) -> set[int]:
        return {path.stat().st_ino for path in self._state.glob("*.db")}
