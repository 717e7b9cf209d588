"""A cable between two unix sockets that can be cut."""

import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path


class Proxy:
    def __init__(self, address: Path, server: Path) -> None:
        self._server = str(server)
        self._open: set[socket.socket] = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._cutting = threading.Lock()
        self._listener = socket.create_server(str(address), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def cut(self, *, silently: bool):
        """Connections are reset at once or, `silently`, get no answer and are reset when the cut ends."""
        with self._cutting:
            self._refusing = not silently
            self._flowing.clear()
            if not silently:
                self._reset()
            try:
                yield
            finally:
                self._reset()
                self._refusing = False
                self._flowing.set()

    def close(self) -> None:
        _hang_up(self._listener)
        self._listener.close()
        self._reset()

    def _reset(self) -> None:
        for end in self._open.copy():
            _hang_up(end)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            if self._refusing:
                return
            far.connect(self._server)
            self._open |= {near, far}
            answers = threading.Thread(target=self._pump, args=[far, near], daemon=True)
            answers.start()
            self._pump(near, far)
            answers.join()
            self._open -= {near, far}

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(2**16):
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        _hang_up(source)
        _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
