"""Celery, configured for a broker that may lose everything at any time."""

from celery import Celery

from razbor.contracts import queues

_HOUR = 3600


def create_app(broker_url: str) -> Celery:
    app = Celery("razbor", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=queues.SUBMIT,
        # Results live in Postgres.
        task_ignore_result=True,
        # A lost message is the sweep's business; a producer must not wait for Redis to come back.
        task_publish_retry=False,
        # Only a hung process gets this far: a claim takes about a second.
        task_time_limit=_HOUR,
        # The default gives up after 100 tries.
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A flush makes Redis answer with errors that look permanent and are not.
        broker_channel_error_retry=True,
        broker_transport_options={
            # Queues are read in the order in which the worker lists them, not in turns.
            "queue_order_strategy": "priority",
            # razbor has no message priorities, and each step is one more key to poll.
            "priority_steps": [0],
            # A producer tries to connect once.
            "max_retries": 0,
            # A silent broker must become an error.
            "socket_connect_timeout": 2,
            "socket_timeout": 10,
            "socket_keepalive": True,
            # A `razbor.submit` whose worker died is delivered again in a minute, not in an hour.
            "visibility_timeout": 60,
        },
        # Prefetched bulk work would run ahead of interactive work.
        worker_disable_prefetch=True,
        # No second limit, on unacknowledged messages: one whose acknowledgement failed would count for good.
        worker_prefetch_multiplier=0,
        # The main process has threads, which a fork would copy in mid-step.
        worker_pool_start_method="spawn",
        # A spawned child on a busy machine needs more than the default four seconds to start.
        worker_proc_alive_timeout=120,
        # The sooner a dead child is noticed, the sooner its rows are free.
        worker_lost_wait=1,
        # Health is judged in Postgres, and the control channel is one more thing to reconnect.
        worker_enable_remote_control=False,
        # A batch does not need the broker to finish.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Standard output stays what it is; see `logs`.
        worker_redirect_stdouts=False,
    )
    return app
