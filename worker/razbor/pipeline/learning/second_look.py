"""The old labels that most likely belong to an option that was added since."""

from razbor.contracts.model import ModelRef
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.changes import Suspect, fit_change_watch
from razbor.kinds.options.embedding import label_texts
from razbor.labels.fairness import Label
from razbor.pipeline.learning.lessons import lesson_of
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database


def second_look(
    database: Database, version: Version, learner: Learner, labels: list[Label], embedder: ModelRef | None
) -> list[Suspect]:
    with database.transaction() as connection:
        lesson = lesson_of(connection, version, learner, labels)
    if not any(change.added for change in lesson.changes):
        return []
    return fit_change_watch(choice_of(learner.question), lesson, label_texts(labels, embedder), embedder)[1]
