"""From a server's response to each value's own tokens."""

import json
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from completions import completion
from razbor import Task
from razbor.contracts.errors import InputError
from razbor.kinds.extraction.completion import read_completion
from razbor.kinds.extraction.judge import FieldJudge
from razbor.kinds.extraction.token_features import FEATURES, token_features
from razbor.kinds.extraction.values import same
from razbor.kinds.intake import Checked


def judged(response, *fields):
    """The values, their mean token probabilities, and why the row is held."""
    task = Task(name="t", type="extraction", fields=list(fields))
    parsed = json.loads(json.dumps(read_completion(response)))
    (verdict,) = FieldJudge(task.fields, None).verdicts([Checked(None, "", parsed=parsed)])
    return (
        json.loads(verdict.choice),
        [round(own, 3) for own in verdict.probabilities.tolist()],
        verdict.obstacle,
    )


def tokens_of(response):
    return response["choices"][0]["logprobs"]["content"]


def test_a_value_gets_its_own_tokens_and_none_of_the_punctuation():
    response = completion(
        '{"', ("a", 0.1), ('": "', 0.1), ("x", 0.8), ("y", 0.6), ('", "b": ', 0.1), ("12", 0.5), ("}", 0.1)
    )
    assert judged(response, "a", "b") == ({"a": "xy", "b": 12}, [0.7, 0.5], None)


def test_a_token_that_straddles_a_quote_counts_for_the_value():
    response = completion('{"a":', (' "Ив', 0.4), ('ан",', 0.8), '"b":', ('""', 0.3), "}")
    assert judged(response, "a", "b") == ({"a": "Иван", "b": ""}, [0.6, 0.3], None)


def test_nested_objects_and_arrays_are_reached_by_paths():
    response = completion(
        '{"to": {"city": "', ("Тверь", 0.9), '"}, "items": [{"n": ', ("1", 0.2), '}, {"n": ', ("2", 0.4),
        '}], "tags": ', ("[]", 0.7), ', "a.b": ', ("null", 0.5), "}",
    )  # fmt: skip
    values, confidences, obstacle = judged(
        response, "to.city", "to", "items.1.n", "items.*.n", "tags.*.x", "a.b"
    )
    assert list(values.values()) == ["Тверь", {"city": "Тверь"}, 2, [1, 2], [], None]
    assert (confidences, obstacle) == ([0.9, 0.9, 0.4, 0.3, 0.7, 0.5], None)


def test_escapes_and_punctuation_inside_a_string_do_not_end_it():
    response = completion('{"a": "', ('\\"x\\": ', 0.5), ("\\u0416\\\\", 0.7), '", "b": "', ("}", 0.2), '"}')
    assert judged(response, "a", "b") == ({"a": '"x": Ж\\', "b": "}"}, [0.6, 0.2], None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("```json\n", "\n```"),
        ("Вот ответ:\n```\n", "\n```\nОбращайтесь!"),
        ('<think>Пусть {"a": "x"}.</think>\n', ""),
        ('черновик "a" </think>', ""),
    ],
)
def test_fences_thoughts_and_pleasantries_are_passed_over(before, after):
    assert judged(completion((before, 0.1), '{"a": "', ("x", 0.8), '"}', (after, 0.1)), "a") == (
        {"a": "x"},
        [0.8],
        None,
    )


def test_tokens_of_hidden_reasoning_and_of_the_end_are_not_in_the_text():
    response = completion(
        '{"a": "', ("x", 0.1), '"}', '{"a": "', ("x", 0.8), '"}', "<|im_end|>", content='{"a": "x"}'
    )
    assert judged(response, "a")[1] == [0.8]


SPLIT = ('{"a": "', (b"\xd0", 0.2), (b"\x96\xd1", 0.4), (b"\x83", 0.6), '", "b": "', ("я", 0.9), '"}')
QUIRKS = {
    "bytes as they are": [("\\xd0", [0xD0]), ("\\x96\\xd1", [0x96, 0xD1]), ("\\x83", [0x83])],
    "escapes and no bytes": [("bytes:\\xd0", None), ("bytes:\\x96\\xd1", None), ("<0x83>", None)],
    "replacement characters": [("\ufffd", [239, 191, 189])] * 3,
    "empty pieces": [("", [])] * 3,
    "the last piece has it all": [("", []), ("Ж", None), ("у", None)],
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_letter_split_across_tokens_keeps_them_all_however_the_server_spells_them(quirk):
    response = completion(*SPLIT)
    for own, (token, spelt) in zip(tokens_of(response)[1:], QUIRKS[quirk], strict=False):
        own |= {"token": token, "bytes": spelt}
    assert judged(response, "a", "b") == ({"a": "Жу", "b": "я"}, [0.4, 0.9], None)


def test_missing_alternatives_and_the_unlikely_mark_give_finite_confidences():
    response = completion('{"a": "', ("x", 0.8), ("y", 0.5), ("z", 0.4), '"}')
    tokens_of(response)[1]["top_logprobs"] = []
    tokens_of(response)[2] |= {"logprob": -9999.0, "top_logprobs": None}
    tokens_of(response)[3]["top_logprobs"][0]["logprob"] = None
    assert judged(response, "a")[1:] == ([0.4], None)


def test_ollamas_own_shapes_and_a_tool_call_are_read():
    response = completion('{"a": "', ("x", 0.8), '"}')
    (choice,), items = response["choices"], tokens_of(response)
    call = {"content": None, "tool_calls": [{"function": {"name": "f", "arguments": '{"a": "x"}'}}]}
    shapes = [
        {"message": choice["message"], "logprobs": items, "done": True},
        {"response": '{"a": "x"}', "logprobs": items, "done": True},
        {"choices": [choice | {"message": call}]},
    ]
    assert [judged(shape, "a") for shape in shapes] == [({"a": "x"}, [0.8], None)] * 3


def without_logprobs(logprobs):
    return {"choices": [completion('{"a": "x"}')["choices"][0] | {"logprobs": logprobs}]}


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (without_logprobs(None), "no_logprobs"),
        (without_logprobs({"content": None}), "no_logprobs"),
        (without_logprobs({"content": [{"token": '{"a": "x"}', "prob": 1.0}]}), "no_logprobs"),
        (completion('{"a": "y"}', content='{"a": "x"}'), "no_logprobs"),
        (completion('{"a": "x', finish="length"), "cut_off"),
        (completion('{"a": "x"}', finish="length"), "cut_off"),
        (completion("Не могу помочь."), "not_json"),
        (completion('{"b": {"a": "x"},}'), "not_json"),
        (completion('{"a": "x", "a": "y"}'), "not_json"),
        (completion('{"a": "x"} или {"a": "y"}'), "not_json"),
        (completion("[" * 5_000), "not_json"),
        ({"choices": [{"message": {"content": None, "refusal": "no"}}]}, "not_json"),
        (completion('{"b": "x"}'), "missing_field"),
        (completion('[{"a": "x"}]'), "missing_field"),
    ],
)
def test_a_response_that_cannot_be_judged_is_held_with_its_reason(response, reason):
    assert judged(response, "a")[2] == reason


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**40), 2**40)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"\\:ж{', max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(deadline=None)
@given(VALUES, VALUES, st.booleans(), st.randoms())
def test_any_json_cut_into_any_tokens_gives_each_field_its_own(one, other, escaped, random):
    def cut(value, probability):
        raw = json.dumps(value, ensure_ascii=escaped).encode()
        cuts = sorted({0, len(raw), *(random.randrange(len(raw)) for _ in range(4))})
        return [(raw[start:stop], probability) for start, stop in pairwise(cuts)]

    response = completion('{"a": ', *cut(one, 0.3), ',\n "b": ', *cut(other, 0.6), "}")
    assert judged(response, "a", "b") == ({"a": one, "b": other}, [0.3, 0.6], None)


@settings(deadline=None)
@given(
    st.sampled_from(["token", "bytes", "logprob", "top_logprobs"]), VALUES | st.floats(), st.integers(0, 2)
)
def test_rubbish_in_a_token_never_gives_a_crash_or_a_confidence_that_is_no_probability(key, rubbish, place):
    response = completion('{"a": "', "x", '"}')
    tokens_of(response)[place][key] = rubbish
    with suppress(InputError):
        _, (confidence,), obstacle = judged(response, "a")
        assert obstacle or 0 <= confidence <= 1


def test_the_published_features_are_what_they_are_said_to_be():
    top = np.array([[0.9, 0.05, 0.02, 0.01, 0.01], [0.5, 0.3, 0.1, 0.05, 0.02], [0.7, 0.1, 0.1, 0.05, 0.01]])
    logs = np.log(top)
    entropy = -(top * logs).sum(axis=1)
    (found,) = token_features(np.column_stack([logs[:, 0], logs]), [[(0, 3, 2)]])
    spread, tenth = logs[:, 0].std(), np.percentile(logs[:, 0], 10)
    assert found[:8] == pytest.approx(
        [np.log(3), 0.5, 0.7, spread, tenth, 0.2, entropy.mean(), entropy.max()]
    )
    assert len(found) == len(FEATURES)


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ("ООО  Ромашка", "ооо ромашка\n", True),
        (9.0, "9,00", True),
        (None, "", True),
        ({"a": ["X"]}, {"a": ["x"]}, True),
        ("007", "7", False),
        (["a", "b"], ["b", "a"], False),
        (True, 1, False),
    ],
)
def test_values_are_the_same_whatever_their_case_and_spacing(one, other, equal):
    assert same(one, other) is equal
