"""What every response gets: the headers that confine a browser, an id, and a line in the log."""

import logging
import secrets
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def enveloped(app: ASGIApp) -> ASGIApp:
    """Outside the app, so that its own answer to a crash is covered too."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        request_id, started, status = secrets.token_hex(8), time.monotonic(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS | {"x-request-id": request_id, "x-typesafe-request-id": request_id})
                # Citizens' texts stay out of caches. Static files are only asked about again.
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        try:
            await app(scope, receive, send_with_headers)
        finally:
            # The route's pattern, not the path: a path can hold anything.
            route = getattr(scope.get("route"), "path_format", None)
            routine = status < 400 and (route is None or route.startswith(("/health/", "/static")))
            fields = {
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": round((time.monotonic() - started) * 1000, 1),
                "by": getattr(scope.get("state", {}).get("caller"), "name", None),
                "request": request_id,
            }
            logger.log(logging.DEBUG if routine else logging.INFO, "http.request", extra=fields)

    return call
