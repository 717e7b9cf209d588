"""What must be true of the database after any commit."""

from razbor.store.database import Database, run

# Each query finds the rows that break its promise.
_BREACHES = {
    "a job keeps all of its rows": """
        SELECT FROM jobs j WHERE total <> (SELECT count(*) FROM rows WHERE job_id = j.id)""",
    "a job's count of remaining rows is right": """
        SELECT FROM jobs j WHERE remaining <> (SELECT count(*) FROM pending WHERE job_id = j.id)""",
    "a row has a result or waits for a worker": """
        SELECT FROM rows LEFT JOIN results s USING (job_id, position) LEFT JOIN pending p USING (job_id, position)
        WHERE coalesce(s.status, 'queued') = 'queued' AND p.job_id IS NULL""",
    "an unsure row has one open review, and no other row has any": """
        SELECT FROM (SELECT * FROM results WHERE status = 'review') s
        FULL JOIN (SELECT * FROM reviews WHERE closed_at IS NULL) r USING (job_id, position)
        WHERE s.job_id IS NULL OR r.job_id IS NULL""",
    "a person's answer is the row's last fact": """
        SELECT FROM (SELECT * FROM results WHERE status = 'reviewed') s
        FULL JOIN (SELECT DISTINCT ON (job_id, position) * FROM labels WHERE job_id IS NOT NULL
                   ORDER BY job_id, position, id DESC) l USING (job_id, position)
        WHERE s.answer IS DISTINCT FROM l.answer""",
    "the feed has no gap": """
        SELECT FROM feed, (SELECT count(*), coalesce(max(number), 0) AS last FROM events) e
        WHERE last_number <> e.count OR last_number <> e.last""",
    "every change to a result is one event": """
        SELECT FROM results s
        FULL JOIN (SELECT job_id, position, count(*) FROM events GROUP BY 1, 2) e USING (job_id, position)
        WHERE s.revision IS DISTINCT FROM e.count""",
    "a row's last event has its answer": """
        SELECT FROM results s JOIN events e USING (job_id, position, revision)
        WHERE s.answer IS DISTINCT FROM e.answer""",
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
