"""A checkpoint's record of what it was trained on. It holds no text of any row."""

from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, ValidationError, field_serializer

from razbor.contracts.validation import explain
from razbor.scoring.checkpoints.families import SEEN, CheckpointError


class Seen(BaseModel):
    """The digests of the labels that it trained on or chose its epoch with, and the options' words."""

    rows: frozenset[UUID] = frozenset()
    wordings: frozenset[str] = frozenset()

    @field_serializer("rows", "wordings")
    def _in_order(self, values: frozenset[object]) -> list[str]:
        """So that the same training gives the same folder digest."""
        return sorted(map(str, values))


def seen_by(folder: Path) -> Seen | None:
    """None for a checkpoint that razbor did not train."""
    if not (folder / SEEN).exists():
        return None
    try:
        return Seen.model_validate_json((folder / SEEN).read_bytes())
    except ValidationError as error:
        raise CheckpointError(f"{SEEN} is damaged ({explain(error)})") from error
