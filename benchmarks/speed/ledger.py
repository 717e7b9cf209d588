"""The queue and the storage alone, with a scorer that costs nothing."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.speed.installation import (
    ServerTime,
    distinct_rows,
    installation,
    own_memory,
    peak_megabytes,
    sql,
    warm_up,
    worker_processes,
)
from tests.faults import free_scorer

from razbor import Client, Task

SIZES = (100_000, 1_000_000)
SINGLE_JOBS = 2_000
HOSTS = 3
SLOW_ROW_SECONDS = 0.05


@contextmanager
def _free_task(pause: float = 0) -> Iterator[tuple[Task, Path]]:
    """18 options, and a threshold that sends about half of the rows to review."""
    with TemporaryDirectory() as scratch, patch.dict(os.environ, free_scorer.INJECTION):
        model = free_scorer.checkpoint(Path(scratch, "model"), pause)
        options = [f"option {number}" for number in range(18)]
        yield (
            Task(name="ledger", options=options, model=model, review={"min_confidence": 0.26}),
            Path(scratch),
        )


def _texts(data: Path, count: int) -> Iterator[str]:
    """Real requests, made distinct by a number."""
    real = [row["text"] for row in distinct_rows(data / "spb_requests" / "train.csv", "text", "label")]
    return (f"{real[number % len(real)]} {number}" for number in range(count))


def throughput(data: Path, _: Path) -> None:
    for size in SIZES:
        with _free_task() as (task, scratch), installation(workers=False) as client:
            with (scratch / "in.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(("id", "text"))
                csv.writer(file).writerows(enumerate(_texts(data, size)))
            with own_memory() as growth:
                started = time.perf_counter()
                job = client.submit(task, scratch / "in.csv")
                submitted = time.perf_counter()
                servers = [ServerTime(client, "postgres"), ServerTime(client, "-server")]
                before = [server.seconds() for server in servers]
                client.session.start_workers(service=False)
                job.wait()
                decided = time.perf_counter()
                spent = [server.seconds() - then for server, then in zip(servers, before, strict=True)]
                job.export(scratch / "out.csv")
                exported = time.perf_counter()
            counts = job.status().counts
            print(
                f"{size:,} rows, {counts['review'] / size:.0%} to review, in rows/s: "
                f"submit {size / (submitted - started):,.0f}, "
                f"queue {size / (decided - submitted):,.0f} (the workers' start included), "
                f"export {size / (exported - decided):,.0f}\n"
                f"  CPU a row: Postgres {spent[0] / size * 1e6:.0f} µs, Redis {spent[1] / size * 1e6:.2f} µs; "
                f"{sql(client, 'SELECT pg_database_size(current_database())') / size:,.0f} bytes a row\n"
                f"  memory: a worker {max(map(peak_megabytes, worker_processes())):.0f} MB at most, "
                f"the producer grew by {growth[0]:.0f} MB",
                flush=True,
            )


def single_rows(data: Path, _: Path) -> None:
    with _free_task() as (task, _), installation() as client:
        warm_up(client, task)
        texts = list(_texts(data, SINGLE_JOBS))
        started = time.perf_counter()
        for number, text in enumerate(texts):
            client.submit(task.name, [text], idempotency_key=str(number))
        _drain(client)
        rate = len(texts) / (time.perf_counter() - started)
        print(f"Single-row jobs, each with a key, from submit to result: {rate:.0f} a second")
    _batch_cost(data)


def _drain(client: Client) -> None:
    while sql(client, "SELECT count(*) FROM jobs WHERE remaining > 0"):
        time.sleep(0.02)


def _batch_cost(data: Path) -> None:
    """A slow scorer makes small claims, as a real model does, and their cost is nearly all fixed."""
    with _free_task(SLOW_ROW_SECONDS) as (task, _), installation(processes=12) as client:
        warm_up(client, task)
        job = client.submit(task, _texts(data, 4_000))
        servers = [ServerTime(client, "postgres"), ServerTime(client, "-server")]
        before = [server.seconds() for server in servers]
        job.wait()
        postgres, redis = (server.seconds() - then for server, then in zip(servers, before, strict=True))
        batches = sql(client, "SELECT count(DISTINCT created_at) FROM events WHERE job_id = :id", id=job.id)
    print(
        f"CPU a claim of {job.total / batches:.0f} rows, with 12 processes: "
        f"Postgres {postgres / batches * 1e3:.1f} ms, Redis {redis / batches * 1e3:.2f} ms"
    )


def hosts(data: Path, _: Path) -> None:
    """Needs root, iproute2 and socat. Each worker has its own network namespace, and reaches the servers by TCP."""
    with (
        _free_task(SLOW_ROW_SECONDS) as (task, _),
        installation(workers=False) as client,
        ExitStack() as stack,
    ):
        for number in range(1, HOSTS + 1):
            _start_host(stack, client, number)
            client.submit(task, [f"warm up {number} {row}" for row in range(100)]).wait()
            sql(client, "TRUNCATE scores")
            started = time.perf_counter()
            job = client.submit(task, _texts(data, 200 * number))
            job.wait()
            rate = job.total / (time.perf_counter() - started)
            assert sum(job.status().counts.get(status, 0) for status in ("accepted", "review")) == job.total
            print(
                f"{number} hosts: {rate:.1f} rows/s, {rate * SLOW_ROW_SECONDS / number:.0%} of their scorers' pace"
            )


def _start_host(stack: ExitStack, client: Client, number: int) -> None:
    """Two new namespaces joined by a link: one runs the worker, the other puts the servers' sockets on TCP."""
    worker, gateway = (f"razbor-{os.getpid()}-{side}{number}" for side in ("worker", "gateway"))

    def ip(command: str) -> None:
        subprocess.run(["ip", *command.split()], check=True)

    def inside(namespace: str, *command: str, **options: object) -> None:
        process = stack.enter_context(
            subprocess.Popen(["ip", "netns", "exec", namespace, *command], **options)
        )
        stack.callback(process.terminate)

    for namespace in (worker, gateway):
        ip(f"netns add {namespace}")
        stack.callback(ip, f"netns delete {namespace}")
    ip(f"link add link0 netns {worker} type veth peer name link0 netns {gateway}")
    for namespace, address in ((gateway, "10.99.0.1"), (worker, "10.99.0.2")):
        ip(f"-n {namespace} address add {address}/30 dev link0")
        ip(f"-n {namespace} link set link0 up")
    settings = client.session.settings
    redis = Path(settings.broker_url.removeprefix("redis+socket://"))
    for port, socket in ((5432, redis.with_name(".s.PGSQL.5432")), (6379, redis)):
        inside(gateway, "socat", f"TCP-LISTEN:{port},fork,nodelay", f"UNIX-CONNECT:{socket}")
    urls = {
        "database_url": "postgresql://razbor@10.99.0.1/razbor",
        "broker_url": "redis://10.99.0.1",
        "processes": 1,
    }
    environment = os.environ | settings.model_copy(update=urls).environment()
    inside(worker, str(Path(sys.executable).with_name("razbor")), "worker", env=environment)
    while len(client.workers()) < 2 * number:
        time.sleep(0.1)
    time.sleep(3)
