"""One Celery worker, as `local.workers` starts it: NAME PROCESSES PARENT_PID QUEUE..."""

import sys

from celery import signals

from razbor.contracts import queues
from razbor.contracts.overview import WorkerStatus
from razbor.queue.rubbish import DropRubbish
from razbor.queue.sweeper import Sweeper, stop_with_parent

# A process that has fitted holds models and matrices that it will not need for a while.
_LEARNER_KILOBYTES = 1_200_000


def main(name: str, processes: int, parent: int, served: list[str]) -> int:
    stop_with_parent(parent)
    from razbor.queue.tasks import app, broker, database, settings

    app.conf.include = ["razbor.queue.tasks"]
    app.steps["consumer"].add(DropRubbish)
    status = WorkerStatus(name=name, queues=served, processes=processes, models=settings.served_models)
    sweeper = Sweeper(database, broker, status)
    signals.worker_ready.connect(lambda **_: sweeper.start(), weak=False)
    worker = app.Worker(
        hostname=name,
        queues=served,
        concurrency=processes,
        # The solo pool ignores time limits, and cannot outlive a crash.
        pool_cls="prefork",
        max_memory_per_child=_LEARNER_KILOBYTES if queues.LEARN in served else None,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    try:
        worker.start()
    finally:
        sweeper.stop()
    return int(worker.exitcode or 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]))
