"""How the store fails."""

from irisdoor.errors import IrisDoorError


class StoreError(IrisDoorError):
    """The store cannot be opened, read or written."""


class StoreBusy(StoreError):
    """Another process held the write lock for longer than we would wait."""


class Refused(IrisDoorError):
    """The store is sound, but what was asked of it is not."""
