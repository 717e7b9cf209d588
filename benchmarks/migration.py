"""How long `razbor migrate` takes on a large database of the first release.

    python -m benchmarks.migration DATA [--rows 1000000] [--labels 50000]

It restores the dump in tests/stored, and adds a job of real requests by SQL: each row with a result and an event,
half of them in review, and a tenth of those answered. The command is killed once, and then run to its end.
"""

import argparse
import gzip
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.speed.installation import distinct_rows, installation, sql

from razbor import Client
from razbor.store import schema

DUMP = Path(__file__).parents[1] / "tests" / "stored" / "0001.sql.gz"
JOB = 1_000
KILLED_AFTER_SECONDS = 10

FILL = (
    """INSERT INTO jobs (id, version_id, lane, columns, total)
       SELECT :job, min(id), 'bulk', '["id", "text"]', :rows FROM versions""",
    """INSERT INTO rows (job_id, position, external_id, text, cells)
       SELECT :job, n, n, text, json_build_object('id', n, 'text', text) FROM generate_series(0, :rows - 1) n
       JOIN unnest(CAST(:texts AS text[])) WITH ORDINALITY AS real (text, place) ON place = n % :distinct + 1
       ORDER BY n""",
    """INSERT INTO results (job_id, position, status, choice, confidence, probabilities, scores, reason, answer,
                            calibration, path, revision)
       SELECT :job, n, CASE WHEN n % 2 = 1 THEN 'accepted' WHEN n % 20 = 0 THEN 'reviewed' ELSE 'review' END,
              'roads', 0.5, array_fill(0.05::real, ARRAY[18]), array_fill(1::real, ARRAY[18]),
              CASE WHEN n % 2 = 0 THEN 'low_confidence' END, CASE WHEN n % 2 = 1 OR n % 20 = 0 THEN 'roads' END,
              1, 'exact', 1 + (n % 20 = 0)::int FROM generate_series(0, :rows - 1) n""",
    """INSERT INTO reviews (job_id, position, task_id, version_id, reason, source, calibration, rank, turn, closed_at)
       SELECT job_id, position, task_id, v.id, reason, 'review', 1, 5, job_id + random(),
              CASE status WHEN 'reviewed' THEN now() END
       FROM results JOIN jobs j ON j.id = job_id JOIN versions v ON v.id = version_id
       WHERE job_id = :job AND status <> 'accepted'""",
    """INSERT INTO events (number, job_id, position, revision, type, answer, choice, confidence, reason)
       SELECT last_number + row_number() OVER (), job_id, position, turn,
              CASE WHEN turn < revision THEN 'review' ELSE status END, CASE WHEN turn = revision THEN answer END,
              choice, confidence, reason
       FROM feed, results, generate_series(1, revision) turn WHERE job_id = :job""",
    "UPDATE feed SET last_number = (SELECT max(number) FROM events)",
    """INSERT INTO labels (task_id, version_id, digest, text, answer, source, job_id, position)
       SELECT task_id, version_id, gen_random_uuid(), text, 'roads', 'review', job_id, position
       FROM reviews JOIN rows USING (job_id, position) WHERE job_id = :job AND closed_at IS NOT NULL LIMIT :labels""",
    "ANALYZE",
)


def fill(client: Client, texts: list[str], rows: int, labels: int) -> None:
    with client.session.database.transaction() as connection:
        schema.drop(connection)
        connection.connection.driver_connection.execute(gzip.decompress(DUMP.read_bytes()))
    for statement in FILL:
        sql(client, statement, job=JOB, rows=rows, labels=labels, texts=texts, distinct=len(texts))
    sql(client, "CHECKPOINT")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--labels", type=int, default=50_000)
    given = parser.parse_args()
    texts = [row["text"] for row in distinct_rows(given.data / "spb_requests" / "train.csv", "text", "label")]
    with installation(workers=False) as client:
        fill(client, texts, given.rows, given.labels)
        command = [Path(sys.executable).with_name("razbor"), "migrate"]
        variables = os.environ | client.session.settings.environment()
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(command, env=variables, timeout=KILLED_AFTER_SECONDS)
        print(
            f"Killed after {KILLED_AFTER_SECONDS} s, at schema {sql(client, 'SELECT * FROM alembic_version')}."
        )
        started = time.perf_counter()
        subprocess.run(command, env=variables, check=True)
        print(f"Run again, {given.rows:,} rows took {time.perf_counter() - started:.0f} s.")
        print(
            f"The job then has {client.job(JOB).status().counts}; {client.reviews.depth().waiting:,} reviews wait."
        )


if __name__ == "__main__":
    main()
