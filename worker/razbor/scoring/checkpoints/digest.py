"""A folder's revision: a digest of its content that takes milliseconds, and is the same for a copy."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from razbor.scoring.checkpoints.families import FILE_PATTERNS, CheckpointError

WHOLE_FILE_BYTES = 2**20
SAMPLE_BYTES = 512
SAMPLES_PER_TENSOR = 4
SAMPLES_PER_FILE = 256


def digest(folder: Path) -> str:
    hashed = hashlib.sha256()
    for path in sorted(path for pattern in FILE_PATTERNS for path in folder.glob(pattern)):
        size = path.stat().st_size
        hashed.update(f"{path.name} {size}\n".encode())
        with path.open("rb", buffering=0) as file:
            # Training moves nearly every number of a tensor that it touches, but may touch only one.
            if path.suffix == ".safetensors":
                spans, samples = _tensors(file, size), SAMPLES_PER_TENSOR
            else:
                spans, samples = [(0, size)], SAMPLES_PER_FILE
            if size <= WHOLE_FILE_BYTES:
                file.seek(0)
                hashed.update(file.read())
                continue
            for start, end in spans:
                for sample in _samples(file, start, end, samples):
                    hashed.update(sample)
    return hashed.hexdigest()[:16]


def _samples(file: BinaryIO, start: int, end: int, count: int) -> Iterator[bytes]:
    for offset in range(start, end, max(SAMPLE_BYTES, (end - start) // count)):
        file.seek(offset)
        yield file.read(SAMPLE_BYTES)


def _tensors(file: BinaryIO, size: int) -> list[tuple[int, int]]:
    """Where each tensor lies. The safetensors library does not tell."""
    damaged = CheckpointError(f"{Path(file.name).name} is cut short, or is not a safetensors file")
    data = 8 + int.from_bytes(file.read(8), "little")
    if data > size:
        raise damaged
    try:
        header = json.loads(file.read(data - 8))
        offsets = sorted(entry["data_offsets"] for name, entry in header.items() if name != "__metadata__")
    except (ValueError, KeyError) as error:
        raise damaged from error
    if not offsets or data + offsets[-1][1] != size:
        raise damaged
    return [(data + start, data + end) for start, end in offsets]
