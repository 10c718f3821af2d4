"""Tell systemd how the door is, and feed its watchdog."""

import os
import socket
from contextlib import suppress

_PINGS_PER_TIMEOUT = 4


class Notifier:
    """Does nothing outside systemd, and never blocks."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_every_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / _PINGS_PER_TIMEOUT
        self._next_ping_s = 0.0

    def send(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self, now_s: float) -> None:
        if self._ping_every_s and now_s >= self._next_ping_s:
            self._next_ping_s = now_s + self._ping_every_s
            self.send("WATCHDOG=1")
