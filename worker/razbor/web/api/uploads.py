"""A table sent as a request's body."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from anyio import to_thread
from fastapi import Request
from pydantic import BaseModel, Field

from razbor.client.client import Client
from razbor.contracts.options import Words
from razbor.contracts.table import Table
from razbor.files.formats import format_of
from razbor.files.reading import read_table
from razbor.web.bodies import uploaded
from razbor.web.site import Site

Outcome = TypeVar("Outcome")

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

    async def hand_over(
        self,
        request: Request,
        site: Site,
        client: Client,
        task: str,
        use: Callable[[Table], Outcome],
        label_column: str | None = None,
        date_column: str | None = None,
        *,
        labelled: bool = False,
    ) -> Outcome:
        # These mistakes need not cost an upload.
        format_of(self.filename)
        usual = await to_thread.run_sync(client.definitions.column_names, task)
        names = replace(usual, id=self.id_column, text=self.text_column, label=label_column, date=date_column)

        def read(copy: Path) -> Outcome:
            return use(read_table(copy, names, sheet=self.sheet, labelled=labelled, name=self.filename))

        async with uploaded(request) as copy:
            return await to_thread.run_sync(read, copy, limiter=site.bulk_threads)
