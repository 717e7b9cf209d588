"""Correcting an imported label by its id."""

from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from razbor.contracts.labels import Correction, Mended
from razbor.labels.fairness import Label, Terms, labels_of
from razbor.labels.imports import mend_of, standing
from razbor.pipeline.learning import mending
from razbor.pipeline.learning.task_labels import terms_of
from razbor.pipeline.reviews.case import Case
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.learning import labels
from razbor.store.ledger.decisions import Decision
from razbor.store.ledger.rows import StoredRow


def mend(database: Database, correction: Correction, by: str) -> Mended:
    with database.transaction() as connection:
        task_id = None if correction.task is None else tasks.current(connection, correction.task).task_id
        found = labels.imported_as(connection, correction.id, task_id)
        _check(correction, [name for name, _ in found])
        assert correction.answer is not None
        version = tasks.current(connection, found[0][0])
        facts = labels.facts(connection, version.task_id, None, [found[0][1]], content=True)
        request = [fact for fact in facts if fact.external_id == correction.id][-1]
        known: dict[int, Label] = {}
        for learner in version.learners:
            # Without the keys on offer, so that a label of an option that is gone can be given another.
            renamed = terms_of(connection, version, learner).renamed
            terms = Terms(clue_columns=version.task.clue_columns, renamed=renamed)
            key = labels_of([request], terms)[0].key
            own = labels_of([fact for fact in facts if fact.question_id == learner.question_id], terms)
            # An import with more columns may have taken the request's place.
            if same := [label for label in own if label.key == key or len(own) == 1]:
                known[learner.slot] = same[0]

        former = {slot: label.answer for slot, label in known.items()}
        blank = Decision._make([None] * len(Decision._fields))
        case = Case(
            version,
            0,
            StoredRow(0, correction.id, request.options, "{}"),
            [blank._replace(slot=own.slot, answer=former.get(own.slot)) for own in version.learners],
        )
        every = range(len(version.learners))
        meant = every if correction.question is None else [case.slot_named(correction.question)]
        keys = case.parse(connection, correction.answer, meant)
        new = [
            mend_of(
                (known[slot].fact if slot in known else request)._replace(
                    version_id=version.id,
                    question_id=version.learners[slot].question_id,
                    external_id=correction.id,
                    text=request.text,
                ),
                answer,
                by,
            )
            for slot, answer in keys.items()
            if slot not in known or {fact.answer for fact in standing(known[slot])} != {answer}
        ]
        mending.store(connection, version, new, changed=bool(new))
    before = {slot: former[slot] for slot in keys if slot in former}
    return Mended(
        task=version.task.name,
        id=correction.id,
        answer=case.shown(keys),
        former=case.shown(before) if before else None,
    )


def _check(correction: Correction, task_names: list[str]) -> None:
    """`task_names` has one for each text with the id."""
    named = f"the id {correction.id!r}"
    if not task_names:
        raise NotFoundError(f"There is no row with {named}, and no imported label.")
    if len(names := dict.fromkeys(task_names)) > 1:
        raise ConflictError(f"Several tasks have a label with {named}: {', '.join(names)}. Name the task.")
    if len(task_names) > 1:
        raise ConflictError(
            f"Several labelled texts have {named}. Mend the right one in its file, and import that."
        )
    if correction.answer is None or correction.comment:
        raise InputError(
            f"Only an imported label has {named}. It takes no review and no comment: give the right answer alone."
        )
