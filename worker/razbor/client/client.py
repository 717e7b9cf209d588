"""`Client`: every use case, for one razbor installation."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Self

from razbor.client.definitions import Definitions, RowsLike, TaskLike, given_from
from razbor.client.fits import catch_up
from razbor.client.job import Job
from razbor.client.keys import Keys
from razbor.client.registry import Registry
from razbor.client.reviews import Reviews
from razbor.client.rows import RowsById
from razbor.client.session import Session
from razbor.contracts import queues
from razbor.contracts.doubts import Doubts
from razbor.contracts.job import Delivery, Lane
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.labels import Imported
from razbor.contracts.metrics import Metrics
from razbor.contracts.overview import Overview, WorkerStatus
from razbor.contracts.purge import Purge, Purged
from razbor.contracts.report import Calibration, Report, RuJevCalibration
from razbor.contracts.result import FeedPage, FeedQuery
from razbor.contracts.settings import Settings
from razbor.contracts.task import Task, TaskVersion
from razbor.contracts.validation import parse
from razbor.pipeline.jobs import feed, following, submit
from razbor.pipeline.learning import calibrations, importing
from razbor.pipeline.learning.history import Use
from razbor.pipeline.status import metrics, overview
from razbor.pipeline.tasks import versions as tasks
from razbor.store.catalog import tasks as stored_tasks
from razbor.store.learning import calibrations as stored_calibrations
from razbor.store.learning import fits


class Client(RowsById):
    """Safe to share between threads. With no URLs set, it runs the private servers until it is closed.

    `own_workers` says whether it may start workers when none are running; by default, only with the
    private servers. `migrate` brings the schema of a database given by URL up to date.
    """

    def __init__(
        self, settings: Settings | None = None, *, own_workers: bool | None = None, migrate: bool = False
    ) -> None:
        self.session = Session(settings or Settings.load(), own_workers=own_workers, migrate=migrate)
        self.keys = Keys(self.session.database)
        self._database = self.session.database
        self._limit_to(EVERYTHING)

    def _limit_to(self, reach: Reach) -> None:
        self._reach, self.reviews = reach, Reviews(self.session, reach)
        self.definitions = Definitions(self._database, self.session.settings.model, reach)
        self.registry = Registry(self.session, self.definitions)
        self._version, self._stored = self.definitions.version, self.definitions.stored

    def within(self, reach: Reach) -> Self:
        """This client as a key's holder gets it: tasks, jobs and rows out of reach read as absent."""
        limited = copy.copy(self)
        limited._limit_to(reach)
        return limited

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()

    def submit(
        self,
        task: TaskLike,
        rows: RowsLike,
        *,
        idempotency_key: str | None = None,
        lane: Lane | None = None,
        offered: Sequence[str] | None = None,
    ) -> Job:
        """Store a job. Once this returns, each of its rows will get exactly one result.

        With `offered` models, a definition may only add a task on one of them, and change none.
        """
        how = parse(Delivery, {"idempotency_key": idempotency_key, "lane": lane}, "The job")
        given = given_from(task)
        table = self.definitions.table(given, rows)
        if isinstance(given, Task) and given.registry_file is not None:
            self._version(given, offered)
        stored, batons = submit.submit(
            self._database,
            given,
            table,
            default_model=self.session.settings.model,
            key=how.idempotency_key,
            lane=how.lane,
            offered=offered,
            reach=self._reach,
        )
        self.session.wake(batons)
        if stored.remaining:
            self.session.need_workers(queues.of_lane(stored.lane))
        return Job(self.session, stored, self._reach)

    def job(self, number_or_key: int | str) -> Job:
        return Job(self.session, following.find(self._database, number_or_key, self._reach), self._reach)

    def status(self) -> Overview:
        return overview.overview(self._database, self._reach)

    def metrics(self) -> Metrics:
        return metrics.measure(self._database, self._reach)

    def workers(self) -> list[WorkerStatus]:
        return overview.live_workers(self._database)

    def task(
        self, task: TaskLike, *, publish: bool = True, offered: Sequence[str] | None = None
    ) -> TaskVersion:
        """A stored task by its name. A definition or a version is published, and the result says what changed.

        With `publish=False` the name keeps its meaning. Pass the result to `submit` or `learn` to use that version.
        """
        version = self._version(task, offered)
        if publish and not isinstance(task, str):
            return tasks.apply(self._database, version, by_admin=offered is None)
        return tasks.describe(self._database, version)

    def preview(self, task: TaskLike) -> TaskVersion:
        """What `task` would say of a definition. Nothing is stored."""
        given = given_from(task)
        if not isinstance(given, Task):
            return tasks.describe(self._database, self._stored(given))
        return tasks.preview(self._database, given, self.session.settings.model)

    def tasks(self) -> list[TaskVersion]:
        return tasks.listing(self._database, self._reach)

    def versions(self, task: TaskLike) -> list[TaskVersion]:
        return tasks.listing(self._database, self._reach, self._stored(task).task.name)

    def delete_task(self, name: str) -> None:
        """Erase a task with its jobs, labels and calibrations. It is refused while any of its rows waits."""
        from razbor.pipeline.tasks import purge

        purge.delete_task(self._database, name)

    def learn(
        self,
        task: TaskLike,
        rows: RowsLike,
        *,
        train_only: bool = False,
        skip_unknown: bool = False,
        relabelled: bool = False,
        wait: bool = True,
    ) -> Imported:
        """Import labelled rows, and have a worker fit a calibration.

        Pass `train_only` for rows that were picked by hand: they train, and set no threshold. Pass
        `relabelled` if all rows were checked again, against today's options. Otherwise a changed answer is a mend.
        """
        version = self._version(task)
        table = self.definitions.table(version.task, rows, labelled=True)
        use = Use(train_only, skip_unknown, relabelled)
        imported = importing.import_labels(self._database, version, table, use)
        if not self.is_stored(version.task.name):
            # Its labels must be found under its name, even if the fit fails.
            self.definitions.publish(task, version)
        if wait:
            catch_up(self.session, version)
        self.definitions.publish(task, version)
        return imported

    def is_stored(self, name: str) -> bool:
        with self._database.transaction() as connection:
            return stored_tasks.published(connection, name) is not None

    def refit(self, task: TaskLike, *, while_fitting: AbstractContextManager[None] | None = None) -> None:
        """Fit a new calibration from the task's labels now, and wait for it.

        Unless the task names its embedder, the fit takes that of today's setting.
        """
        version = self._stored(task)
        with self._database.transaction() as connection:
            if version.task.embedder is None:
                stored_tasks.pin_embedder(connection, version.id, None)
            fits.want(connection, version.id)
        catch_up(self.session, version, None, while_fitting)

    def catch_up(
        self,
        task: TaskLike,
        timeout: float | None = None,
        *,
        while_fitting: AbstractContextManager[None] | None = None,
    ) -> None:
        """Wait for any fit that the task's labels call for. Raises RazborError if that fit fails."""
        catch_up(self.session, self._stored(task), timeout, while_fitting)

    def report(self, task: TaskLike) -> Report:
        return overview.report(self._database, self._stored(task).id)

    def doubts(self, task: TaskLike, output: PathLike[str] | str | None = None) -> Doubts:
        """The labels that deserve a second look. `output` gets them as a file that `learn` takes back."""
        from razbor.files.doubts_file import write_doubts
        from razbor.pipeline.learning.doubts import doubts

        found = doubts(self._database, self._stored(task), self._reach, self.session.settings.embedder)
        if output is not None:
            write_doubts(Path(output), found)
        return found

    def calibrations(self, task: TaskLike) -> list[Calibration]:
        version = self._stored(task)
        with self._database.transaction() as connection:
            found = [
                own
                for learner in version.learners
                for own in stored_calibrations.listing(connection, learner)
            ]
        return sorted(found, key=lambda own: own.number)

    def roll_back(self, task: TaskLike, calibration: int) -> None:
        calibrations.roll_back(self._database, self._stored(task), calibration)

    def import_calibration(self, task: TaskLike, content: Mapping[str, Any]) -> None:
        """Take the temperature and biases of a Ru-Jev calibration.json."""
        given = parse(RuJevCalibration, content, "The calibration")
        version = self._version(task)
        calibrations.import_file(self._database, version, given)
        self.definitions.publish(task, version)

    def export_calibration(self, task: TaskLike) -> dict[str, Any]:
        return calibrations.export_file(self._database, self._stored(task)).model_dump()

    def feed(
        self,
        after: int = 0,
        *,
        limit: int = 1_000,
        task: str | None = None,
        wait: float = 0,
        answer: str | None = None,
    ) -> FeedPage:
        """Outcomes after a cursor, oldest first, waiting up to `wait` seconds for the first.

        With an `answer`, `KEY` or `QUESTION=KEY`, only those of the rows that get it, have it or lose it.
        """
        query = parse(
            FeedQuery,
            {"after": after, "limit": limit, "task": task, "wait": wait, "answer": answer},
            "The query",
        )
        return feed.read(self._database, self.session.notices, query, self._reach)

    def purge(
        self,
        *,
        older_than: timedelta | None = None,
        job: int | None = None,
        row_id: str | None = None,
        task: str | None = None,
        dry_run: bool = False,
    ) -> Purged:
        """Erase what meets every condition given, with every copy of its texts. Waits for the refits."""
        from razbor.pipeline.tasks import purge

        wanted = parse(
            Purge, {"older_than": older_than, "job": job, "row_id": row_id, "task": task}, "The purge"
        )
        if dry_run:
            return purge.rehearse(self._database, wanted, self.session.settings)
        erased = purge.erase(self._database, wanted)
        for version in erased.refitting:
            catch_up(self.session, version)
        return purge.finish(self._database, erased)
