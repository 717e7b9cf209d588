"""From a chat completion to its JSON, with the log-probabilities of the tokens that spell each value.

Servers disagree on pieces of characters: they give the bytes, U+FFFD, an escape or nothing. But JSON's
punctuation is ASCII, so tokens are lined up with the text by its ASCII alone, its skeleton. Whatever
lies between a string's two quotes belongs to it, however it was spelt.
"""

import base64
import re
import struct
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from razbor.contracts.errors import InputError
from razbor.contracts.exact_json import DECODER
from razbor.contracts.nesting import too_deep
from razbor.contracts.result import Reason
from razbor.contracts.row import Parsed
from razbor.contracts.validation import storable

ALTERNATIVES = 5
UNLIKELY = -9999.0
_NO_ALTERNATIVES = [UNLIKELY] * ALTERNATIVES

_NOT_SKELETON = bytes([*range(0x21), *range(0x7F, 0x100)])
_ESCAPED_BYTES = re.compile(r"(?:bytes:)?((?:.?\\x[89a-f][0-9a-f])+)|<0x([0-9A-F]{2})>")
_THOUGHTS = re.compile(r"\s*(?:<think>.*?(?:</think>|$)|[^{]*?</think>)", re.DOTALL)
_FENCE = re.compile(r"[^{]*?```[\w-]*")
_START = re.compile(r"\s*(?=\[)|[^{]*(?=\{)")
# Keys are passed over; the group is a value that holds no other.
_LEAF = re.compile(rb'"(?:[^"\\]|\\.)*+":|("(?:[^"\\]|\\.)*+"|\[\]|\{\}|[^][{},"]+)')
_CUT_OFF = ("length", "content_filter", "abort", "error")
_SHAPE = "response: not a chat completion. Send the whole of it, as the server returned it"


def read_completion(response: Mapping[str, Any]) -> Parsed:
    """`json` is the text of the answer; `fault` says why a person must see it.

    `spans` has, for each leaf of the JSON in order, its first token, the one after its last, and the one that
    ends it. `logprobs` is float32, [tokens, 1 + ALTERNATIVES]: the sampled token's, then the likeliest ones'.
    """
    content, items, finish = _parts(response)
    text = _json_in(storable(content))
    parsed: Parsed = {} if text is None else {"json": text}
    if finish in _CUT_OFF:
        return parsed | {"fault": Reason.CUT_OFF}
    if text is None:
        return {"fault": Reason.NOT_JSON}
    try:
        return parsed | _aligned(text, items)
    except (TypeError, KeyError, ValueError, AttributeError, OverflowError, struct.error):
        # Absent, in another server's shape, or those of some other text.
        return parsed | {"fault": Reason.NO_LOGPROBS}


def _parts(response: Mapping[str, Any]) -> tuple[str, Any, Any]:
    """The text, its tokens, and why it ended."""
    match response:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            logprobs, finish = choice.get("logprobs"), choice.get("finish_reason")
            items = logprobs.get("content") if isinstance(logprobs, dict) else None
        # Ollama's own two shapes.
        case {"message": dict(message), "done": _}:
            items, finish = response.get("logprobs"), response.get("done_reason")
        case {"response": str(content), "done": _}:
            return content, response.get("logprobs"), response.get("done_reason")
        case _:
            raise InputError(_SHAPE)
    match message:
        case {"tool_calls": [{"function": {"arguments": str(content)}}]} | {"content": str(content)}:
            return content, items, finish
    return "", items, finish


def _json_in(content: str) -> str | None:
    """The one JSON value among thoughts, fences and pleasantries. With two, nobody knows which was meant."""
    at = 0
    for preamble in (_THOUGHTS, _FENCE):
        if passed := preamble.match(content, at):
            at = passed.end()
    if not (start := _START.match(content, at)):
        return None
    try:
        value, end = DECODER.raw_decode(content, start.end())
    except (ValueError, RecursionError):
        return None
    return None if "{" in content[end:] or too_deep(value) else content[start.end() : end]


def _piece(item: Mapping[str, Any]) -> bytes:
    if isinstance(given := item.get("bytes"), list):
        return bytes(map(int, given))
    if escaped := _ESCAPED_BYTES.fullmatch(item["token"]):
        return (
            bytes.fromhex(escaped[2]) if escaped[2] else escaped[1].encode().decode("unicode_escape").encode()
        )
    return str.encode(item["token"], errors="replace")


def _aligned(text: str, items: Sequence[Mapping[str, Any]]) -> Parsed:
    pieces = [_piece(item) for item in items]
    bones = [piece.translate(None, _NOT_SKELETON) for piece in pieces]
    skeleton = text.encode().translate(None, _NOT_SKELETON)
    # The last place: a model's thoughts, which have tokens too, may hold a draft of the answer.
    offset = b"".join(bones).rindex(skeleton)
    ends = [end - offset for end in accumulate(map(len, bones))]
    low, high = bisect_right(ends, 0), bisect_right(ends, len(skeleton) - 1) + 1
    spans = []
    for leaf in _LEAF.finditer(skeleton):
        if leaf[1] is None:
            continue
        start, stop = leaf.span()
        first, last = bisect_right(ends, start), bisect_right(ends, stop - 1)
        closing = min(bisect_right(ends, stop), high - 1)
        if leaf[1].startswith(b'"'):
            closing = last
            first, last = _inside_quotes(pieces, ends, first, last, start, stop)
        spans.append((max(first, low) - low, last + 1 - low, closing - low))
    logprobs = [logprob for item in items[low:high] for logprob in _logprobs(item)]
    packed = struct.pack(f"<{len(logprobs)}f", *logprobs)
    return {"spans": spans, "logprobs": base64.b64encode(packed).decode()}


def _inside_quotes(
    pieces: list[bytes], ends: list[int], opening: int, closing: int, start: int, stop: int
) -> tuple[int, int]:
    """A token with a quote counts if it also has some of the value. An empty value has its closing quote."""
    first, last = opening, closing
    if ends[opening] == start + 1 and pieces[opening].endswith(b'"'):
        first += 1
    else:
        # vLLM leaves a token empty while its character is unfinished, and gives the next one both.
        while first and not pieces[first - 1]:
            first -= 1
    if closing and ends[closing - 1] == stop - 1 and pieces[closing].startswith(b'"'):
        last -= 1
    return (first, last) if first <= last else (closing, closing)


def _logprobs(item: Mapping[str, Any]) -> list[float]:
    sampled, others = float(item["logprob"]), item.get("top_logprobs") or ()
    # A positive number is a probability, or something else; a little over zero is rounding.
    if not sampled < 0.001:
        raise ValueError
    likeliest = [float(logprob) for other in others if (logprob := other["logprob"]) is not None]
    if sampled not in likeliest and all(other["token"] != item["token"] for other in others):
        likeliest.append(sampled)
    likeliest.sort(reverse=True)
    return [max(sampled, UNLIKELY), *(likeliest + _NO_ALTERNATIVES)[:ALTERNATIVES]]
