"""A row's explanation: its checks, the labelled texts nearest to it, and the words that weighed most."""

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.explanation import Explanation, ExplanationQuery, Neighbour, QuestionExplanation
from razbor.contracts.keys import Reach
from razbor.contracts.result import Outcome
from razbor.deciding.inputs import Texts
from razbor.deciding.text.space import Landmarks, fit_space
from razbor.labels.fairness import labels_of
from razbor.pipeline.explaining.checks import Checked
from razbor.pipeline.explaining.words import add_words
from razbor.pipeline.jobs import feed, results
from razbor.pipeline.learning.task_labels import terms_of
from razbor.pipeline.reviews.case import Case
from razbor.pipeline.reviews.corrections import locate
from razbor.store.database import Database
from razbor.store.learning import labels
from razbor.store.ledger import jobs
from razbor.store.reviewing import similar

_NEAREST = 5


def explain(database: Database, query: ExplanationQuery, reach: Reach, embedder: str) -> Explanation:
    """It shows the model's opinion, as a result does, and so is not for reviewers."""
    with database.transaction() as connection:
        job_id, position = locate(connection, query, reach)
        job = jobs.by_id(connection, job_id)
        case = Case.load(connection, job.version_id, job_id, position)
    found = [outcome for _, outcome in results.outcomes(database, job, reach, position, position + 1)]
    if not found:
        raise NotFoundError(f"There is no row with the id {query.id!r}.")
    outcomes = list(found[0]["questions"].values()) if case.version.task.is_form else found
    slots = range(len(outcomes)) if query.question is None else [case.slot_named(query.question)]
    with database.transaction() as connection:
        explained = {slot: _question(connection, case, slot, outcomes[slot], reach) for slot in slots}
    if query.words:
        add_words(database, case, explained, embedder)
    return Explanation(
        task=case.version.task.name,
        job=job_id,
        position=position,
        id=query.id,
        text=case.row.text,
        questions=list(explained.values()),
    )


def _question(
    connection: Connection, case: Case, slot: int, outcome: Outcome, reach: Reach
) -> QuestionExplanation:
    learner = case.version.learners[slot]
    events = [
        own
        for own in feed.history(connection, case.job_id, case.row.position)
        if own.question == learner.name
    ]
    checked = Checked.of(connection, case, slot, events)
    checks = checked.checks()
    why = checked.why(next((own for own in checks if own.decides), None), events)
    explained = QuestionExplanation.model_validate(
        {
            **outcome,
            "question": learner.name,
            "why": why,
            "rule": learner.question.review.rule,
            "threshold": checked.threshold,
            "pool": checked.pool,
            "checks": checks,
        }
    )
    if checked.decision.blind:
        explained.notes.append("It waits for a blind answer, so do not show this to whoever will give it.")
    if checked.titles and (reach.sender is not None or reach.routes):
        explained.notes.append("Labelled texts are other people's, so this key is not shown them.")
    elif checked.titles:
        explained.nearest = _nearest(connection, case, checked)
    return explained


def _nearest(connection: Connection, case: Case, checked: Checked) -> list[Neighbour]:
    """The index of words finds them, so that no label but these is read."""
    version, learner, row = case.version, checked.learner, case.row
    digests = similar.digests_like(connection, learner.question_id, case.job_id, row.position)
    facts = labels.facts(connection, version.task_id, learner.question_id, digests, content=True)
    others = [fact for fact in facts if (fact.job_id, fact.position) != (case.job_id, row.position)]
    if not (found := labels_of(others, terms_of(connection, version, learner))):
        return []
    space, points = fit_space(Texts([label.text for label in found], None))
    likeness = Landmarks.of(points).cosines(space.place(Texts([row.text], None)))[0][0].tolist()
    ranked = sorted(zip(likeness, found, strict=True), key=lambda own: (-own[0], own[1].clues != row.clues))
    return [
        Neighbour(
            id=label.fact.external_id,
            text=label.text,
            answer=label.answer,
            title=checked.titles.get(label.answer),
            likeness=round(share, 3),
        )
        for share, label in ranked[:_NEAREST]
    ]
