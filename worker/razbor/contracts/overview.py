"""The state of the whole installation, as `status` shows it."""

from datetime import datetime

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from razbor.contracts.job import JobStatus, RejectedMessage
from razbor.contracts.review import QueueDepth


class WorkerStatus(BaseModel):
    name: str
    queues: list[str]
    processes: int
    models: list[str] = Field(description="The only models that it takes; empty for all.")

    def serves(self, queue: str | None, model: str | None = None) -> bool:
        return queue in self.queues and (not self.models or model in self.models)


class TaskStatus(BaseModel):
    """Of a task, or of one of its `questions`.

    A form has no threshold of its own. Its counts of labels are the greatest among its questions, and its
    audits and waiting rows their sums.
    """

    name: str
    question: str | None = None
    version: int
    model: str
    labels: int = Field(description="Distinct labelled texts.")
    fair_labels: int = Field(description="Those that may set a threshold.")
    calibration: int | None
    threshold: float | None = Field(description="The confidence at which rows are accepted under max_error.")
    max_error: float | None
    fitting: bool
    recent_rows: int = Field(description="How many of the newest rows `decided_alone` is taken over.")
    decided_alone: float | None = Field(description="The share of them that needed nobody.")
    filled: float | None = Field(description="The share of their questions that were accepted.")
    audits: int = Field(description="Answered audits of rows that had cleared the threshold.")
    audit_errors: int
    drift_at: datetime | None = Field(description="When audits last showed an error above the target.")
    unconfirmed: int = Field(description="Rows that wait because their run is unlike the labels.")
    recalled: int = Field(description="Rows that wait because audits showed their run to be bad.")
    answers_needed: int | None = Field(description="Until such rows are tested for release.")
    reviews: QueueDepth
    advice: str | None = Field(description="What is in the way of accepting rows, and what to do next.")
    russian_advice: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    questions: dict[str, "TaskStatus"] | None = None

    @property
    def audited_error(self) -> float | None:
        return self.audit_errors / self.audits if self.audits else None

    def exceeds_target(self, error: float | None) -> bool:
        return error is not None and self.max_error is not None and error > self.max_error


class Overview(BaseModel):
    jobs: list[JobStatus]
    tasks: list[TaskStatus]
    reviews: QueueDepth
    workers: list[WorkerStatus]
    rejected_messages: list[RejectedMessage]
