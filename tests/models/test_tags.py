import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.core.text import count_tokens, token_offsets, tokens, words
from winnow.core.types import Span
from winnow.models.tagging.scheme import TagScheme


def round_trip(text, spans, split="words"):
    offsets = token_offsets(text, split)
    scheme = TagScheme.fitting([(spans, offsets)])
    return scheme.decode(scheme.encode(spans, offsets), offsets, np.ones(len(offsets)))


@given(st.text(), st.sampled_from(["words", "spaces"]), st.data())
def test_spans_survive_the_trip_to_tags_and_back(text, split, data):
    offsets, spans, position = token_offsets(text, split).tolist(), [], 0
    while position < len(offsets):
        last = data.draw(st.integers(position, min(position + 3, len(offsets) - 1)))
        if label := data.draw(st.sampled_from(["", "A", "B"])):
            spans.append(Span(offsets[position][0], offsets[last][1], label))
        position = last + 1
    assert round_trip(text, spans, split) == tuple(spans)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anna's U.S.\r\ntrip", ["Anna", "'", "s", "U", ".", "S", ".", "trip"]),
        ("👩‍👩‍👧Zoe\u0308\u00a0left", ["👩‍👩‍👧", "Zoe\u0308", "left"]),
        ("我在IBM北京", ["我", "在", "IBM", "北", "京"]),
        ("दिल्ली में", ["दिल्ली", "में"]),
        ("שלום, עולם", ["שלום", ",", "עולם"]),
    ],
)
def test_tokens_in_any_script(text, expected):
    assert tokens(text, "words") == expected


def test_text_without_spaces_costs_its_characters():
    assert (count_tokens("it rained, again"), count_tokens("我在北京")) == (3, 4)


def test_neighbours_with_one_label_stay_apart():
    spans = (Span(0, 5, "LOC"), Span(6, 10, "LOC"))
    assert round_trip("Paris Rome", spans) == spans
    assert not TagScheme.fitting([(spans, token_offsets("Paris Rome", "words"))]).continues.any()


def test_a_span_inside_a_word_takes_the_word():
    assert round_trip("a Parisian cafe", [Span(2, 7, "LOC")]) == (Span(2, 10, "LOC"),)


@given(st.text("aZ9' _-."))
def test_the_quick_way_to_words_agrees_with_the_general_one(text):
    assert [*words(text), "é"] == words(f"{text} é")
