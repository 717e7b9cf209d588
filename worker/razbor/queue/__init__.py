"""The Celery app. Its tasks only call `pipeline`."""
