"""Who is calling, and whether they may. It is settled before a byte of the body is read."""

import hashlib
import hmac
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from razbor.client.client import Client
from razbor.client.keys import Keys
from razbor.contracts import limits
from razbor.contracts.errors import AuthenticationError, ForbiddenError, UnavailableError
from razbor.contracts.http import Invalid, Refusal
from razbor.contracts.keys import Caller, Role
from razbor.web.bodies import LimitedRequest
from razbor.web.site import ThisSite, site_of

COOKIE = "razbor_sign_in"

_BEARER = HTTPBearer(auto_error=False, scheme_name="key", description="From `razbor keys create`.")
_REFUSALS: dict[int | str, dict[str, Any]] = {
    422: {"model": Invalid, "description": "The request is not valid."},
    "4XX": {"model": Refusal, "description": "No key, the wrong role, not found, a conflict or a limit."},
    503: {"model": Refusal, "description": "Postgres or the workers are away. Try again."},
}


@contextmanager
def hiding_the_database() -> Iterator[None]:
    """An outage's own message names the database's address, which is not for strangers."""
    try:
        yield
    except UnavailableError:
        raise UnavailableError("Postgres is not available. Try again.") from None


def csrf_token(cookie: str) -> str:
    """Only pages that were served to the cookie's holder can know it."""
    return hashlib.sha256(f"csrf {cookie}".encode()).hexdigest()


def check_csrf(cookie: str | None, token: str) -> None:
    if not cookie or not hmac.compare_digest(csrf_token(cookie).encode(), token.encode(errors="replace")):
        raise ForbiddenError("The page is out of date, or came from another site. Reload it.")


def _authenticate(keys: Keys, request: Request) -> Caller:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if caller := keys.holder(key.strip()):
            return caller
        raise AuthenticationError("The key is unknown or revoked. `razbor keys create` makes a new one.")
    cookie = request.cookies.get(COOKIE)
    if not cookie or not (caller := keys.signed_in(cookie)):
        raise AuthenticationError("Send a key as `Authorization: Bearer KEY`, or sign in to the desk.")
    if request.method not in ("GET", "HEAD"):
        check_csrf(cookie, request.headers.get("x-csrf-token", ""))
    return caller


def router_for(
    role: Role | tuple[Role, ...] | None, *, tag: str, body_bytes: int = limits.REQUEST_BYTES
) -> APIRouter:
    """Routes for the keys of these roles and for admins or, with no role, for any key."""
    roles = (role,) if isinstance(role, str) else role

    class Guarded(APIRoute):
        # FastAPI reads a body before it solves dependencies, so a dependency would come too late.
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                site = await site_of(request)
                with hiding_the_database():
                    caller = await to_thread.run_sync(_authenticate, site.client.keys, request)
                request.state.caller = caller
                if roles is not None and not caller.acts_as(*roles):
                    raise ForbiddenError(
                        f"This takes a key with the role {' or '.join(roles)}, and yours is {caller.role}."
                    )
                limited = LimitedRequest(request, body_bytes)
                if self.body_field is not None:
                    await limited.read_json()
                return await handle(limited)

            return guard

    return APIRouter(route_class=Guarded, tags=[tag], dependencies=[Security(_BEARER)], responses=_REFUSALS)


async def _caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


ThisCaller = Annotated[Caller, Depends(_caller_of)]


async def _client_of(site: ThisSite, caller: ThisCaller) -> Client:
    return site.client.within(caller.reach)


ThisClient = Annotated[Client, Depends(_client_of)]
"""Limited to what the caller may reach."""
