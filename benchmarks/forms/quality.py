"""Each question's accuracy and accepted share: in a form, in a task of its own, and by the peer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.forms import peer
from benchmarks.forms.sets import FORMS, RYAZAN, Form, Row
from benchmarks.guards.office import Office, open_office
from benchmarks.learning.judging import print_header, print_row

from razbor import Job
from razbor.kinds.catalog import answer_type
from razbor.pipeline.jobs.results import version_of
from razbor.store.ledger import decisions, jobs


@dataclass(frozen=True)
class Finding:
    """By test row. `cleared` is by the threshold alone, and `accepted` after the guards."""

    question: str
    method: str
    wrong: Sequence[bool]
    cleared: Sequence[bool]
    accepted: Sequence[bool]

    def shares(self) -> list[float]:
        wrong, accepted = np.array(self.wrong), np.array(self.accepted)
        return [1 - wrong.mean(), np.mean(self.cleared), accepted.mean(), (wrong & accepted).mean()]


def _show(form: Form, findings: list[Finding]) -> None:
    grouped = defaultdict(list)
    for own in findings:
        grouped[own.question, own.method].append(own.shares())
    for (question, method), draws in sorted(grouped.items()):
        accuracy, cleared, accepted, errors = np.mean(draws, axis=0)
        name = f"{question}, reading {', '.join(form.reads)}" if form.reads else question
        print_row(
            [form.folder, name, method, accuracy, cleared, accepted, errors / accepted if accepted else ""]
        )


def _header() -> None:
    print_header("Set", "Question", "Method", "Accuracy", "Cleared", "Accepted", "Their error")


def of_peer(data: Path, draws: int) -> None:
    _header()
    for form in FORMS:
        findings = []
        for seed in range(draws):
            for question in form.questions:
                labels, test = ([row for row in rows if row[question]] for rows in form.draw(data, seed))
                wrong, accepted = peer.decide(labels, test, question, form.reads)
                findings.append(Finding(question, "TF-IDF, LinearSVC", wrong, accepted, accepted))
        _show(form, findings)


def of_razbor(data: Path, draws: int, cache: Path) -> None:
    _header()
    with open_office(cache) as office:
        for form in FORMS:
            findings = []
            for seed in range(draws):
                rows = form.draw(data, seed)
                job = _decided(office, form.task(data, "form"), *rows)
                findings += _findings(office, job, "form")
                if form is RYAZAN:
                    findings.append(_given_the_truth(office, job, "executor", "theme"))
                for question in form.questions if len(form.questions) > 1 else ():
                    alone = _decided(office, form.task(data, question, [question]), *rows)
                    findings += _findings(office, alone, "alone")
                office.forget()
            _show(form, findings)


def _decided(office: Office, task: dict[str, Any], labels: list[Row], test: list[Row]) -> Job:
    office.client.learn(task, labels, wait=False)
    office.work()
    return office.submit(task["name"], test)


def _findings(office: Office, job: Job, method: str) -> Iterator[Finding]:
    results = job.results()
    for question, status in office.client.report(job.status().task).task.questions.items():
        said = [(own.questions[question], own.row[question]) for own in results if own.row[question]]
        yield Finding(
            question,
            method,
            [own.choice != truth for own, truth in said],
            [own.confidence >= (status.threshold or np.inf) for own, _ in said],
            [own.status == "accepted" for own, _ in said],
        )


def _given_the_truth(office: Office, job: Job, question: str, known: str) -> Finding:
    """The first option on a card, once its reviewer has answered the `known` question."""
    database, wrong = office.client.session.database, []
    with database.transaction() as connection:
        version = version_of(database, jobs.by_id(connection, job.id))
        slots = {learner.name: learner.slot for learner in version.learners}
        answer = answer_type(version.learners[slots[question]].question)
        for result in (own for own in job.results() if own.row[question]):
            decision = decisions.of_row(connection, job.id, result.position)[slots[question]]
            ranked = answer.reranked(connection, version, decision, {slots[known]: result.row[known]})
            wrong.append(ranked.choice != result.row[question])
    return Finding(question, f"form, given the true {known}", wrong, [False], [False])
