"""Who may use the HTTP API and the desk."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from razbor.contracts.validation import Name

Role = Literal["producer", "reviewer", "admin"]


class Caller(BaseModel):
    """The holder of a key. The name is recorded with every answer and correction."""

    name: Name
    role: Role

    def acts_as(self, role: Role) -> bool:
        return self.role in (role, "admin")


class Key(Caller):
    created_at: datetime
    revoked_at: datetime | None
