"""The routes, put together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.staticfiles import StaticFiles

from razbor.web import refusals
from razbor.web.access import router_for
from razbor.web.api import feed, jobs, monitoring, registry, reviews, system_one, tasks
from razbor.web.desk import pages, sign_in

_description = router_for(None, tag="monitoring")


@_description.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Any:
    return request.app.openapi()


def create_app() -> FastAPI:
    """Give it a `state.site` before it serves."""
    app = FastAPI(
        title="razbor",
        version=version("razbor"),
        description="Classify texts at an error rate you choose. docs/http.md is the guide.",
        # FastAPI's own would need no key, and its pages load scripts from outside.
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
        # Its events carry request bodies.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for module in (jobs, registry, tasks, reviews, feed, system_one, monitoring):
        for router in module.ROUTERS:
            app.include_router(router)
    for router in (_description, *sign_in.ROUTERS, *pages.ROUTERS):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("razbor.web.desk", "static"), ("razbor.reports", "static")]))
    refusals.add_handlers(app)
    return app
