"""The labels of a task that deserve a second look. Nothing is stored."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args
from uuid import UUID

from razbor.contracts.doubts import ConfusedPair, Doubt, Doubts, Why
from razbor.contracts.errors import ForbiddenError, InputError, NotFoundError
from razbor.contracts.keys import Reach
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.disputes import disputes_of
from razbor.kinds.options.embedding import embedder_of
from razbor.labels.fairness import Label
from razbor.labels.imports import is_confirmed, standing
from razbor.pipeline.learning.doubt_lines import Ref, title_of
from razbor.pipeline.learning.second_look import second_look
from razbor.pipeline.learning.task_labels import labels_by_slot
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import labels

Suspects = dict[Why, Sequence[tuple[Label, str, float | None]]]
"""By cause: labels, each with a suggested answer and its probability. A label is listed under its first cause."""


def doubts(database: Database, version: Version, reach: Reach, embedder_setting: str) -> Doubts:
    if reach.sender is not None or reach.routes:
        raise ForbiddenError("Labelled texts are other people's, and this key reads only its own rows.")
    name = version.task.name
    if not all(learner.question.shared_options for learner in version.learners):
        raise InputError(
            f"Doubts are found among the labels of a list of options, and task {name!r} has none."
        )
    with database.transaction() as connection:
        by_slot, ids = labels_by_slot(connection, version), labels.row_ids(connection, version.task_id)
    if not any(by_slot):
        raise NotFoundError(f"Task {name!r} has no labels yet. Import some with `razbor learn`.")
    embedder = embedder_of(database, version, embedder_setting)
    ranked: list[tuple[tuple[int, float], Doubt]] = []
    pairs, options = [], {}
    for learner, found in zip(version.learners, by_slot, strict=True):
        answer = choice_of(learner.question)
        titles = {key: title_of(answer, key) for key in answer.choices(None)}
        options[learner.name or ""] = list(titles.values())
        if not found:
            continue
        disputes = disputes_of(answer, found, version.task.clue_columns, embedder)
        newcomers = second_look(database, version, learner, found, embedder)
        suspects: Suspects = {
            "may belong to a new option": [(own.label, own.key, None) for own in newcomers],
            "likely wrong": [(label, *guess) for label, guess in disputes.wrong if not is_confirmed(label)],
            "conflicting": [(label, *guess) for label, guess in disputes.conflicting],
        }
        ranked += _lines(learner, suspects, titles, ids)
        pairs += [
            ConfusedPair(
                question=learner.name, first=titles[first], second=titles[second], labels=both, mixed=mixed
            )
            for first, second, both, mixed in disputes.pairs
        ]
    lines = [line for _, line in sorted(ranked, key=lambda own: own[0])]
    return Doubts(task=name, labels=sum(map(len, by_slot)), lines=lines, pairs=pairs, options=options)


def _lines(
    learner: Learner,
    suspects: Suspects,
    titles: Mapping[str, str],
    row_ids: Mapping[tuple[int | None, int | None], str],
) -> Iterator[tuple[tuple[int, float], Doubt]]:
    """With each one's rank, by which a form's questions take turns."""
    listed: set[UUID] = set()
    for why, group in suspects.items():
        for place, (label, suggested, confidence) in enumerate(group):
            if label.key in listed:
                continue
            listed.add(label.key)
            votes = Counter(titles[fact.answer] for fact in standing(label)).most_common()
            ids = (own.external_id or row_ids.get((own.job_id, own.position)) for own in label.requests)
            line = Doubt(
                id=label.fact.external_id or next(filter(None, ids), None),
                text=label.text if label.question is None else f"{label.text}\n{label.question}",
                reads="; ".join(f"{column}: {cell}" for column, cell in (label.clues or {}).items()) or None,
                question=learner.name,
                label=titles[label.answer],
                suggested=titles[suggested],
                confidence=confidence and round(confidence, 3),
                why=why,
                answers="; ".join(f"{own} ({times})" for own, times in votes) if len(votes) > 1 else None,
                razbor_ref=str(Ref.of(learner.question_id, label.key, titles[label.answer])),
            )
            yield (get_args(Why).index(why), place / len(group)), line
