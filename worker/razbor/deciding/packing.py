"""Fitted state as bytes: arrays in an npz archive, with no pickle."""

import io
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from scipy.sparse import csr_array

from razbor.contracts.errors import CalibrationError

# Raise it whenever stored numbers would mean something else: new features, hashes, kernels or depths.
FORMAT = 1

State = TypeVar("State")


def pack(state: object) -> bytes:
    """`state` is a dataclass of numbers, arrays, None, other such dataclasses and tuples of them."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, format=FORMAT, **_flatten(state, "state"))
    return buffer.getvalue()


def unpack(kind: type[State], packed: bytes) -> State:
    try:
        with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
            arrays = dict(archive)
        state: State | None = _restore(kind, arrays, "state") if arrays["format"] == FORMAT else None
    except MemoryError:
        raise
    # Damaged bytes come out of zipfile, zlib and numpy as a dozen kinds of error.
    except Exception as error:
        raise CalibrationError("Its stored state is damaged.") from error
    if state is None:
        raise CalibrationError("Another version of razbor made it.")
    return state


def _flatten(value: Any, path: str) -> dict[str, Any]:
    if value is None:
        return {}
    if isinstance(value, tuple) and all(map(is_dataclass, value)):
        parts = (_flatten(part, f"{path}.{place}") for place, part in enumerate(value))
        return {f"{path}.length": len(value)} | {key: leaf for part in parts for key, leaf in part.items()}
    if isinstance(value, csr_array):
        names = ["data", "indices", "indptr", "shape"]
    elif is_dataclass(value):
        names = [field.name for field in fields(value)]
    else:
        return {path: value}
    return {
        key: leaf for name in names for key, leaf in _flatten(getattr(value, name), f"{path}.{name}").items()
    }


def _restore(hint: Any, arrays: Mapping[str, Any], path: str) -> Any:
    if path in arrays:
        return arrays[path] if arrays[path].ndim else arrays[path].item()
    if not any(key.startswith(f"{path}.") for key in arrays):
        return None
    if hint is csr_array:
        parts = tuple(arrays[f"{path}.{name}"] for name in ("data", "indices", "indptr"))
        return csr_array(parts, tuple(arrays[f"{path}.shape"]))
    kind = (get_args(hint) or (hint,))[0]
    if get_origin(hint) is tuple:
        return tuple(_restore(kind, arrays, f"{path}.{place}") for place in range(arrays[f"{path}.length"]))
    return kind(
        **{name: _restore(own, arrays, f"{path}.{name}") for name, own in get_type_hints(kind).items()}
    )
