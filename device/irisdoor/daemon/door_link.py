"""The reader's side of the pipe."""

from irisdoor.access.events import Message, Scan
from irisdoor.daemon.wire import Light, Lit, ToReader, Wire


class DoorLink:
    def __init__(self, wire: Wire[ToReader]) -> None:
        self.lit_bank: int | None = None
        self._wire = wire
        self._next_scan: Scan | None = None

    def tell(self, message: Message) -> None:
        self._wire.send(message)

    def await_scan(self, wait_s: float) -> Scan | None:
        self.lit_bank = None
        scan, self._next_scan = self._next_scan, None
        message = scan or self._wire.receive(wait_s)
        return message if isinstance(message, Scan) else None

    def light(self, scan: int, bank: int) -> str:
        """Have that bank lit. The answer is empty, or the reason why the scan must end."""
        self._wire.send(Light(scan, bank))
        while not isinstance(answer := self._wire.receive(None), Lit):
            if isinstance(answer, Scan):  # the door gave up on this scan and has begun another
                self._next_scan = answer
        self.lit_bank = None if answer.refusal else bank
        return answer.refusal
