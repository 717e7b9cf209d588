"""Reading a label that was written for an earlier version's options, so that old files keep importing."""

from collections.abc import Callable
from functools import cache

from sqlalchemy import Connection

from razbor.kinds.catalog import answer_type
from razbor.pipeline.learning.task_labels import succession_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import labels

FormerAnswer = Callable[[str], str | None]


def former_answer(connection: Connection, version: Version, learner: Learner) -> FormerAnswer:
    """Gives today's key, or that of a removed option whose labels are stored and not used."""
    if (tree := learner.question.tree) is None:
        return lambda _: None
    versions = tasks.versions(connection, version.task.name)
    renamed = succession_of(learner, versions).renamed
    others = (own.learner_of(learner.question_id) for own in reversed(versions))
    earlier = [answer_type(own.question) for own in others if own and own.question.tree]

    stored = labels.answers(connection, learner.question_id) if len(earlier) > 1 else set()
    known = {*tree.words, *(renamed.get(key, key) for key in stored)}

    @cache
    def key_of(written: str) -> str | None:
        keys = filter(None, (answer.parse(written, None) for answer in earlier))
        return next((now for key in keys if (now := renamed.get(key, key)) in known), None)

    return key_of
