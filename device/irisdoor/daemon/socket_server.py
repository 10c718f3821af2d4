"""Accept admins' connections on the door's Unix socket, each on a thread of its own."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from irisdoor.access.control import DoorControl
from irisdoor.access.events import Health
from irisdoor.admin.door_socket import listen, serve, socket_path

_MAX_CONNECTIONS = 16


class SocketServer:
    """A full or read-only card may refuse the socket. That is a fault to retry, not a reason to stop."""

    def __init__(self, state: Path, control: DoorControl, post: Callable[[Health], None]) -> None:
        self._state = state
        self._control = control
        self._post = post
        self._places = threading.Semaphore(_MAX_CONNECTIONS)
        self._closing = threading.Event()
        self._listener = self._listen()
        threading.Thread(target=self._accept, name="socket", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        if self._listener:
            with suppress(OSError):
                socket_path(self._state).unlink()
            with suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)

    def _listen(self) -> socket.socket | None:
        try:
            listener = listen(self._state)
        except OSError as error:
            self._post(Health("socket", f"admins cannot reach the door: {error}"))
            return None
        self._post(Health("socket"))
        return listener

    def _accept(self) -> None:
        while self._listener is None:
            if self._closing.wait(1.0):
                return
            self._listener = self._listen()
        with self._listener:
            while not self._closing.is_set():
                self._places.acquire()
                try:
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
                except (OSError, RuntimeError):  # closing, or no descriptors or threads to spare
                    self._places.release()
                    self._closing.wait(0.1)

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection:
                serve(connection, self._control)
        finally:
            self._places.release()
