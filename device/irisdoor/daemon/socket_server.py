"""Accept admins' connections on the door's Unix socket, each on a thread of its own."""

import socket
import threading
from contextlib import suppress
from pathlib import Path

from irisdoor.access.control import DoorControl
from irisdoor.admin.door_socket import listen, serve, socket_path

_MAX_CONNECTIONS = 16


class SocketServer:
    def __init__(self, state: Path, control: DoorControl) -> None:
        self._path = socket_path(state)
        self._control = control
        self._listener = listen(state)
        self._listener.settimeout(1.0)
        self._places = threading.Semaphore(_MAX_CONNECTIONS)
        self._closing = threading.Event()
        threading.Thread(target=self._accept, name="socket", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        with suppress(OSError):
            self._path.unlink()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self._listener:
            while not self._closing.is_set():
                self._places.acquire()
                try:
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
                except (OSError, RuntimeError):  # a quiet second, or no descriptors or threads to spare
                    self._places.release()
                    self._closing.wait(0.01)

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection:
                serve(connection, self._control)
        finally:
            self._places.release()
