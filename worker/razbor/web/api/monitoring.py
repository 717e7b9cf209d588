"""Health checks, the overview, and metrics for Prometheus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from razbor.contracts import queues
from razbor.contracts.job import LANES
from razbor.contracts.metrics import Metrics
from razbor.contracts.overview import Overview, TaskStatus
from razbor.contracts.result import EventType
from razbor.web.access import ThisCaller, hiding_the_database, router_for
from razbor.web.site import ThisSite

health = APIRouter(tags=["monitoring"], default_response_class=PlainTextResponse)
anyone = router_for(None, tag="monitoring")
ROUTERS = (health, anyone)


@health.get("/health/live")
async def live() -> str:
    """The process answers."""
    return "live"


@health.get("/health/ready", responses={503: {"description": "Postgres is away."}})
def ready(site: ThisSite) -> str:
    """Postgres answers. That is all it takes to accept jobs: Redis and the workers may come later."""
    with hiding_the_database():
        site.client.workers()
    return "ready"


@anyone.get("/v1/status")
def get_status(site: ThisSite, caller: ThisCaller) -> Overview:
    """What `razbor status --json` prints, within the key's reach. In a large installation it may be up to 15 s old."""
    return site.overview(caller.reach)


@anyone.get("/metrics", response_class=PlainTextResponse)
def get_metrics(site: ThisSite, caller: ThisCaller) -> PlainTextResponse:
    families = _Families(site.metrics(caller.reach))
    return PlainTextResponse(generate_latest(families), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _review_age(task: TaskStatus) -> float:
    return (datetime.now(UTC) - task.reviews.oldest).total_seconds() if task.reviews.oldest else 0


_Gauges = dict[str, tuple[str, Callable[[TaskStatus], float | None]]]

_OF_TASKS: _Gauges = {
    "reviews_waiting": ("Open reviews.", lambda task: task.reviews.waiting),
    "reviews_urgent": ("Open reviews that are urgent.", lambda task: task.reviews.urgent),
    "reviews_held": ("Open reviews in somebody's hands.", lambda task: task.reviews.held),
    "oldest_review_age_seconds": ("How long the oldest open review has waited.", _review_age),
    "decided_alone_ratio": (
        "The share of the newest rows that needed nobody.",
        lambda task: task.decided_alone,
    ),
    "filled_ratio": ("The share of their questions that were accepted.", lambda task: task.filled),
}
_OF_QUESTIONS: _Gauges = {
    "accepted_ratio": ("The share of the newest rows decided alone.", lambda task: task.decided_alone),
    "audits": ("Answered audits of rows that had cleared the threshold.", lambda task: task.audits),
    "audited_error_ratio": ("The share of them that were wrong.", lambda task: task.audited_error),
    "target_error_ratio": ("The max_error in force.", lambda task: task.max_error),
    "threshold": ("The confidence from which rows are accepted under it.", lambda task: task.threshold),
    "labels": ("Distinct labelled texts.", lambda task: task.labels),
}
_OF_LANES = {
    "rows_waiting": ("Rows that wait for a worker.", "rows"),
    "oldest_row_age_seconds": ("The age of the oldest job with such rows.", "oldest_seconds"),
    "jobs_blocked": ("Jobs whose model cannot be loaded.", "blocked_jobs"),
}


def _gauge(name: str, meaning: str, label: str, values: dict[str, float | None]) -> Metric:
    """What is not known yet has no sample."""
    gauge = GaugeMetricFamily(f"razbor_{name}", meaning, labels=[label])
    for owner, value in values.items():
        if value is not None:
            gauge.add_metric([owner], value)
    return gauge


def _by_question(name: str, tasks: Sequence[TaskStatus]) -> Metric:
    """A form has a series for each question and none of its own, so that a sum counts nothing twice."""
    meaning, read = _OF_QUESTIONS[name]
    gauge = GaugeMetricFamily(f"razbor_{name}", meaning, labels=["task", "question"])
    for task in tasks:
        for own in task.questions.values() if task.questions else [task]:
            if (value := read(own)) is not None:
                gauge.add_metric([own.name] if own.question is None else [own.name, own.question], value)
    return gauge


@dataclass(frozen=True)
class _Families:
    metrics: Metrics

    def collect(self) -> Iterator[Metric]:
        now = self.metrics
        if now.events is not None:
            yield CounterMetricFamily("razbor_outcomes", "Events in the feed.", value=now.events)
            pace: dict[str, float | None] = {kind: now.pace.get(kind, 0) for kind in get_args(EventType)}
            yield _gauge("outcomes_per_second", "Events in the feed, over the last minute.", "type", pace)
        for name, (meaning, field) in _OF_LANES.items():
            yield _gauge(
                name, meaning, "lane", {lane: getattr(own, field) for lane, own in now.backlogs.items()}
            )
        for name, (meaning, read) in _OF_TASKS.items():
            yield _gauge(name, meaning, "task", {task.name: read(task) for task in now.tasks})
        for name in _OF_QUESTIONS:
            yield _by_question(name, now.tasks)
        processes: dict[str, float | None] = {
            queue: sum(worker.processes for worker in now.workers if queue in worker.queues)
            for queue in (*map(queues.of_lane, LANES), queues.SUBMIT, queues.LEARN)
        }
        yield _gauge("worker_processes", "Live worker processes that read the queue.", "queue", processes)
