"""What is probably a mistake in a version that is valid."""

from collections import Counter

from sqlalchemy import Connection

from razbor.contracts.model import NO_MODEL
from razbor.kinds.catalog import answer_type
from razbor.pipeline.learning.task_labels import keys_of, terms_of
from razbor.pipeline.tasks.changes import shown_keys
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import labels


def warnings_of(connection: Connection, version: Version) -> list[str]:
    return [
        warning if own.name is None else f"{own.name}: {warning}"
        for own in version.learners
        for warning in (
            *([] if version.model == NO_MODEL else answer_type(own.question).warnings()),
            *_lost_labels(connection, version, own),
            *_unknown_former_keys(connection, version, own),
        )
    ]


def _lost_labels(connection: Connection, version: Version, learner: Learner) -> list[str]:
    """In a plain list an option's words are its key, so rewording it would quietly cut it off from its labels."""
    if (keys := keys_of(learner)) is None:
        return []
    renamed, lost = terms_of(connection, version, learner).renamed, Counter[str]()
    used = {*keys} | {former for former, key in renamed.items() if key in keys}
    for answer, count in labels.left_out(connection, version.task_id, learner.question_id, [*used]).items():
        lost[renamed.get(answer, answer)] += count
    if not lost:
        return []
    listed = ", ".join(f"{answer!r} ({count:,})" for answer, count in lost.items())
    return [
        f"Some labels are not used, since their answer is no option any more: {listed}. If an option was "
        "renamed or merged, name its old key under the new one: `new key: {was: [old key]}`."
    ]


def _unknown_former_keys(connection: Connection, version: Version, learner: Learner) -> list[str]:
    """A misspelt one would lose the labels that it was meant to keep. On a new task they are a file's spellings."""
    if (tree := learner.question.tree) is None or not tree.renamed:
        return []
    earlier = (own for own in tasks.versions(connection, version.task.name) if own.id < version.id)
    trees = [own.question.tree for other in earlier if (own := other.learner_of(learner.question_id))]
    known = {key for own in filter(None, trees) for key in (*own.words, *own.renamed)}
    if not known or not (unknown := [key for key in tree.renamed if key not in known]):
        return []
    return [f"`was` names keys that this question has never had: {shown_keys(unknown)}."]
