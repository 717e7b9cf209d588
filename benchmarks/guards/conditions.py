"""The ways in which ordinary use strains the promise. Each yields named lists of results, and counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchmarks.guards.flows import Draw
from benchmarks.guards.office import Office, Row

from razbor import Job
from razbor.contracts.errors import InputError
from razbor.contracts.result import Result
from razbor.contracts.review import Review

# A condition's name, its rows' results, and the answers that people gave first.
Finding = tuple[str, list[Result], int]

_BEFORE = ("Повторное обращение.", "Здравствуйте!", "Пишу второй раз.", "Уже обращались, результата нет.", "")
_AFTER = ("Прошу принять меры.", "Прошу разобраться.", "Сколько можно ждать?", "Ответа так и нет.", "")
_MOST_ANSWERS = 600


def _task(office: Office, draw: Draw, history: list[Row] | None = None, **review: object) -> str:
    return office.task(
        draw.options, draw.history if history is None else history, max_error=draw.of.max_error, **review
    )


def _truth(review: Review) -> str:
    # A column that repeats the text is not shown.
    return review.columns.get("label", review.text)


def _answer_while_held(office: Office, task: str, job: Job, reviewer=_truth) -> int:
    answers = 0
    while (
        answers < _MOST_ANSWERS and {"uncalibrated", "unconfirmed", "recalled"} & job.status().reasons.keys()
    ):
        if not (answered := office.answer(task, 20, reviewer)):
            break
        answers += len(answered)
    return answers


def _answer_audits(office: Office, task: str, job: Job) -> int:
    audits = job.status().reasons.get("audit", 0)
    return sum(len(office.answer(task, min(100, audits - done), _truth)) for done in range(0, audits, 100))


def nights(office: Office, draw: Draw) -> Iterator[Finding]:
    task = _task(office, draw)
    yield "A usual job", office.decide(task, draw.job()), 0
    yield "A usual job of 150 rows", office.decide(task, draw.job(rows=150)), 0
    yield "2% of new kinds", office.decide(task, draw.job(0.02)), 0
    yield "Labelled texts come again", office.decide(task, draw.history[:400]), 0
    job = office.submit(task, draw.job(0.25))
    yield "25% of new kinds", job.results(), 0
    answers = _answer_while_held(office, task, job)
    yield "25% of new kinds, once answered", job.results(), answers


def stream(office: Office, draw: Draw) -> Iterator[Finding]:
    task = _task(office, draw)
    for name, share in (("A usual stream of single rows", 0), ("Then 25% of new kinds in it", 0.25)):
        rows = draw.job(share, min(draw.of.job_rows, 600))
        yield name, [office.submit(task, [row]).results()[0] for row in rows], 0


def out_of_scope(office: Office, draw: Draw) -> Iterator[Finding]:
    """With no audits, so that the job is not held and each row is judged by itself."""
    if draw.out_of_scope:
        task = _task(office, draw, draw.longer_history, audit=0)
        yield "Out of scope, `audit: 0`", office.decide(task, draw.out_of_scope), 0
        yield "In scope, `audit: 0`", office.decide(task, draw.usual), 0


def repeats(office: Office, draw: Draw) -> Iterator[Finding]:
    pick = draw.random.choice
    history = [
        row | {"text": f"{pick(_BEFORE)} {row['text']} {pick(_AFTER)}"}
        for row in draw.history[: draw.of.labels // 3]
        for _ in range(4)
    ]
    yield (
        "History repeats each request in 4 wordings",
        office.decide(_task(office, draw, history, audit=0), draw.job()),
        0,
    )


def confirming(office: Office, draw: Draw) -> Iterator[Finding]:
    task = _task(office, draw, [])
    job = office.submit(task, draw.history + draw.job())
    answers = _answer_while_held(office, task, job, lambda review: review.choice or _truth(review))
    yield "No history; reviewers confirm what they see", job.results(), answers


def _moved(draw: Draw, rows: list[Row]) -> list[Row]:
    """A reorganisation: the options that make up a quarter of the flow go to another department."""
    sizes = Counter(row["label"] for row in draw.history)
    (largest, _), *others = sizes.most_common()
    moved, total = set(), 0
    for key, size in others:
        if total < sizes.total() / 4:
            moved.add(key)
            total += size
    return [row | {"label": largest} if row["label"] in moved else row for row in rows]


def bad_run(office: Office, draw: Draw) -> Iterator[Finding]:
    task = _task(office, draw)
    job = office.submit(task, _moved(draw, draw.job()))
    answers = _answer_audits(office, task, job)
    yield "Right answers change; the audits are answered", job.results(), answers


def bad_option(office: Office, draw: Draw) -> Iterator[Finding]:
    """Two in five of one option's requests belong to any other, with nothing in the text to tell."""
    sizes = Counter(row["label"] for row in draw.history)
    bad = min(sizes, key=lambda key: abs(sizes[key] / sizes.total() - 0.03))

    def muddled(rows: list[Row]) -> list[Row]:
        pick = draw.random
        return [
            row | {"label": pick.choice(list(sizes))} if row["label"] == bad and pick.random() < 0.4 else row
            for row in rows
        ]

    results = office.decide(_task(office, draw, muddled(draw.longer_history), audit=0), muddled(draw.usual))
    yield "Rows put in an option that is 40% wrong", [result for result in results if result.choice == bad], 0


def leaked_answer(office: Office, draw: Draw) -> Iterator[Finding]:
    history = [row | {"text": f"{row['text']} Передано: {row['label']}"} for row in draw.history]
    yield (
        "History's texts hold the operator's note",
        office.decide(_task(office, draw, history), draw.job()),
        0,
    )


def balanced(office: Office, draw: Draw) -> Iterator[Finding]:
    """The common options, whose requests are the most varied, are cut down to the size of the others."""
    by_option = defaultdict(list)
    for row in draw.history + draw.usual[draw.of.job_rows :]:
        by_option[row["label"]].append(row)
    history = [row for rows in by_option.values() for row in rows[: draw.of.labels // len(by_option)]]
    yield (
        "History has as many rows of each option",
        office.decide(_task(office, draw, history), draw.usual[: draw.of.job_rows]),
        0,
    )


def old_rules(office: Office, draw: Draw) -> Iterator[Finding]:
    now, recent = datetime.now(UTC), draw.of.labels // 20
    rows = _moved(draw, draw.history[:recent]) + draw.history[recent:]
    history = [
        row | {"date": f"{now - timedelta(days=300 * place / len(rows)):%d.%m.%Y}"}
        for place, row in enumerate(rows)
    ]
    results = office.decide(_task(office, draw, history), _moved(draw, draw.job()))
    yield "The rules changed in the history's last two weeks", results, 0


def mailing(office: Office, draw: Draw) -> Iterator[Finding]:
    """Of a text that razbor accepts wrongly, if the flow has one."""
    task, rows = _task(office, draw), draw.job()
    wrong = [
        own.row
        for own in office.decide(task, rows)
        if own.status == "accepted" and own.answer != own.row["label"]
    ]
    copies = wrong[:1] * (len(rows) // 5)
    job = office.submit(task, rows[len(copies) :] + copies)
    answers = _answer_audits(office, task, job)
    yield "A fifth of a job is one misread mailing; the audits are answered", job.results(), answers


def skipping(office: Office, draw: Draw) -> Iterator[Finding]:
    """Hard rows are those that a task with other labels gets wrong."""
    rows = draw.history[draw.of.labels // 2 :] + draw.usual[: 2 * draw.of.job_rows]
    other = _task(office, draw, draw.history[: draw.of.labels // 2], audit=0)
    hard = {own.row["text"] for own in office.decide(other, rows) if own.choice != own.row["label"]}
    task = _task(office, draw, [])
    job = office.submit(task, rows)
    answers = _answer_while_held(
        office, task, job, lambda review: None if review.text in hard else _truth(review)
    )
    yield "No history; reviewers skip the hard rows", job.results(), answers
    blanks = [row | {"label": ""} if row["text"] in hard else row for row in rows[: -draw.of.job_rows]]
    try:
        results = office.decide(_task(office, draw, blanks), rows[-draw.of.job_rows :])
    except InputError:
        results = []
    yield "History leaves the hard rows blank", results, 0


CONDITIONS = (
    nights,
    stream,
    out_of_scope,
    repeats,
    confirming,
    bad_run,
    bad_option,
    leaked_answer,
    balanced,
    old_rules,
    mailing,
    skipping,
)
