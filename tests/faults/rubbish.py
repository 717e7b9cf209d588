"""What a careless or foreign producer might put on razbor's queues. Most of it quotes a citizen."""

import base64
import json
import uuid

from faults.command import SECRET

_TEXT = f"{SECRET} во дворе яма"


def message(task, arguments, *, task_id=None, headers=(), **envelope) -> str:
    """A Celery message as it lies in Redis."""
    body = json.dumps([arguments, {}, {}], ensure_ascii=False).encode()
    usual = {
        "body": base64.b64encode(body).decode(),
        "content-encoding": "utf-8",
        "content-type": "application/json",
        "headers": {
            "task": task,
            "id": task_id or str(uuid.uuid4()),
            "argsrepr": repr(arguments),
            **dict(headers),
        },
        "properties": {
            "body_encoding": "base64",
            "delivery_tag": str(uuid.uuid4()),
            "delivery_info": {"exchange": "", "routing_key": "razbor"},
        },
    }
    return json.dumps(usual | envelope, ensure_ascii=False)


def pieces() -> list[str | bytes]:
    return [
        _TEXT,
        _TEXT.encode("cp1251"),
        "",
        "null",
        "[" * 100_000,
        json.dumps([_TEXT]),
        json.dumps({"text": _TEXT}),
        message("other.task", [_TEXT]),
        message(None, [_TEXT]),
        message(["razbor.submit"], [_TEXT]),
        message("razbor.score", [_TEXT, 1]),
        message("razbor.score", [2**70, 1]),
        message("razbor.score", []),
        message("razbor.score", _TEXT),
        message("razbor.fit", [_TEXT]),
        message("razbor.submit", [_TEXT]),
        message("razbor.submit", [{"task": "no such task", "rows": [_TEXT], "idempotency_key": "rubbish"}]),
        message("razbor.submit", [_TEXT], body=_TEXT),
        message("razbor.submit", [_TEXT], body=base64.b64encode(_TEXT.encode()).decode()),
        message("razbor.submit", [_TEXT], body=base64.b64encode(b"[1]").decode()),
        message("razbor.submit", [_TEXT], properties={}),
        message("razbor.submit", [_TEXT], headers={"eta": _TEXT}),
        message("razbor.submit", [_TEXT], headers={"timelimit": _TEXT}),
        message("razbor.submit", [_TEXT], headers={"id": None}),
        message("razbor.submit", [_TEXT], **{"content-type": "application/x-python-serialize"}),
        json.dumps(json.loads(message("razbor.submit", [_TEXT])) | {"headers": {}}),
    ]
