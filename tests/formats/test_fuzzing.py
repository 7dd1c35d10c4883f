"""The parsers answer anything with a result or a message."""

import json

import pytest

from tests.formats.fuzzing import FLAT, PARSERS, RULES, TASK, parse

FOUND = [
    ("conll", "1-2\tab\t_\n"),  # only a multiword token
    ("json", "[" + "9" * 5000 + "]"),  # more digits than Python reads
]
ODD = [None, True, -1, 1e400, "", "x", "9" * 5000, "²", "\ud800", [], [[]], [None], {}, {"value": {}}]


@pytest.mark.parametrize(
    ("name", "data"),
    FOUND + [(name, seed) for name in PARSERS for seed in PARSERS[name][2]],
    ids=lambda value: str(value)[:10],
)
def test_what_fuzzing_found_and_started_from(tmp_path, name, data):
    assert parse(name, data, tmp_path) is None


def changed(value):
    """Copies of a JSON value, each with one part of it made odd."""
    yield from ODD
    if isinstance(value, dict):
        yield from (value | {key: odd} for key in value for odd in changed(value[key]))
    elif isinstance(value, list):
        yield from ([*value[:n], odd, *value[n + 1 :]] for n in range(len(value)) for odd in changed(value[n]))


@pytest.mark.parametrize("export", [[TASK], FLAT])
def test_any_one_value_of_an_export_may_be_odd(tmp_path, export):
    crashes = {}
    for content in changed(export):
        try:
            parse("json", json.dumps(content), tmp_path)
        except Exception as error:
            crashes[repr(error)[:80]] = content
    assert list(crashes) == []


def test_so_may_any_one_value_of_a_token_pattern(tmp_path):
    assert {parse("knowledge", json.dumps(odd), tmp_path) for rule in RULES for odd in changed(rule)} == {None}
