"""HTML and dialogues. The browser tests hold the same samples against the editor."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.shapes import PAGES, TURNS, names_in
from winnow.core.types import Span, Unusable
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import marks, read_result, write_result
from winnow.formats.studio.sources import NoText
from winnow.formats.studio.tasks import read_tasks


def control_on(shown, tag="Labels"):
    return parse_config(f'<View>{shown}<{tag} name="n" toName="t"><Label value="A"/></{tag}></View>')


HTML = control_on('<HyperText name="t" value="$html"/>', "HyperTextLabels")
CHAT = control_on('<Paragraphs name="t" value="$turns" nameKey="who" textKey="said"/>', "ParagraphLabels")
PAGE, DIALOGUE = {"html": "<p>😀 Ann\n   Berg</p> <p>Velm &amp; Velm</p>"}, {"turns": TURNS}
PATHS = {"start": "/p[1]/text()[1]", "end": "/p[1]/text()[1]", "startOffset": 3, "endOffset": 14}


def read(control, data, value):
    text, region = control.source.read(data), {"from_name": "n", "type": control.type}
    answer = read_result([region | {"value": value | {control.type: ["A"]}}], text, control, set())
    return [text[span.start : span.end] for span in answer]


@pytest.mark.parametrize("name", PAGES)
def test_models_read_what_a_page_shows(name):
    assert HTML.source.read({"html": PAGES[name][0]}) == PAGES[name][1]


@pytest.mark.parametrize(
    ("control", "data", "value", "marked"),
    [
        (HTML, PAGE, PATHS | {"globalOffsets": {"start": 2, "end": 13}, "text": "Ann Berg"}, ["Ann Berg"]),
        (HTML, PAGE, PATHS | {"globalOffsets": {"start": 6, "end": 18}, "text": " BERG\\nVELM"}, ["Berg\nVelm"]),
        (HTML, PAGE, {"start": 21, "end": 23}, ["Ve"]),
        (HTML, PAGE, {"start": 5, "end": 8}, []),
        (HTML, PAGE, PATHS | {"text": "Ann Berg"}, ["Ann Berg"]),
        (CHAT, DIALOGUE, {"start": "0", "end": "0", "startOffset": 5, "endOffset": 8, "text": "Zoë"}, ["Zoë"]),
        (CHAT, DIALOGUE, {"start": 2, "end": 3, "startOffset": 8, "endOffset": 4, "text": "AnnBerg"}, ["Ann\nBerg"]),
        (CHAT, DIALOGUE, {"start": "3", "end": "3", "startOffset": 9, "endOffset": 12, "text": "&D"}, ["R&D"]),
    ],
)
def test_places_are_read_in_each_form(control, data, value, marked):
    assert read(control, data, value) == marked


@pytest.mark.parametrize(
    ("control", "data", "value", "reason"),
    [
        (HTML, PAGE, PATHS | {"globalOffsets": {"start": 3, "end": 14}, "text": "Ann Berg"}, "disagree"),
        (HTML, PAGE, PATHS | {"globalOffsets": {"start": 2, "end": 99}}, "outside"),
        (HTML, PAGE, PATHS | {"text": "Velm"}, "no globalOffsets"),
        (HTML, PAGE, {}, "outside"),
        (CHAT, DIALOGUE, {"start": "0", "end": "0", "startOffset": 3, "endOffset": 6, "text": "Zoë"}, "disagree"),
        (CHAT, DIALOGUE, {"start": "2", "end": "2", "startOffset": 9, "endOffset": 14}, "outside"),
        (CHAT, DIALOGUE, {"start": "4", "end": "4", "startOffset": 0, "endOffset": 1}, "outside"),
        (CHAT, DIALOGUE, {}, "outside"),
    ],
)
def test_a_place_that_may_be_wrong_is_not_learned(control, data, value, reason):
    with pytest.raises(Unusable, match=reason):
        read(control, data, value)


@pytest.mark.parametrize(
    ("control", "data", "reason"),
    [
        (HTML, {"html": "<style>p { top: 0 }</style><img src='a'>"}, "no text"),
        (HTML, {"html": "<frameset></frameset>"}, "no text"),
        (HTML, {"html": "<div>" * 20_001 + "x"}, "more than 20,000 tags"),
        (HTML, {"html": "".join(f"<b id={n}>" for n in range(2000)) + "<p>x" * 2000}, "not closed"),
        (CHAT, {"turns": "Hello"}, "no list of turns"),
        (CHAT, {"turns": [{"author": "A", "text": "Hello"}]}, "no text"),
        (CHAT, {}, "no text"),
    ],
)
def test_a_task_without_a_text_says_why(control, data, reason):
    with pytest.raises(NoText, match=reason):
        control.source.read(data)


def test_pages_that_read_alike_keep_their_own_offsets():
    one, other = (HTML.source.read({"html": html}) for html in ("<p>Hi Ossa</p>", "<p>  Hi\n  <b>Ossa</b></p>"))
    results = [write_result(names_in(text), text, HTML) for text in (one, other)]
    assert (one, [marks(result, HTML) for result in results]) == (other, [{(3, 7, "A")}, {(7, 11, "A")}])
    with pytest.raises(TypeError, match="very text"):
        write_result(names_in(one), "Hi Ossa", HTML)


def test_turns_are_part_of_a_place():
    text = CHAT.source.text_in("Ossa\nOssa")
    assert marks(write_result(names_in(text), text, CHAT), CHAT) == {(0, 0, 0, 4, "A"), (1, 0, 1, 4, "A")}


def test_html_around_a_variable_and_texts_at_an_address():
    framed = control_on('<HyperText name="t"><h1>A &amp; $title</h1>$body</HyperText>')
    assert framed.source.read({"title": "B", "body": "<p>C</p>"}) == "A & B\nC"
    files = {"/page": "<p>Hi</p>there", "/chat": json.dumps([{"text": "Hi"}, {"text": "there"}])}
    for tag, address in (("HyperText", "/page"), ("Paragraphs", "/chat")):
        control = control_on(f'<{tag} name="t" value="$at" valueType="url"/>').fetching(files.get)
        assert control.source.read({"at": address}) == "Hi\nthere"


_PIECES = ["<p>", "</p>", "<br>", "<td>", "<table>", "<style>", "</style>", "<noscript>", "&amp;", "<", "\0", "\ud83d"]
_pieces = st.lists(st.sampled_from([*_PIECES, " ", "\n", "\r", "\u00a0", "😀", "a", "bc"]), max_size=12).map("".join)


@given(st.lists(_pieces, max_size=3), st.data())
def test_any_span_is_read_as_it_was_written(parts, data):
    task = {"html": "x" + "".join(parts), "turns": [{"said": part} for part in ["x", *parts]]}
    for control in (HTML, CHAT):
        text = control.source.read(task)
        places = st.sampled_from([place for place, character in enumerate(text) if not character.isspace()])
        first, last = sorted(data.draw(st.tuples(places, places)))
        result = write_result(answer := (Span(first, last + 1, "A"),), text, control)
        assert read_result(result, control.source.read(task), control, set()) == answer
        found = read_tasks([{"id": 1, "data": task, "annotations": [{"result": result}]}], control)
        assert (len(found.labelled), found.notes) == (1, {})
