"""`razbor serve`, and a careful user of its API."""

import itertools
import socket
import threading
from pathlib import Path

import httpx

from faults.command import Command
from razbor.contracts.errors import ConflictError, UnavailableError
from razbor.store.patience import despite_outages


class UnsureError(ConflictError):
    """Refused when it was sent again, so the first try may have been stored."""


class Web(Command):
    def __init__(self, folder: Path, settings) -> None:
        # Bound and never listening: it keeps the port from others while the server is down.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        port = self._reserved.getsockname()[1]
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
        self._restarting = threading.Lock()
        super().__init__(folder, settings, "serve", "--port", port)

    def close(self) -> None:
        super().close()
        self._http.close()
        self._reserved.close()

    def post(self, key: str, path: str, body: object = None, headers=()):
        """Sent again until it is answered. Raises ConflictError for a 409."""

        tries = itertools.count()

        def send():
            again = next(tries)
            try:
                answer = self._http.post(
                    path, json=body, headers={"Authorization": f"Bearer {key}", **dict(headers)}
                )
            except httpx.TransportError as error:
                self._supervise()
                raise UnavailableError(type(error).__name__) from None
            if answer.status_code == httpx.codes.SERVICE_UNAVAILABLE:
                raise UnavailableError(answer.text)
            if answer.status_code == httpx.codes.CONFLICT:
                raise (UnsureError if again else ConflictError)(answer.text)
            return answer.raise_for_status().json()

        return despite_outages(send, 240)

    def _supervise(self) -> None:
        """systemd's or Docker's part."""
        with self._restarting:
            if self.process.poll() is not None:
                self.start()
