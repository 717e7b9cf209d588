"""The part of `Client` that is about one row, named by its producer's id."""

from razbor.client.session import Session
from razbor.contracts.explanation import Explanation, ExplanationQuery
from razbor.contracts.keys import Reach
from razbor.contracts.labels import Correction, Mended, RowName
from razbor.contracts.result import Answer, Event
from razbor.contracts.validation import parse
from razbor.pipeline.reviews import corrections, imported


class RowsById:
    session: Session
    _reach: Reach

    def correct(
        self,
        row_id: str,
        answer: Answer | None = None,
        *,
        by: str = "correction",
        question: str | None = None,
        comment: str | None = None,
        task: str | None = None,
        job: int | None = None,
        position: int | None = None,
        labels: bool = True,
    ) -> Event | Mended:
        """Send a row back by the producer's id: with the right answer or, with none, for review.

        In a form, give a mapping by question, or name the one `question`. With neither, all of them go back.
        If no row has the id, the label that was imported under it is mended, unless `labels` is false.
        """
        given = {"id": row_id, "task": task, "job": job, "position": position}
        correction = parse(
            Correction, given | {"answer": answer, "question": question, "comment": comment}, "The correction"
        )
        may_be_label = labels and self._reach.has_every_row and job is None and position is None
        if may_be_label and not corrections.has_row(self.session.database, correction, self._reach):
            return imported.mend(self.session.database, correction, by)
        return corrections.correct(self.session.database, correction, by, self._reach)

    def history(
        self, row_id: str, *, task: str | None = None, job: int | None = None, position: int | None = None
    ) -> list[Event]:
        """Everything that happened to a row, and who did it."""
        given = {"id": row_id, "task": task, "job": job, "position": position}
        return corrections.history(self.session.database, parse(RowName, given, "The row"), self._reach)

    def explain(
        self,
        row_id: str,
        *,
        task: str | None = None,
        job: int | None = None,
        position: int | None = None,
        question: str | None = None,
        words: bool = True,
    ) -> Explanation:
        """Why a row got its answer. Weighing its `words` loads the task's models into this process."""
        from razbor.pipeline.explaining.explain import explain

        given = {"id": row_id, "task": task, "job": job, "position": position}
        query = parse(ExplanationQuery, given | {"question": question, "words": words}, "The row")
        return explain(self.session.database, query, self._reach, self.session.settings.embedder)
