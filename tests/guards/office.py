"""People who answer reviews, and what came of a job."""

import numpy as np

from samples import OPTIONS

WITH_LIFTS = OPTIONS | {"lifts": "лифты"}
NO_AUDITS = {"max_error": 0.05, "audit": 0}


def truth(review):
    return review.columns["label"]


def answer(client, task, count, reviewer=truth):
    """Then waits for any fit that the answers call for. A reviewer skips by answering None."""
    claimed = []
    while len(claimed) < count and (
        some := client.reviews.claim("clerk", task.name, min(count - len(claimed), 100))
    ):
        claimed += some
    for review in claimed:
        if (given := reviewer(review)) is None:
            client.reviews.skip(review.id, review.token)
        else:
            client.reviews.answer(review.id, review.token, given)
    client.catch_up(task.name)
    return claimed


def accepted(results):
    """The accepted share, and the error among those rows."""
    wrong = [result.answer != result.row["label"] for result in results if result.status == "accepted"]
    return len(wrong) / len(results), np.mean(wrong) if wrong else 0


def counts(client, task):
    status = client.report(task.name).task
    return status.labels, status.fair_labels
