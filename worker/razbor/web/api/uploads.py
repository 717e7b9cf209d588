"""A table sent as a request's body."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from razbor.contracts.table import ColumnNames, Subject, Table
from razbor.contracts.task import Words
from razbor.files.reading import read_table

FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "The file itself, not a form.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Upload(BaseModel):
    filename: Words = Field(
        description="Its extension says the format: csv, tsv, jsonl, json, xlsx, parquet."
    )
    id_column: Words | None = None
    text_column: Words | None = None
    sheet: Words | None = None

    def table(
        self, copy: Path, subject: Subject, label_column: str | None = None, *, labelled: bool = False
    ) -> Table:
        names = ColumnNames(self.id_column, self.text_column, label_column, subject=subject)
        return read_table(copy, names, sheet=self.sheet, labelled=labelled, name=self.filename)
