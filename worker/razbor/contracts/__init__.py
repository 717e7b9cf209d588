"""The one definition of task, job, row, result and review behind every interface."""
