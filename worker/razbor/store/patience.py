"""Riding out an outage."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from razbor.contracts.errors import UnavailableError

logger = logging.getLogger(__name__)

Returned = TypeVar("Returned")

_PAUSE_SECONDS = 0.5


def despite_outages(step: Callable[[], Returned], seconds: float = 120) -> Returned:
    """Repeat a step that is safe to repeat, until Postgres answers or the time is up."""
    deadline = time.monotonic() + seconds
    reported = False
    while True:
        try:
            return step()
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            if not reported:
                logger.warning("outage.waiting", extra={"cause": str(error)})
            reported = True
            time.sleep(_PAUSE_SECONDS)
