"""What must be true of the database after any commit."""

from razbor.store.database import Database, run

_IN_SEQUENCE = """(
    SELECT *, lag(revision) OVER own AS last_revision, lag(type) OVER own AS last_type,
           lag(answer) OVER own AS last_answer
    FROM events WINDOW own AS (PARTITION BY job_id, position, slot ORDER BY number)) e"""

# Each query finds the rows that break its promise.
_BREACHES = {
    "a job keeps all of its rows": """
        SELECT FROM jobs j WHERE total <> (SELECT count(*) FROM rows WHERE job_id = j.id)""",
    "a job's count of remaining rows is right": """
        SELECT FROM jobs j WHERE remaining <> (SELECT count(*) FROM pending WHERE job_id = j.id)""",
    "a row has exactly one decision for each question": """
        SELECT FROM (SELECT job_id, position, slot FROM rows JOIN jobs j ON j.id = job_id
                     JOIN learners USING (version_id)) asked
        FULL JOIN decisions d USING (job_id, position, slot) WHERE asked.slot IS NULL OR d.slot IS NULL""",
    "a queued decision waits for a worker": """
        SELECT FROM decisions d LEFT JOIN pending p USING (job_id, position)
        WHERE state = 'queued' AND (p.job_id IS NULL OR slot <> ALL(p.slots))""",
    "a row that waits as new has nothing decided": """
        SELECT FROM decisions JOIN pending USING (job_id, position) WHERE slots IS NULL AND state <> 'queued'""",
    "a review is open exactly while one of its row's decisions is in review": """
        SELECT FROM (SELECT DISTINCT job_id, position FROM decisions WHERE state = 'review') d
        FULL JOIN (SELECT * FROM reviews WHERE closed_at IS NULL) r USING (job_id, position)
        WHERE d.job_id IS NULL OR r.job_id IS NULL""",
    "a decision in review or failed says why": """
        SELECT FROM decisions WHERE state IN ('review', 'failed') AND reason IS NULL""",
    "a person's answer is the decision's last fact": """
        SELECT FROM (SELECT * FROM decisions WHERE state = 'reviewed') d
        FULL JOIN (SELECT DISTINCT ON (job_id, position, slot) * FROM labels WHERE job_id IS NOT NULL
                   ORDER BY job_id, position, slot, id DESC) l USING (job_id, position, slot)
        WHERE d.answer IS DISTINCT FROM l.answer""",
    "a fact is about its decision's question": """
        SELECT FROM labels l JOIN learners q USING (version_id, slot) WHERE l.question_id <> q.question_id""",
    "the feed has no gap": """
        SELECT FROM feed, (SELECT count(*), coalesce(max(number), 0) AS last FROM events) e
        WHERE last_number <> e.count OR last_number <> e.last""",
    "every change to a decision is one event": """
        SELECT FROM decisions d
        LEFT JOIN (SELECT job_id, position, slot, count(*), max(revision) FROM events GROUP BY 1, 2, 3) e
        USING (job_id, position, slot) WHERE d.revision <> coalesce(e.count, 0) OR d.revision <> e.max""",
    # A retry has no event, and an undo's does not name the state that it went back to.
    "a decision's last event has its state and its answer": """
        SELECT FROM decisions d JOIN events e USING (job_id, position, slot, revision)
        WHERE d.answer IS DISTINCT FROM e.answer
           OR state <> 'queued' AND type <> 'undone' AND state <> replace(type, 'corrected', 'reviewed')""",
    "a decision's events come in the order of its changes": f"""
        SELECT FROM {_IN_SEQUENCE} WHERE revision <> coalesce(last_revision, 0) + 1""",
    "an event names the answer that it took away": f"""
        SELECT FROM {_IN_SEQUENCE} WHERE former IS DISTINCT FROM nullif(last_answer, answer)""",
    "only a person changes a person's answer": f"""
        SELECT FROM {_IN_SEQUENCE} WHERE last_type IN ('reviewed', 'corrected') AND actor IS NULL""",
}


def broken_promises(database: Database) -> dict[str, int]:
    """Each promise that is broken, with the number of breaches. One statement, so one snapshot."""
    counts = ", ".join(f"(SELECT count(*) FROM ({query}) q)" for query in _BREACHES.values())
    with database.transaction() as connection:
        # The tables are too young to have statistics.
        run(connection, "SET LOCAL enable_nestloop = off")
        found = run(connection, f"SELECT {counts}").one()
    return {promise: count for promise, count in zip(_BREACHES, found, strict=True) if count}


def assert_decided_once(client, job) -> None:
    """For a job whose task accepts every row."""
    job.wait(180)
    assert job.status().counts == {"accepted": job.total}
    with client.session.database.transaction() as connection:
        events = run(connection, "SELECT count(*) FROM events WHERE job_id = :job", job=job.id).scalar()
    assert events == job.total
    assert broken_promises(client.session.database) == {}
