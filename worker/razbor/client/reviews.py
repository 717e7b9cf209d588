"""The review queue."""

from datetime import timedelta

from razbor.client.session import Session
from razbor.contracts.keys import Reach
from razbor.contracts.labels import Answering
from razbor.contracts.result import Answer
from razbor.contracts.review import Claim, QueueDepth, Review, SimilarLabel
from razbor.contracts.validation import parse
from razbor.pipeline.reviews import answering


class Reviews:
    """A review is held by one person at a time, under a lease. Its id and token prove the claim."""

    def __init__(self, session: Session, reach: Reach) -> None:
        self._database, self._reach = session.database, reach
        self._lease = timedelta(seconds=session.settings.review_seconds)

    def claim(
        self, reviewer: str, task: str | None = None, count: int = 1, *, lease: timedelta | None = None
    ) -> list[Review]:
        """The next reviews in turn; none if nothing is free. `lease` holds until the first renewal."""
        wanted = parse(Claim, {"reviewer": reviewer, "task": task, "count": count}, "The claim")
        return answering.claim(
            self._database, wanted.reviewer, wanted.task, wanted.count, lease or self._lease, self._reach
        )

    def answer(self, review_id: int, token: str, answer: Answer) -> Answer:
        """Answer with an option's key or words, a registry id or `none`, or with the fields to correct.

        In a form, give a mapping by question: of the open ones, and of any answer that is to be changed.
        Returns the answer as recorded.
        """
        given = parse(Answering, {"answer": answer}, "The answer")
        return answering.answer(self._database, review_id, token, self._reach, given.answer)

    def renew(self, review_id: int, token: str) -> Review:
        return answering.renew(self._database, review_id, token, self._reach, self._lease)

    def rerank(self, review_id: int, token: str, answer: Answer) -> Review:
        """The review as it would be, had these of its questions these answers. It stores none of them."""
        given = parse(Answering, {"answer": answer}, "The answer")
        return answering.renew(self._database, review_id, token, self._reach, self._lease, given.answer)

    def similar(self, review_id: int, token: str, question: str | None = None) -> list[SimilarLabel]:
        """The few labelled requests that are most like this one; in a form, by default for the first open question."""
        return answering.similar_labels(self._database, review_id, token, self._reach, question)

    def release(self, review_id: int, token: str) -> None:
        answering.release(self._database, review_id, token, self._reach, skip=False)

    def skip(self, review_id: int, token: str) -> None:
        """Leave the review to others. It comes back to this reviewer only when nothing else waits."""
        answering.release(self._database, review_id, token, self._reach, skip=True)

    def undo(self, review_id: int, token: str) -> Review:
        return answering.undo(self._database, review_id, token, self._reach, self._lease)

    def depth(self, task: str | None = None) -> QueueDepth:
        return answering.depth(self._database, task, self._reach)
