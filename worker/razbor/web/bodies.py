"""Reading a request's body: within a limit, also when it is chunked or compressed."""

import json
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

import zstandard
from anyio import lowlevel, to_thread
from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError, UnavailableError
from razbor.contracts.nesting import TOO_DEEP

# Four bytes of zstd can stand for 128 KB, so a slice of this size unpacks to 8 MB at most.
_SLICE_BYTES = 256


class _Zstd:
    def __init__(self) -> None:
        self._decoder = zstandard.ZstdDecompressor()
        self._frame = self._decoder.decompressobj()

    def unpack(self, chunk: bytes) -> Iterator[bytes]:
        for start in range(0, len(chunk), _SLICE_BYTES):
            rest = chunk[start : start + _SLICE_BYTES]
            while rest:
                if self._frame.eof:
                    self._frame = self._decoder.decompressobj()
                try:
                    yield self._frame.decompress(rest)
                except zstandard.ZstdError:
                    raise InputError("The body is not valid zstd. Check its Content-Encoding.") from None
                rest = self._frame.unused_data

    def finish(self) -> None:
        if not self._frame.eof:
            raise InputError("The zstd body is cut short. Send it again.")


class LimitedRequest(Request):
    def __init__(self, request: Request, limit: int) -> None:
        super().__init__(request.scope, request.receive)
        self._limit = limit

    async def stream(self) -> AsyncGenerator[bytes, None]:
        encoding = self.headers.get("content-encoding", "identity").strip().lower()
        if encoding not in ("identity", "zstd"):
            raise HTTPException(415, "Send the body as it is, or with Content-Encoding: zstd.")
        zstd = _Zstd() if encoding == "zstd" else None
        self._check(int(self.headers.get("content-length", 0)))
        received = unpacked = 0
        async for chunk in super().stream():
            self._check(received := received + len(chunk))
            for piece in zstd.unpack(chunk) if zstd else [chunk]:
                self._check(unpacked := unpacked + len(piece))
                if piece:
                    yield piece
                    # One small chunk may unpack to the whole limit; other requests go on meanwhile.
                    await lowlevel.checkpoint()
        if zstd:
            zstd.finish()

    async def read_json(self) -> None:
        """Parse the body for FastAPI, which would turn these errors into a bare 400."""
        # curl and others label JSON as a form unless told. The key or the CSRF token is checked by now.
        MutableHeaders(scope=self.scope)["content-type"] = "application/json"
        try:
            if await self.body():
                await self.json()
        except RecursionError:
            raise LimitError(TOO_DEEP) from None
        except ValueError as error:
            place = f" at character {error.pos}" if isinstance(error, json.JSONDecodeError) else " in UTF-8"
            raise InputError(f"The body is not valid JSON{place}.") from None

    def _check(self, size: int) -> None:
        if size > self._limit:
            advice = " Send the rows as a file, or in parts." if self._limit == limits.REQUEST_BYTES else ""
            raise LimitError(f"The body is larger than the limit of {self._limit:,} bytes.{advice}")


@asynccontextmanager
async def uploaded(request: Request) -> AsyncIterator[Path]:
    """The body as a private file. On Linux it has no name, so not even a killed server leaves it behind."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, not a form: curl --data-binary @FILE.")
    linux = sys.platform == "linux"
    with (TemporaryFile if linux else NamedTemporaryFile)(prefix="razbor-") as file:
        try:
            async for piece in request.stream():
                await to_thread.run_sync(file.write, piece)
            file.flush()
        except OSError as error:
            raise UnavailableError(f"The server cannot keep the upload: {error.strerror}.") from None
        yield Path(f"/proc/self/fd/{file.fileno()}" if linux else file.name)
