"""What a term list finds, and that no pattern can hang it."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.core import patterns
from winnow.core.knowledge import Match
from winnow.core.patterns import Pattern
from winnow.core.term_list import TermList
from winnow.core.types import WinnowError


def found(matcher, text):
    return [text[match.start : match.end] for match in matcher.matches(text)]


def of_patterns(*sources):
    return TermList([("Paris", "LOC")], [Pattern.checked(s, "X", f"a.csv, line {n}") for n, s in enumerate(sources, 2)])


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("york", "York, YORK, Yorkshire, newyork", ["York", "YORK"]),
        ("New York", "New \t\n York, NEW\u00a0YORK, new york, NewYork", ["New \t\n York", "NEW\u00a0YORK"]),
        ("New York", "off to new york", ["new york"]),
        ("US", "Tell us about the US", ["US"]),
        ("US", "tell us", []),
        ("NASA", "ask nasa", ["nasa"]),
        (".net", "It fell. Net sales of .NET rose", [".NET"]),
        ("St. Louis", "St.Louis and St. Louis", ["St.Louis", "St. Louis"]),
        ("O'Neil", "O’Neil's", ["O’Neil"]),
        ("café", "😀 İİ Cafe\u0301 cafe", ["Cafe\u0301"]),
        ("Große Straße", "Die GROSSE STRASSE", ["GROSSE STRASSE"]),
        ("北京", "我在北京工作", ["北京"]),
        ("서울", "서울에서", ["서울"]),
    ],
)
def test_where_a_term_matches(term, text, expected):
    assert found(TermList([(term, "X")]), text) == expected


def test_one_stretch_may_have_two_labels_unless_its_case_decides():
    terms = TermList([("Apple", "ORG"), ("apple", "FOOD"), ("Jordan", "PER"), ("Jordan", "LOC"), ("Jordan", "PER")])
    assert terms.matches("Apple apple Jordan") == (
        Match(0, 5, "ORG", "Apple"),
        Match(6, 11, "FOOD", "apple"),
        Match(12, 18, "PER", "Jordan"),
        Match(12, 18, "LOC", "Jordan"),
    )


def test_split_by_spaces_leaves_a_token_whole():
    assert TermList([("Paris", "LOC")], split="spaces").matches("Paris-Nord Paris") == (Match(11, 16, "LOC", "Paris"),)


LETTERS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join)


@given(st.lists(LETTERS, max_size=6), st.lists(LETTERS, max_size=5).map(" ".join))
def test_the_leftmost_wins_and_then_the_longest(terms, text):
    expected, place = [], 0
    while place < len(text):
        longest = max((term for term in terms if text.startswith(term, place)), key=len, default="")
        expected += [(place, longest)] if longest else []
        place += len(longest) + 1
    assert [(m.start, m.term) for m in TermList((term, "X") for term in terms).matches(text)] == expected


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (r"\d{3}", "1234 567 a890", ["567"]),
        ("cat|category", "a category", ["category"]),
        (r"(?i)order \d+ ?", "ORDER 12 is late", ["ORDER 12"]),
        (r"Paris \d+", "Paris 2024 in Paris", ["Paris 2024", "Paris"]),
        (r"\d+元", "花了30元钱", ["30元"]),
        (r"([A-Z][a-z]+ )+Inc", "at Big Blue Inc.", ["Big Blue Inc"]),
        (r"(\d{1,3}\.){3}\d{1,3}", "at 10.0.0.1.", ["10.0.0.1"]),
    ],
)
def test_a_pattern_matches_whole_tokens(source, text, expected):
    assert found(of_patterns(source), text) == expected


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("(a+)+$", "hours"),
        (r"(\w+\s?)*x", "hours"),
        ("(a|aa)+$", "hours"),
        ("a*", "empty string"),
        (r"\b", "empty string"),
        ("((a{1000}){1000}){1000}", "multiply"),
        ("(" * 40 + "a" + ")+" * 40, "multiply"),
        ("a{4000000000}", "multiply"),
        ("(?R)a", "calls itself"),
        ("(a", "not a valid"),
        ("(" * 450 + "a" + ")" * 450, "not a valid"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_pattern_is_refused(source, reason):
    with pytest.raises(WinnowError, match=reason):
        of_patterns(source)


def test_a_pattern_that_hangs_on_one_text_is_switched_off_and_named(caplog):
    terms = of_patterns(r"\d+", "<>(?:-|--)+$")
    assert found(terms, "7 <>-") == ["7", "<>-"]
    assert found(terms, "Paris 7 <>" + "-" * 80 + "!") == ["Paris", "7"]
    assert found(terms, "7 <>-") == ["7"]
    (message,) = terms.switched_off
    assert message.startswith("a.csv, line 3: the pattern is too slow") and message in caplog.text


def test_so_is_one_that_is_a_little_slow_on_every_text(monkeypatch):
    terms = of_patterns(r"\d+", "x")
    clock = itertools.accumulate(itertools.cycle([0, 0, 0, 0.01]))  # read before and after each pattern
    monkeypatch.setattr(patterns.time, "thread_time", lambda: next(clock) if not terms.switched_off else 0)
    answers = [found(terms, f"x {number}") for number in range(200)]
    assert (answers[50], answers[150]) == (["x", "50"], ["150"])
    assert [message[:13] for message in terms.switched_off] == ["a.csv, line 3"]
