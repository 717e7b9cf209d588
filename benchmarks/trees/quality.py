"""Real requests as a tree: what razbor's own fit, thresholds and guards accept, beside flat lists and a peer."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from benchmarks.forms import peer
from benchmarks.forms.sets import RYAZAN, SPB, Form, Row
from benchmarks.guards.office import CachedEmbedder
from benchmarks.learning.judging import print_header, print_row

from razbor import Task
from razbor.contracts.model import DEFAULT_EMBEDDER, NO_MODEL
from razbor.contracts.question import Question
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.kinds.branching import proposal
from razbor.kinds.judge import Fit, Lesson, Verdict
from razbor.kinds.options.fit import fit_options
from razbor.kinds.options.judge import OptionJudge
from razbor.labels.fairness import Label
from razbor.pipeline.learning.acceptance import at_rate
from razbor.pipeline.learning.examples import file_labels
from razbor.scoring import models
from razbor.store.catalog.tasks import Learner, Version

# A set, and its error rate. Its first two questions are the branch and the leaf.
SETS = ((SPB, 0.05), (RYAZAN, 0.1))


@dataclass(frozen=True)
class Judged:
    question: Question
    fit: Fit
    test: list[Label]
    verdicts: list[Verdict]

    def shares(self, max_error: float, depth: int | None = None) -> list[float]:
        """Of the test rows: those that clear the thresholds, are accepted, get a leaf, and get a wrong answer."""
        review = self.question.review.model_copy(update={"depth": depth})
        question = self.question.model_copy(update={"review": review})
        found, tree, counts = at_rate(question, self.fit, max_error), question.tree, np.zeros(4)
        thresholds = {own.level: own.threshold for own in found.levels}
        for label, verdict in zip(self.test, self.verdicts, strict=True):
            answer, confidence = proposal(verdict, question.depth, thresholds, found.unreliable)
            cleared = confidence >= (found.tested.value or np.inf)
            familiar = verdict.familiarity >= (found.least_familiarity or -np.inf)
            accepted = cleared and familiar and answer not in found.unreliable
            wrong = not tree.holds(answer, label.answer)
            counts += cleared, accepted, accepted and answer not in tree.inner, accepted and wrong
        return list(counts / len(self.test))


def run(data: Path, draws: int, cache: Path) -> None:
    embedder = models.load_embedder = CachedEmbedder(cache)
    print_header("Set", "Method", "Cleared", "Accepted", "To a leaf", "Their error")
    for form, max_error in SETS:
        found = defaultdict(list)
        for seed in range(draws):
            for method, shares in _draw(data, form, max_error, seed):
                found[method].append(shares)
        for method, own in found.items():
            cleared, accepted, to_leaf, wrong = np.mean(own, axis=0)
            print_row([form.folder, method, cleared, accepted, to_leaf, wrong / accepted if accepted else ""])
    embedder.save()


def _draw(data: Path, form: Form, max_error: float, seed: int) -> Iterator[tuple[str, list[float]]]:
    branch, leaf = form.questions[:2]
    # A few leaves stand under two branches, and so are two options.
    train, test = (
        [
            {
                "text": row["text"],
                "branch": row[branch],
                "leaf": f"{row[branch]} / {row[leaf]}",
                "words": row[leaf],
            }
            for row in rows
        ]
        for rows in form.rows(data)
    )
    branches = {row["branch"]: row["branch"] for row in train + test}
    tree = {row["leaf"]: {"words": row["words"], "parent": row["branch"]} for row in train + test} | branches
    history = random.Random(seed).sample(train, form.labels)

    whole = _judged(tree, history, test, "leaf")
    yield "Tree, `depth: 1`", whole.shares(max_error, 1)
    yield "Tree, to a leaf", whole.shares(max_error)
    yield (
        "Flat list of the leaves",
        _judged(whole.question.shared_options, history, test, "leaf").shares(max_error),
    )
    yield (
        "Tree, `depth: 1`, labels of branches only",
        _judged(tree, history, test, "branch").shares(max_error, 1),
    )
    cleared, accepted, _, wrong = _judged(branches, history, test, "branch").shares(max_error)
    yield "Flat list of the branches", [cleared, accepted, 0, wrong]
    for column, name in (("branch", "branches"), ("leaf", "leaves")):
        with patch.object(peer, "MAX_ERROR", max_error):
            wrong, accepted = peer.decide(history, test, column, ())
        share = accepted.mean()
        yield (
            f"TF-IDF, LinearSVC: {name}",
            [share, share, share * (column == "leaf"), (wrong & accepted).mean()],
        )


def _judged(options: dict, history: list[Row], test: list[Row], column: str) -> Judged:
    task = Task(name="tree", model="none", options=options)
    ((name, question),) = task.asked.items()
    version = Version(task, NO_MODEL, [Learner(0, name, question)])
    fit = fit_options(None, version, {0: Lesson(_labels(task, history, column))}, DEFAULT_EMBEDDER)[0]
    judge, rows = OptionJudge(version, {0: fit.fitted}, fit.fitted.embedder), _labels(task, test, column)
    return Judged(question, fit, rows, judge.batch(None, rows, dict, cache=False).verdicts(len(rows))[0])


def _labels(task: Task, rows: list[Row], column: str) -> list[Label]:
    records = [Record(line, {"text": row["text"], "label": row[column]}) for line, row in enumerate(rows)]
    table = Table(names=ColumnNames(text="text", label="label"), columns=["text", "label"], records=records)
    return file_labels(task, [table], skip_unknown=False)[0][0]
