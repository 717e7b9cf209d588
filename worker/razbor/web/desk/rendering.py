"""From a template to a page in the reader's language."""

import json
from typing import Any, cast, get_args

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from razbor.contracts.language import Language, Translator
from razbor.contracts.tree import PATH_MARK
from razbor.reports.templating import templates
from razbor.web.access import COOKIE, csrf_token

_LANGUAGE_COOKIE = "razbor_language"
_YEAR_SECONDS = 365 * 86_400

_TEMPLATES = templates("razbor.web.desk")
_TEMPLATES.globals["PATH_MARK"] = PATH_MARK
_TEMPLATES.filters["cell"] = lambda cell: (
    cell or "" if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
)


def language_of(request: Request) -> Language:
    """The reader's own choice; otherwise Russian, unless the browser asks for English and not for Russian."""
    for chosen in (request.query_params.get("language"), request.cookies.get(_LANGUAGE_COOKIE)):
        if chosen in get_args(Language):
            return cast(Language, chosen)
    asked = {part.strip()[:2] for part in request.headers.get("accept-language", "").lower().split(",")}
    return "en" if "en" in asked and "ru" not in asked else "ru"


def fragment(request: Request, template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(t=Translator(language_of(request)), **values)


def page(request: Request, template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    usual = {
        "me": getattr(request.state, "caller", None),
        "csrf": csrf_token(request.cookies.get(COOKIE, "")),
        "path": request.scope["path"],
        "chosen": request.query_params.get("task", ""),
    }
    response = HTMLResponse(fragment(request, template, **usual | values), status_code)
    if "language" in request.query_params:
        set_cookie(request, response, _LANGUAGE_COOKIE, language_of(request), _YEAR_SECONDS)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None) -> None:
    secure = request.scope["scheme"] == "https"
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)
