"""A submitted job."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from razbor.client.session import Session
from razbor.contracts import queues
from razbor.contracts.errors import ModelError
from razbor.contracts.job import JobStatus
from razbor.contracts.result import Result
from razbor.pipeline.jobs import following as jobs
from razbor.store.ledger.jobs import StoredJob


class Job:
    def __init__(self, session: Session, stored: StoredJob) -> None:
        self._session = session
        self._stored = stored
        self.id = stored.id
        self.total = stored.total

    def __repr__(self) -> str:
        return f"Job({self.id})"

    def status(self) -> JobStatus:
        return jobs.status(self._session.database, self.id)

    def wait(self, timeout: float | None = None, progress: Callable[[int], None] | None = None) -> None:
        """Return when workers have decided every row; reviews may still wait.

        `progress` is told how many rows are done. Raises TimeoutError, or ModelError if workers cannot
        load the model. The job is safe in either case.
        """
        session = self._session
        first_look = True

        def look() -> bool | None:
            nonlocal first_look
            job, batons = jobs.follow(session.database, self.id, forgive=first_look)
            first_look = False
            session.wake(batons)
            if progress is not None:
                progress(job.total - job.remaining)
            if job.remaining and job.error:
                raise ModelError(job.error)
            return not job.remaining or None

        if not session.wait_for(look, queues.of_lane(self._stored.lane), timeout):
            raise TimeoutError(f"Job {self.id} is not done after {timeout:g} s. It goes on; wait again.")

    def results(self, wait: bool = False, timeout: float | None = None) -> list[Result]:
        """Every row's result, in the order sent. For a large job, `stream` or `export` take less memory."""
        if wait:
            self.wait(timeout)
        return list(self.stream())

    def stream(self, start: int = 0, stop: int | None = None) -> Iterator[Result]:
        """The results at positions from `start` up to, and without, `stop`."""
        for position, row_id, cells, outcome in jobs.outcomes(
            self._session.database, self._stored, start, stop
        ):
            yield Result(position=position, id=row_id, row=cells, **outcome)

    def outcomes(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each row's input cells and output fields, as plain mappings."""
        return (
            (cells, outcome) for _, _, cells, outcome in jobs.outcomes(self._session.database, self._stored)
        )

    def export(self, path: str | PathLike[str]) -> None:
        """Write the rows with their results as they now stand, in the format of the file's extension."""
        from razbor.files.writing import check_output, write_results

        check_output(Path(path), [], self.total)
        write_results(Path(path), jobs.layout(self._session.database, self._stored), self.outcomes())

    def failures(self, limit: int = 10) -> list[str]:
        """Why the first failed rows failed."""
        return jobs.failures(self._session.database, self.id, limit)

    def cancel(self) -> None:
        """Cancel the rows that wait for a worker or a person. `retry` brings them back."""
        jobs.cancel(self._session.database, self.id)

    def retry(self) -> int:
        """Queue the failed and cancelled rows again, and return their number."""
        count, batons = jobs.retry(self._session.database, self.id)
        self._session.wake(batons)
        if batons:
            self._session.need_workers(queues.of_lane(self._stored.lane))
        return count
