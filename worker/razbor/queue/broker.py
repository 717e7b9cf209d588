"""Sending razbor's messages. They only name work that Postgres holds, so one that is lost costs seconds."""

import logging
import time
from collections.abc import Iterable

from celery import Celery
from kombu.exceptions import ChannelError, OperationalError
from redis import RedisError

from razbor.contracts import queues
from razbor.store.ledger.jobs import Baton

logger = logging.getLogger(__name__)

SCORE = "razbor.score"
FIT = "razbor.fit"
BROKER_ERRORS = (OperationalError, RedisError, OSError)

_REST_SECONDS = 2


class Broker:
    def __init__(self, app: Celery) -> None:
        self._app = app
        self._rest_until = 0.0

    def wake(self, batons: Iterable[Baton]) -> None:
        for baton in batons:
            self._send(SCORE, queues.of_lane(baton.lane), baton.job_id, baton.number)

    def ask_fit(self, version_id: int) -> None:
        self._send(FIT, queues.LEARN, version_id)

    def waiting(self, queue: str) -> int:
        """The messages in a queue. Raises one of BROKER_ERRORS if Redis is away."""
        with self._app.pool.acquire(block=True) as connection:
            try:
                return int(connection.default_channel.queue_declare(queue, passive=True).message_count)
            except ChannelError:
                # Redis has no empty lists.
                return 0

    def close(self) -> None:
        self._app.close()

    def _send(self, task: str, queue: str, *arguments: int) -> None:
        # After a failure, do not make every caller sit through the time-out.
        if time.monotonic() < self._rest_until:
            return
        try:
            # The default exchange needs no binding, so a flush cannot break the route.
            self._app.send_task(task, arguments, exchange="", routing_key=queue, queue=queue, declare=[])
        except BROKER_ERRORS as error:
            self._rest_until = time.monotonic() + _REST_SECONDS
            logger.warning(
                "broker.unreachable", extra={"cause": type(error).__name__, "next": "the sweep resends"}
            )
