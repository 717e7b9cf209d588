"""Signing in with a key or a one-time link, and out again."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from razbor.client.keys import SIGN_IN_SPAN, new_secret
from razbor.contracts import limits
from razbor.web.access import COOKIE, check_csrf, csrf_token, hiding_the_database
from razbor.web.bodies import LimitedRequest
from razbor.web.desk.rendering import page, set_cookie
from razbor.web.site import ThisSite

strangers = APIRouter()
ROUTERS = (strangers,)

# Without it, another site could sign a visitor in under a name of its choosing.
_VISIT_COOKIE = "razbor_visit"


async def _fields(request: Request) -> dict[str, str]:
    body = await LimitedRequest(request, limits.FORM_BYTES).body()
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_fields)]


@strangers.get("/sign-in")
def sign_in_page(request: Request, site: ThisSite, link: str | None = None) -> Response:
    # A HEAD is some program looking at the link, and must not spend it.
    if link is None or request.method == "HEAD":
        return _form(request, None)
    with hiding_the_database():
        if cookie := site.client.keys.sign_in(link, link=True):
            return _welcome(request, cookie)
        if site.client.keys.signed_in(request.cookies.get(COOKIE, "")):
            return RedirectResponse("/", 303)
    return _form(request, "link")


@strangers.post("/sign-in")
def sign_in(request: Request, site: ThisSite, form: Form) -> Response:
    check_csrf(request.cookies.get(_VISIT_COOKIE), form.get("csrf", ""))
    with hiding_the_database():
        cookie = site.client.keys.sign_in(form.get("key", "").strip(), link=False)
    return _form(request, "key") if cookie is None else _welcome(request, cookie)


@strangers.post("/sign-out")
def sign_out(request: Request, site: ThisSite, form: Form) -> Response:
    cookie = request.cookies.get(COOKIE, "")
    check_csrf(cookie, form.get("csrf", ""))
    with hiding_the_database():
        site.client.keys.sign_out(cookie)
    response = RedirectResponse("/sign-in", 303)
    set_cookie(request, response, COOKIE, "", 0)
    return response


def _form(request: Request, refused: str | None) -> Response:
    visit = request.cookies.get(_VISIT_COOKIE) or new_secret()
    response = page(request, "sign_in.html", 401 if refused else 200, refused=refused, csrf=csrf_token(visit))
    set_cookie(request, response, _VISIT_COOKIE, visit, None)
    return response


def _welcome(request: Request, cookie: str) -> Response:
    response = RedirectResponse("/", 303)
    set_cookie(request, response, COOKIE, cookie, int(SIGN_IN_SPAN.total_seconds()))
    return response
