"""Running the app under uvicorn."""

import socket

import uvicorn

from razbor.client.client import Client
from razbor.contracts.errors import InputError
from razbor.web.app import create_app
from razbor.web.envelope import enveloped
from razbor.web.site import Site

_FINISH_SECONDS = 15
# Longer than the minute for which proxies keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    """Take the port before anything slow is started, so that a busy one shows at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host."
        ) from None
    # Connections inherit it. asyncio sets it only on sockets of its own, and without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(client: Client, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM, which is raised again once the requests in hand are answered."""
    app = create_app()
    server = uvicorn.Server(
        uvicorn.Config(
            enveloped(app),
            log_config=None,
            # Its log has query strings; `envelope` writes razbor's own.
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_FINISH_SECONDS,
        )
    )
    app.state.site = Site(client, stopping=lambda: server.should_exit)
    server.run([listener])
