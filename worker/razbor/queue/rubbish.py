"""Dropping what is not a Celery message.

Left alone, Celery stops the worker at each such piece, and puts some kinds back to meet them again.
"""

import logging
from queue import Empty
from typing import Any

from celery import bootsteps
from celery.worker import state

from razbor.queue.broker import BROKER_ERRORS

logger = logging.getLogger(__name__)


class DropRubbish(bootsteps.StartStopStep):  # type: ignore[misc]
    """Starts with each connection to Redis. It wraps kombu's own reader, since no hook comes that early."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        channel = consumer.task_consumer.channel
        read = channel.handlers["BRPOP"]

        def read_or_drop(**options: object) -> None:
            held, reserved = set(channel.qos._delivered), set(state.reserved_requests)
            try:
                read(**options)
            except (Empty, *BROKER_ERRORS):
                raise
            except Exception:
                # Rubbish can break any step of decoding, in any way.
                logger.exception("message.dropped")
                # Any of these would take up a process's place for good.
                for request in set(state.reserved_requests) - reserved:
                    state.task_ready(request)
                    consumer.controller.semaphore.release()
                for tag in set(channel.qos._delivered) - held:
                    channel.basic_reject(tag)

        channel.handlers["BRPOP"] = read_or_drop
