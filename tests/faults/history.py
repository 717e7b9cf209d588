"""Random things that workers and people do to a real ledger, in this process."""

import random
from contextlib import suppress
from datetime import timedelta

from faults.traffic import citizens
from razbor.contracts.errors import ConflictError
from razbor.pipeline.working.batch import BatchWorker
from razbor.store.database import run
from razbor.store.ledger import jobs, pending
from razbor.store.ledger.places import Place
from razbor.store.reviewing import reviews
from samples import OPTIONS

# Leases lapse only when a test says so.
LEASE = timedelta(hours=1)


class Died(BaseException):
    """The process is gone: no handler of its own runs."""


def take_turn(database, job, token: str) -> None:
    BatchWorker(database, LEASE, lambda _: None).take_turn(job.id, 0, token)


def drain(cluster, job) -> None:
    worker = BatchWorker(cluster.client.session.database, LEASE, lambda _: None)
    for turn in range(job.total + 1):
        if not cluster.sql("SELECT FROM pending WHERE job_id = :job", job=job.id):
            return
        worker.take_turn(job.id, 0, f"last-{job.id}-{turn}")


def lapse(cluster) -> None:
    for table in ("pending", "reviews"):
        cluster.sql(f"""UPDATE {table} SET lease_until = now() WHERE ctid = ANY(ARRAY(
                            SELECT ctid FROM {table} WHERE lease_until > now() FOR UPDATE SKIP LOCKED))""")


def queue_again(cluster, job, slot: int) -> None:
    """What a new threshold and a recall do: one question's waiting and accepted decisions go to a worker."""
    with cluster.client.session.database.transaction() as connection:
        jobs.by_id(connection, job.id, lock=True)
        reviews.lock_rows(connection, job.id, list(range(job.total)))
        # Only a rule of `max_error` fills pools, and that would take a fit.
        found = run(
            connection,
            """UPDATE decisions SET pool = CASE state WHEN 'review' THEN 'lane bulk' END
               WHERE job_id = :job AND slot = :slot AND state IN ('accepted', 'review')
                 AND reason IS DISTINCT FROM 'returned' RETURNING position, slot""",
            job=job.id,
            slot=slot,
        )
        jobs.count_down(connection, job.id, -pending.add(connection, job.id, [Place(*own) for own in found]))
    # With no stored scores the next turn calls the scorer, which is where others step in.
    cluster.sql("DELETE FROM scores WHERE ctid = ANY(ARRAY(SELECT ctid FROM scores FOR UPDATE SKIP LOCKED))")


class History:
    """`answers` is what people have been told, by job, position and slot. It holds only for one thread."""

    def __init__(self, cluster, task, seed: int, sizes=(1, 5, 30)) -> None:
        self.random = random.Random(seed)
        self.cluster, self.client, self.task = cluster, cluster.client, task
        self.database = cluster.client.session.database
        self.questions, self.sizes = list(task.asked), sizes
        self.jobs, self.rows, self.reviews, self.tokens = [], [], [], []
        self.answers, self.before_claim = {}, {}
        self.meanwhile = []
        self.submit()

    def step(self) -> None:
        steps = (
            [self.turn] * 5 + [self.answer] * 3 + [self.claim, self.undo, self.correct, self.reconsider] * 2
        )
        steps += [self.submit, self.lapse, self.cancel, self.retry]
        with suppress(ConflictError):
            self.random.choice(steps)()
        self.check()

    def check(self) -> None:
        """After every step, also those within a worker's turn."""

    def submit(self) -> None:
        if len(self.jobs) < len(self.sizes):
            rows = citizens(self.random.choice(self.sizes), self.random.getrandbits(32))
            job = self.client.submit(self.task, rows)
            self.jobs.append(job)
            self.rows += [(job.id, position, row["id"]) for position, row in enumerate(rows)]

    def turn(self) -> None:
        """Under a new message or one that Redis delivers again. It may die, noticed or not."""
        job = self.random.choice(self.jobs)
        if not self.tokens or self.random.random() < 0.7:
            self.tokens.append(f"token-{self.random.getrandbits(32)}")
        token, end = self.tokens[-1], self.random.choice(["record"] * 4 + ["crash", "vanish"])

        def meanwhile():
            for _ in range(self.random.randrange(4)):
                self.step()
            if end != "record":
                raise Died

        self.meanwhile = [meanwhile]
        try:
            take_turn(self.database, job, token)
        except Died:
            if end == "crash":
                with self.database.transaction() as connection:
                    pending.give_back(connection, token, crashed=True)
        self.meanwhile = []

    def lapse(self) -> None:
        lapse(self.cluster)

    def cancel(self) -> None:
        self.random.choice(self.jobs).cancel()

    def retry(self) -> None:
        self.random.choice(self.jobs).retry()

    def reconsider(self) -> None:
        queue_again(self.cluster, self.random.choice(self.jobs), self.random.randrange(len(self.questions)))

    def claim(self) -> None:
        self.reviews += self.client.reviews.claim(self.random.choice("ab"), self.task.name, 2)

    def _some_review(self):
        if not self.reviews or self.random.random() < 0.3:
            self.claim()
        return self.random.choice(self.reviews[-3:]) if self.reviews else None

    def answer(self) -> None:
        """Any of the row's questions, open or not."""
        if (review := self._some_review()) is None:
            return
        slots = self.random.sample(range(len(self.questions)), self.random.randint(1, len(self.questions)))
        keys = {slot: self.random.choice(list(OPTIONS)) for slot in slots}
        sql = "SELECT slot, answer FROM decisions WHERE job_id = :job AND position = :position"
        stood = dict(self.cluster.sql(sql, job=review.job, position=review.position))
        given = {self.questions[slot]: key for slot, key in keys.items()}
        self.client.reviews.answer(review.id, review.token, given.get(None, given))
        for slot, key in keys.items():
            # To repeat an accepted answer is not to give one.
            if key != stood[slot]:
                place = review.job, review.position, slot
                self.before_claim.setdefault(review.token, {}).setdefault(place, self.answers.get(place))
                self.answers[place] = key

    def undo(self) -> None:
        if review := self._some_review():
            self.client.reviews.undo(review.id, review.token)
            self.answers |= self.before_claim.pop(review.token, {})

    def correct(self) -> None:
        """Or send it back. Either names one question."""
        job, position, row_id = self.random.choice(self.rows)
        slot, key = self.random.randrange(len(self.questions)), self.random.choice([None, None, *OPTIONS])
        self.client.correct(row_id, key, question=self.questions[slot], job=job)
        self.answers[job, position, slot] = key
