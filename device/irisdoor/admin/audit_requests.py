"""Requests about the audit log."""

from typing import Annotated, ClassVar

from msgspec import Meta

from irisdoor.admin.session import Request, Role, Session
from irisdoor.store.audit import Chain, Entry
from irisdoor.store.records import Count

PAGE = 5_000


class ListEntries(Request[list[Entry]], frozen=True):
    """One page of entries after a number. An empty page is the end."""

    role: ClassVar[Role] = Role.VIEWER
    after: Count = 0
    person: str | None = None
    event: str | None = None

    def run(self, session: Session) -> list[Entry]:
        return session.view.audit.entries(self.after, PAGE, self.person, self.event)


class FindRecent(Request[int], frozen=True):
    """The number after which the last `count` matching entries come."""

    role: ClassVar[Role] = Role.VIEWER
    count: Annotated[int, Meta(ge=0, le=10**9)]
    person: str | None = None
    event: str | None = None

    def run(self, session: Session) -> int:
        return session.view.audit.number_before_last(self.count, self.person, self.event)


class VerifyLog(Request[Chain], frozen=True):
    role: ClassVar[Role] = Role.VIEWER
    patience_s: ClassVar[float] = 600.0

    def run(self, session: Session) -> Chain:
        return session.store_or_fail().audit.verify()
