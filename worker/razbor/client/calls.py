"""System One calls: answered at once through the interactive lane, and not kept."""

from contextlib import suppress
from functools import lru_cache, partial

from razbor.client.session import Session
from razbor.contracts import queues
from razbor.contracts.errors import ModelError, UnavailableError
from razbor.contracts.model import ModelRef
from razbor.contracts.system_one import Call, Reply
from razbor.pipeline.jobs import calls
from razbor.pipeline.status import overview
from razbor.scoring.checkpoints.locate import resolve
from razbor.store.ledger.decisions import Decision
from razbor.store.ledger.jobs import Baton

_QUEUE = queues.of_lane("interactive")
_USUAL_SECONDS = 2
_MOST_SECONDS = 60


class Calls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._database = session.database
        # Pinning reads the disk or asks the Hub, which would cost more than the call.
        self._pinned = lru_cache(maxsize=16)(resolve)

    def answer(self, call: Call, model: str) -> Reply:
        by = self._pinned(model)
        sent = calls.send(self._database, by, call)
        try:
            self._session.wake([sent])
            return calls.reply(by, call, self._wait(by, sent))
        except ModelError as error:
            # If its folder has changed, the next call pins what is there now.
            self._pinned.cache_clear()
            raise UnavailableError(str(error)) from None
        finally:
            # After an outage the sweep erases it.
            with suppress(UnavailableError):
                calls.erase(self._database, sent)

    def _wait(self, by: ModelRef, sent: Baton) -> list[Decision]:
        look = partial(calls.results, self._database, sent)
        if found := self._session.wait_for(look, _QUEUE, _USUAL_SECONDS):
            return found
        if not any(worker.serves(_QUEUE, by.name) for worker in overview.live_workers(self._database)):
            raise UnavailableError(
                "No worker serves this model in the interactive lane. Start `razbor worker`."
            )
        if found := self._session.wait_for(look, _QUEUE, _MOST_SECONDS - _USUAL_SECONDS):
            return found
        raise UnavailableError(
            f"The workers did not answer in {_MOST_SECONDS} s. Try again, or submit a job."
        )
