"""The worker's Celery app and its tasks. Heavy imports wait for the process that needs them."""

import logging
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from celery import Task, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import strategy

from razbor import logs
from razbor.contracts.errors import UnavailableError
from razbor.contracts.settings import Settings
from razbor.contracts.validation import storable
from razbor.pipeline.jobs.messages import admit_again, submit_again, submit_message
from razbor.queue.app import create_app
from razbor.queue.broker import FIT, SCORE, Broker
from razbor.store.database import Database
from razbor.store.ledger import jobs, pending
from razbor.store.patience import despite_outages

if TYPE_CHECKING:
    from razbor.pipeline.working.batch import BatchWorker

logger = logging.getLogger(__name__)

_FIT_SECONDS = 24 * 3600

settings = Settings.load()
app = create_app(settings.broker_url or "")
broker = Broker(app)
database = Database(settings.database_url or "")
# The warning is about pickled messages, and razbor takes JSON only.
warnings.simplefilter("ignore", SecurityWarning)


@signals.setup_logging.connect
def _log(**_: Any) -> None:
    service = os.environ.get("RAZBOR_SERVICE") is not None
    logs.configure(as_json=service and not os.isatty(2), level=logging.INFO if service else logging.WARNING)


@signals.worker_ready.connect
def _hush(**_: Any) -> None:
    # At each lost connection Celery advises against a setting that `app` makes on purpose. It turns this
    # warning on while it starts, so it can only be turned off afterwards.
    warnings.simplefilter("ignore", CPendingDeprecationWarning)


@cache
def _prepare_models() -> None:
    from razbor.scoring import models

    models.configure(threads=settings.threads or 1, precision=settings.precision, keep=settings.loaded_models)


@cache
def _batch_worker() -> "BatchWorker":
    from razbor.pipeline.working.batch import BatchWorker

    _prepare_models()
    return BatchWorker(
        database,
        timedelta(seconds=settings.lease_seconds),
        lambda baton: broker.wake([baton]),
        settings.served_models,
        settings.embedder,
    )


def counting_redeliveries(*arguments: Any, **options: Any) -> Callable[..., None]:
    """Celery's way to take a message in the main process, which may itself die of decoding one."""
    take = strategy.default(*arguments, **options)

    def count_and_take(message: Any, body: Any, *callbacks: Any) -> None:
        # What comes again during an outage is not counted.
        with suppress(UnavailableError):
            if message.delivery_info.get("redelivered"):
                # Only Celery's first protocol has a body by now, and keeps the id there.
                message_id = storable(str((body or message.headers)["id"]))
                if not admit_again(database, message_id):
                    message.ack()
                    return
        take(message, body, *callbacks)

    return count_and_take


# Until its transaction commits this message is the only copy, so it is acknowledged late.
@app.task(
    name="razbor.submit",
    bind=True,
    acks_late=True,
    reject_on_worker_lost=True,
    typing=False,
    Strategy=f"{__name__}:counting_redeliveries",
)
def submit(task: Task, /, *arguments: object, **keywords: object) -> None:
    given = [*arguments, *keywords.values()]
    message = given[0] if len(given) == 1 else keywords or given
    step = partial(submit_message, database, message, default_model=settings.model)
    if task.request.delivery_info.get("redelivered"):
        message_id = storable(str(task.request.id))
        step = partial(submit_again, database, message, message_id, default_model=settings.model)
    broker.wake(despite_outages(step, float("inf")))


@app.task(name=SCORE, bind=True)
def score(task: Task, job_id: int, baton: int) -> None:
    # After an outage the sweep sends another message.
    with suppress(UnavailableError):
        _batch_worker().take_turn(job_id, baton, task.request.id)


@app.task(name=FIT, time_limit=_FIT_SECONDS)
def fit(version_id: int) -> None:
    from razbor.pipeline.learning.fit import refit

    _prepare_models()
    with suppress(UnavailableError):
        broker.wake(refit(database, version_id, settings.embedder, settings.served_models))


@signals.task_failure.connect
def _free_rows(task_id: str, exception: BaseException, **_: Any) -> None:
    """Runs in the child when a task raises, and in the main process when the child dies."""
    logger.error("task.crashed", extra={"token": task_id, "cause": type(exception).__name__})
    # If Postgres is away too, the lease runs out instead.
    with suppress(UnavailableError):
        with database.transaction() as connection:
            freed = pending.give_back(connection, task_id, crashed=True)
            batons = [baton for job_id in freed for baton in jobs.new_baton(connection, job_id)]
        broker.wake(batons)
