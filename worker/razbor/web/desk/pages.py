"""The desk's pages. Whatever they change, they change through the API."""

from datetime import timedelta

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from razbor.contracts import limits
from razbor.contracts.http import AnswerRequest, ClaimRequest, Proof, SimilarRequest
from razbor.contracts.keys import Role
from razbor.contracts.overview import Overview, TaskStatus
from razbor.contracts.registry import RegistryQuery
from razbor.contracts.review import Review
from razbor.contracts.validation import Name
from razbor.files.formats import FORMATS
from razbor.reports.page import report_page
from razbor.web.access import ThisCaller, ThisClient, router_for
from razbor.web.desk.rendering import fragment, language_of, page
from razbor.web.site import ThisSite

anyone = router_for(None, tag="desk")
reviewers = router_for("reviewer", tag="desk", body_bytes=limits.FORM_BYTES)
producers = router_for("producer", tag="desk")
readers = router_for("reader", tag="desk")
ROUTERS = (reviewers, producers, readers, anyone)

_HOMES: dict[Role, str] = {
    "admin": "/review",
    "reviewer": "/review",
    "producer": "/upload",
    "reader": "/access",
}

# The page renews a claim as soon as it has it. If the page was closed meanwhile, the row is soon free again.
_UNTIL_RECEIVED = timedelta(seconds=5)


@anyone.get("/")
async def home(caller: ThisCaller) -> Response:
    return RedirectResponse(_HOMES[caller.role], 303)


@reviewers.get("/review")
def review_page(request: Request, site: ThisSite, client: ThisClient) -> Response:
    lease = site.settings.review_seconds
    return page(request, "review.html", tasks=client.tasks(), lease_seconds=lease)


class CardRequest(ClaimRequest):
    known: frozenset[int] = frozenset()
    """The ids of the versions whose outlines the page has."""


@reviewers.post("/review/next")
def next_card(request: Request, client: ThisClient, caller: ThisCaller, wanted: CardRequest) -> Response:
    """Empty if nothing is free."""
    claimed = client.reviews.claim(caller.name, wanted.task, lease=_UNTIL_RECEIVED)
    if not claimed:
        return HTMLResponse("")
    outlines = {} if claimed[0].version_id in wanted.known else _outlines(claimed[0])
    return HTMLResponse(fragment(request, "card.html", review=claimed[0], outlines=outlines))


def _outlines(review: Review) -> dict[int, list[tuple[str, str, str | None]]]:
    """By slot, all the options of each large question. A page gets them with its first card of a version."""
    questions = review.questions.values() if review.questions else [review]
    return {
        slot: [(node.key, node.words, node.parent) for node in asked.nodes]
        for slot, asked in enumerate(questions)
        if asked.is_large
    }


# The API's own two would send every option back.
@reviewers.post("/review/{review}/renew", status_code=204)
def renew_card(client: ThisClient, review: int, proof: Proof) -> None:
    client.reviews.renew(review, proof.token)


@reviewers.post("/review/{review}/undo", status_code=204)
def undo_card(client: ThisClient, review: int, proof: Proof) -> None:
    client.reviews.undo(review, proof.token)


@reviewers.post("/review/{review}/similar")
def similar_list(request: Request, client: ThisClient, review: int, wanted: SimilarRequest) -> Response:
    found = client.reviews.similar(review, wanted.token, wanted.question)
    return HTMLResponse(fragment(request, "similar.html", found=found))


@reviewers.post("/review/{review}/ranking")
def ranked_lists(request: Request, client: ThisClient, review: int, supposed: AnswerRequest) -> Response:
    """A form's options, as they would be ranked after these answers."""
    ranked = client.reviews.rerank(review, supposed.token, supposed.answer)
    return HTMLResponse(fragment(request, "ranking.html", review=ranked))


class RegistrySearch(RegistryQuery):
    task: Name


@reviewers.post("/review/registry")
def found_entries(request: Request, client: ThisClient, query: RegistrySearch) -> Response:
    entries = client.registry.search(query.task, query.words, query.limit)
    return HTMLResponse(fragment(request, "found.html", entries=entries))


@reviewers.get("/review/depth")
def depth_line(request: Request, site: ThisSite, caller: ThisCaller, task: str = "") -> Response:
    depths = [own.reviews for own in site.metrics(caller.reach).tasks if task in ("", own.name)]
    return HTMLResponse(fragment(request, "depth.html", depths=depths))


@anyone.get("/overview")
def overview_page(
    request: Request,
    site: ThisSite,
    client: ThisClient,
    caller: ThisCaller,
    task: Name | None = None,
    question: Name | None = None,
) -> Response:
    overview = site.overview(caller.reach)
    name = task or next((own.name for own in overview.tasks if own.calibration), None)
    calibrations = client.calibrations(name) if name else []
    fitted = {own.question: own for own in calibrations if own.active and own.quality}
    pictured = _pictured(overview, name, list(fitted), question)
    return page(request, "overview.html", overview=overview, pictured=pictured, fitted=fitted)


def _pictured(
    overview: Overview, task: str | None, fitted: list[str | None], question: str | None
) -> TaskStatus | None:
    """The task whose pictures are shown; in a form, the chosen question or else the first that has any."""
    found = [own for own in overview.tasks if own.name == task]
    parts = [part for own in found for part in (own.questions.values() if own.questions else [own])]
    shown = [part for part in parts if part.question in fitted]
    return min(shown, key=lambda part: part.question != question, default=None)


@anyone.get("/report")
def report(request: Request, client: ThisClient, task: Name, download: bool = False) -> Response:
    found = client.report(task)
    if not download:
        return page(request, "report.html", report=found)
    saved = {"content-disposition": 'attachment; filename="razbor-report.html"'}
    return HTMLResponse(report_page(found, language_of(request)), headers=saved)


@producers.get("/upload")
def upload_page(request: Request, site: ThisSite, client: ThisClient, caller: ThisCaller) -> Response:
    tasks, jobs = client.tasks(), site.overview(caller.reach).jobs
    return page(request, "upload.html", tasks=tasks, jobs=jobs, formats=FORMATS, most=limits.UPLOAD_BYTES)


@producers.get("/jobs/{job}")
def job_page(request: Request, client: ThisClient, job: int) -> Response:
    found = client.job(job)
    status = found.status()
    failures = found.failures() if status.counts.get("failed") else []
    tasks = [own.task for own in client.tasks() if own.task.name == status.task]
    has_tree = any(question.levels > 1 for task in tasks for question in task.asked.values())
    workers = client.workers()
    return page(request, "job.html", job=status, failures=failures, workers=workers, has_tree=has_tree)


@readers.get("/access")
def access_page(request: Request) -> Response:
    """A reader's key is for a program. A person who signs in with it learns what it reads, and where."""
    return page(request, "access.html")
