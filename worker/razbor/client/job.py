"""A submitted job."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from razbor.client.session import Session
from razbor.contracts import queues
from razbor.contracts.errors import ForbiddenError, ModelError
from razbor.contracts.job import JobStatus
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.result import AnswerFilter, Outcome, Result
from razbor.contracts.validation import parse
from razbor.pipeline.jobs import following, results
from razbor.pipeline.jobs.routes import route_of
from razbor.store.ledger.jobs import StoredJob
from razbor.store.ledger.rows import StoredRow


class Job:
    """Where a method takes an `answer`, it gives only the rows that have it: `KEY`, or `QUESTION=KEY` in a form."""

    def __init__(self, session: Session, stored: StoredJob, reach: Reach = EVERYTHING) -> None:
        self._session, self._database = session, session.database
        self._stored, self._reach = stored, reach
        self.id = stored.id
        self.total = stored.total

    def __repr__(self) -> str:
        return f"Job({self.id})"

    def status(self) -> JobStatus:
        self._check_whole()
        return following.status(self._database, self.id)

    def wait(self, timeout: float | None = None, progress: Callable[[int], None] | None = None) -> None:
        """Return when workers have decided every row; reviews may still wait.

        `progress` is told how many rows are done. Raises TimeoutError, or ModelError if workers cannot
        load the model. The job is safe in either case.
        """
        session = self._session
        first_look = True

        def look() -> bool | None:
            nonlocal first_look
            job, batons = following.follow(session.database, self.id, clear_error=first_look)
            first_look = False
            session.wake(batons)
            if progress is not None:
                progress(job.total - job.remaining)
            if job.remaining and job.error:
                raise ModelError(job.error)
            return not job.remaining or None

        if not session.wait_for(look, queues.of_lane(self._stored.lane), timeout):
            raise TimeoutError(f"Job {self.id} is not done after {timeout:g} s. It goes on; wait again.")

    def results(
        self, wait: bool = False, timeout: float | None = None, *, answer: str | None = None
    ) -> list[Result]:
        """Every row's result, in the order sent. For a large job, `stream` or `export` take less memory."""
        if wait:
            self.wait(timeout)
        return list(self.stream(answer=answer))

    def stream(
        self, start: int = 0, stop: int | None = None, *, answer: str | None = None
    ) -> Iterator[Result]:
        """The results at positions from `start` up to, and without, `stop`."""
        return (
            Result(position=row.position, id=row.external_id, row=row.cells, **outcome)
            for row, outcome in self._outcomes(answer, start, stop)
        )

    def outcomes(self, *, answer: str | None = None) -> Iterator[tuple[dict[str, Any], Outcome]]:
        """Each row's input cells and output fields, as plain mappings."""
        return ((row.cells, outcome) for row, outcome in self._outcomes(answer))

    def export(self, path: str | PathLike[str], *, answer: str | None = None) -> None:
        """Write the rows with their results as they now stand, in the format of the file's extension."""
        from razbor.files.writing import check_output, write_results

        check_output(Path(path), [], None if answer or self._reach.routes else self.total)
        write_results(Path(path), results.layout(self._database, self._stored), self.outcomes(answer=answer))

    def failures(self, limit: int = 10) -> list[str]:
        """Why the first failed rows failed."""
        self._check_whole()
        return following.failures(self._database, self.id, limit)

    def cancel(self) -> None:
        """Cancel the rows that wait for a worker or a person. `retry` brings them back."""
        self._check_whole()
        following.cancel(self._database, self.id)

    def retry(self) -> int:
        """Queue the failed and cancelled rows again, and return their number."""
        self._check_whole()
        count, batons = following.retry(self._database, self.id)
        self._session.wake(batons)
        if batons:
            self._session.need_workers(queues.of_lane(self._stored.lane))
        return count

    def _outcomes(
        self, answer: str | None, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[StoredRow, Outcome]]:
        reach = self._reach
        if (wanted := parse(AnswerFilter, {"answer": answer}, "The filter").answer) is not None:
            reach = reach.on(route_of([results.version_of(self._database, self._stored)], wanted))
        return results.outcomes(self._database, self._stored, reach, start, stop)

    def _check_whole(self) -> None:
        if self._reach.rows_only:
            raise ForbiddenError("This key reaches only rows, and not whole jobs.")
