"""The System One protocol."""

from collections.abc import Sequence

from anyio import to_thread
from fastapi import Depends, HTTPException

from razbor.contracts import limits
from razbor.contracts.errors import ForbiddenError
from razbor.contracts.system_one import Call, Reply, ServedModel, ServedModels
from razbor.pipeline.tasks.pinning import check_offered
from razbor.web.access import ThisCaller, router_for
from razbor.web.site import WAITING_CALLS, Site, ThisSite

producers = router_for("producer", tag="System One", body_bytes=limits.CALL_BYTES)
ROUTERS = (producers,)

# What the protocol's clients send unless told otherwise, with or without a version.
_ALIASES = ("jev-", "ru-jev")


async def _refuse_limited(caller: ThisCaller) -> None:
    """A call brings its own questions, so it would be a way around the key's tasks."""
    if caller.tasks is not None:
        raise ForbiddenError(
            "This key is only for its tasks, and System One has none. Use a key made without --task."
        )


producers.dependencies.append(Depends(_refuse_limited))


def _model_for(site: Site, named: str | None, offered: Sequence[str] | None) -> str:
    if named in site.settings.offered_models:
        return named
    if named is None or (named.startswith(_ALIASES) and "/" not in named):
        return site.settings.model
    check_offered(named, offered)
    return named


@producers.post("/v1/systemone")
async def system_one(site: ThisSite, caller: ThisCaller, call: Call) -> Reply:
    """Answer typed questions about a state at once. Nothing is kept, and nothing goes to review."""
    model = _model_for(site, call.model, site.offered_to(caller))
    if not site.call_threads.available_tokens:
        raise HTTPException(429, f"{WAITING_CALLS} calls are waiting for the workers already. Try again.")
    return await to_thread.run_sync(site.calls.answer, call, model, limiter=site.call_threads)


@producers.get("/v1/models")
def list_models(site: ThisSite) -> ServedModels:
    described = {"jev-latest": f"Another name for {site.settings.model}."}
    described |= dict.fromkeys(site.settings.offered_models, "A cross-encoder, with its own temperature.")
    return ServedModels(
        models=[
            ServedModel(name=name, description=description, release_date=site.started)
            for name, description in described.items()
        ]
    )
