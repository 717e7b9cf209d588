"""The desk's pages. Whatever they change, they change through the API."""

from datetime import timedelta

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from razbor.contracts import limits
from razbor.contracts.http import ClaimRequest, Proof
from razbor.contracts.registry import RegistryQuery
from razbor.contracts.validation import Name
from razbor.files.formats import FORMATS
from razbor.reports.page import report_page
from razbor.web.access import ThisCaller, router_for
from razbor.web.desk.rendering import fragment, language_of, page
from razbor.web.site import ThisSite

anyone = router_for(None, tag="desk")
reviewers = router_for("reviewer", tag="desk", body_bytes=limits.FORM_BYTES)
producers = router_for("producer", tag="desk")
ROUTERS = (reviewers, producers, anyone)

# The page renews a claim as soon as it has it. If the page was closed meanwhile, the row is soon free again.
_UNTIL_RECEIVED = timedelta(seconds=5)


@anyone.get("/")
async def home(caller: ThisCaller) -> Response:
    return RedirectResponse("/review" if caller.acts_as("reviewer") else "/upload", 303)


@reviewers.get("/review")
def review_page(request: Request, site: ThisSite) -> Response:
    lease = site.settings.review_seconds
    return page(request, "review.html", tasks=site.client.tasks(), lease_seconds=lease)


@reviewers.post("/review/next")
def next_card(request: Request, site: ThisSite, caller: ThisCaller, wanted: ClaimRequest) -> Response:
    """Empty if nothing is free."""
    claimed = site.client.reviews.claim(caller.name, wanted.task, lease=_UNTIL_RECEIVED)
    return HTMLResponse(fragment(request, "card.html", review=claimed[0]) if claimed else "")


@reviewers.post("/review/{review}/similar")
def similar_list(request: Request, site: ThisSite, review: int, proof: Proof) -> Response:
    return HTMLResponse(
        fragment(request, "similar.html", found=site.client.reviews.similar(review, proof.token))
    )


class RegistrySearch(RegistryQuery):
    task: Name


@reviewers.post("/review/registry")
def found_entries(request: Request, site: ThisSite, query: RegistrySearch) -> Response:
    entries = site.client.registry.search(query.task, query.words, query.limit)
    return HTMLResponse(fragment(request, "found.html", entries=entries))


@reviewers.get("/review/depth")
def depth_line(request: Request, site: ThisSite, caller: ThisCaller, task: str = "") -> Response:
    depths = [own.reviews for own in site.metrics(caller.reach).tasks if task in ("", own.name)]
    return HTMLResponse(fragment(request, "depth.html", depths=depths))


@anyone.get("/overview")
def overview_page(request: Request, site: ThisSite, caller: ThisCaller, task: Name | None = None) -> Response:
    overview = site.overview(caller.reach)
    pictured = task or next((own.name for own in overview.tasks if own.calibration), None)
    calibrations = site.client.calibrations(pictured) if pictured else []
    quality = next((own.quality for own in calibrations if own.active), None)
    return page(request, "overview.html", overview=overview, pictured=pictured, quality=quality)


@anyone.get("/report")
def report(request: Request, site: ThisSite, task: Name, download: bool = False) -> Response:
    found = site.client.report(task)
    if not download:
        return page(request, "report.html", report=found)
    saved = {"content-disposition": 'attachment; filename="razbor-report.html"'}
    return HTMLResponse(report_page(found, language_of(request)), headers=saved)


@producers.get("/upload")
def upload_page(request: Request, site: ThisSite, caller: ThisCaller) -> Response:
    tasks, jobs = site.client.tasks(), site.overview(caller.reach).jobs
    return page(request, "upload.html", tasks=tasks, jobs=jobs, formats=FORMATS, most=limits.UPLOAD_BYTES)


@producers.get("/jobs/{job}")
def job_page(request: Request, site: ThisSite, job: int) -> Response:
    found = site.client.job(job)
    status = found.status()
    failures = found.failures() if status.counts.get("failed") else []
    return page(request, "job.html", job=status, failures=failures, workers=site.client.workers())
