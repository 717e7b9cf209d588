"""The registries of `match` tasks."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Request

from razbor.contracts import limits
from razbor.contracts.http import RegistryRequest, RegistryUse, Removal
from razbor.contracts.registry import Entry, RegistryChange, RegistryQuery
from razbor.web.access import ThisClient, router_for
from razbor.web.api.uploads import FILE_BODY, Upload
from razbor.web.site import ThisSite

reviewers = router_for("reviewer", tag="registry", body_bytes=limits.FORM_BYTES)
admins = router_for("admin", tag="registry")
uploads = router_for("admin", tag="registry", body_bytes=limits.UPLOAD_BYTES)
ROUTERS = (uploads, admins, reviewers)


class RegistryUpload(Upload, RegistryUse):
    pass


@admins.post("/v1/tasks/{name:path}/registry")
async def update_registry(
    site: ThisSite, client: ThisClient, name: str, sent: RegistryRequest
) -> RegistryChange:
    """Give each id in the rows exactly its spellings there. One bad row refuses them all."""
    update = partial(client.registry.update, name, sent.rows, replace=sent.replace)
    return await to_thread.run_sync(update, limiter=site.bulk_threads)


@uploads.post("/v1/tasks/{name:path}/registry/file", openapi_extra=FILE_BODY)
async def update_registry_from_file(
    request: Request, site: ThisSite, client: ThisClient, name: str, how: Annotated[RegistryUpload, Query()]
) -> RegistryChange:
    return await how.hand_over(
        request, site, client, name, partial(client.registry.update, name, replace=how.replace)
    )


@admins.post("/v1/tasks/{name:path}/registry/remove")
def remove_from_registry(client: ThisClient, name: str, removal: Removal) -> RegistryChange:
    return client.registry.remove(name, removal.ids)


@reviewers.post("/v1/tasks/{name:path}/registry/search")
def search_registry(client: ThisClient, name: str, query: RegistryQuery) -> list[Entry]:
    """A POST, so that no name ends up in a proxy's log."""
    return client.registry.search(name, query.words, query.limit)
