"""Errors as responses: in System One's two shapes for programs, and as a page for a browser."""

from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from razbor.contracts import errors
from razbor.contracts.http import Fault, Invalid, Problem, Refusal
from razbor.contracts.validation import storable
from razbor.web.desk.rendering import page

_STATUSES: dict[type, int] = {
    errors.AuthenticationError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.UnavailableError: 503,
    errors.RazborError: 422,
}
_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "limit_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "unavailable_error",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}
_FAULTS_SHOWN = 20


def _refusal(request: Request, status: int, message: str, more: Mapping[str, str] | None = None) -> Response:
    message = storable(message)
    if _is_browsing(request):
        if status == 401:
            return RedirectResponse("/sign-in", 303)
        return page(request, "refusal.html", status_code=status, status=status, message=message)
    body: Invalid | Refusal
    if status == 422:
        body = Invalid(detail=[Fault(loc=["body"], msg=message, type="value_error")])
    else:
        body = Refusal(
            detail=Problem(error_type=_TYPES.get(status, "invalid_request_error"), message=message)
        )
    return JSONResponse(body.model_dump(), status, {**_HEADERS.get(status, {}), **(more or {})})


def _is_browsing(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and "authorization" not in request.headers


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.RazborError)
    async def refused(request: Request, error: errors.RazborError) -> Response:
        status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
        return _refusal(request, status, str(error))

    @app.exception_handler(HTTPException)
    async def misdirected(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # The values are left out: they may be huge, or not JSON at all.
        faults = [
            Fault(
                loc=[step if isinstance(step, int) else storable(str(step)) for step in fault["loc"]],
                msg=storable(fault["msg"].removeprefix("Value error, ")),
                type=fault["type"],
            )
            for fault in error.errors()[:_FAULTS_SHOWN]
        ]
        if _is_browsing(request):
            return _refusal(request, 422, faults[0].msg)
        return JSONResponse(Invalid(detail=faults).model_dump(), 422)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, _: ClientDisconnect) -> Response:
        return _refusal(request, 400, "The body was cut short.")

    # Starlette raises it again after this response, and the server logs it.
    @app.exception_handler(500)
    async def broken(request: Request, _: Exception) -> Response:
        return _refusal(request, 500, "razbor failed on this request. The server's log says where.")
