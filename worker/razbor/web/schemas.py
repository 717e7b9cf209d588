"""Write the JSON Schemas and the OpenAPI description: `python -m razbor.web.schemas schemas`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from razbor.contracts.job import JobMessage
from razbor.contracts.result import Event, Result
from razbor.contracts.row import Row
from razbor.contracts.task import AnyTask
from razbor.web.app import create_app

_MODELS: dict[str, Any] = {
    "task": AnyTask,
    "row": Row,
    "job-message": JobMessage,
    "result": Result,
    "event": Event,
}


def documents() -> dict[str, str]:
    """The text of each file, by its name."""
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    described = {
        f"{name}.schema.json": dialect | TypeAdapter(model).json_schema() for name, model in _MODELS.items()
    }
    described["openapi.json"] = create_app().openapi()
    return {name: json.dumps(own, ensure_ascii=False, indent=2) + "\n" for name, own in described.items()}


if __name__ == "__main__":
    for name, text in documents().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
