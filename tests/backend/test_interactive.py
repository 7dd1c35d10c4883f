"""Marking one mention marks the others in that task."""

import pytest

from tests.backend.test_routes import Backend
from tests.samples import CONFIG
from winnow.backend.http import interactive
from winnow.backend.state.records import Manifest
from winnow.backend.studio.client import LabelStudio
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.config import write_config

TEXT = "Velm saw Velm, Velmont and Velm Bank."  # Velm is at 0, 9 and 27


def span(start, end, label="LOC", origin="manual"):
    names = {"from_name": ENTITIES.name, "to_name": ENTITIES.source.name}
    return names | {"type": "labels", "origin": origin, "value": {"start": start, "end": end, "labels": [label]}}


def filled(start, end, label="LOC"):
    return span(start, end, label, "prediction")


@pytest.fixture
def backend(tmp_path):
    backend = Backend(tmp_path)
    backend.setup()
    return backend


def call(backend, *on_screen, text=TEXT, config=CONFIG, number=1, **stored):
    task = {"id": number, "data": {"text": text}} | {key: [{"result": result}] for key, result in stored.items()}
    body = {"project": "1.17", "label_config": config, "tasks": [task], "params": {"context": {"result": on_screen}}}
    (entry,) = backend.post("/predict", body).json["results"]
    return entry["result"]


def added(*arguments, **options):
    return [(r["value"]["start"], r["value"]["end"], *r["value"]["labels"]) for r in call(*arguments, **options)]


def test_the_other_mentions_are_marked_once(backend):
    first, second = call(backend, span(0, 4))
    assert first == filled(9, 13) | {"value": {"start": 9, "end": 13, "text": "Velm", "labels": ["LOC"]}}
    assert second["value"]["start"] == 27
    assert added(backend, span(0, 4), filled(9, 13), filled(27, 31), span(15, 22)) == []
    assert added(backend, span(0, 4), number=2) == [(9, 13, "LOC"), (27, 31, "LOC")]


def test_what_was_removed_stays_away(backend):
    call(backend, span(0, 4))
    assert added(backend, span(0, 4), filled(27, 31)) == added(backend, span(0, 4)) == added(backend) == []
    assert added(backend, span(9, 13)) == []


def test_a_restarted_server_goes_by_the_draft_and_the_screen(backend, tmp_path):
    assert added(Backend(tmp_path), span(0, 4), drafts=[span(0, 4)]) == []
    assert added(Backend(tmp_path), span(0, 4), span(27, 31), drafts=[span(0, 4)]) == []
    assert added(Backend(tmp_path), span(0, 4), filled(27, 31)) == []
    assert added(Backend(tmp_path), span(0, 4), annotations=[span(0, 4)]) == []


def test_no_span_of_any_label_is_overlapped(backend):
    assert added(backend, span(0, 4), predictions=[span(27, 36, "ORG")]) == [(9, 13, "LOC")]
    assert added(backend, span(0, 4), drafts=[span(27, 36, "ORG")], number=2) == [(9, 13, "LOC")]
    call(backend, span(27, 36, "ORG"), number=3)
    call(backend, number=3)
    assert added(backend, span(0, 4), number=3) == [(9, 13, "LOC")]


def test_a_suggestion_is_not_spread_and_does_not_come_back(backend):
    assert added(backend, filled(0, 4), predictions=[span(0, 4)]) == []
    assert added(backend, span(9, 13), predictions=[span(0, 4)]) == [(27, 31, "LOC")]


def test_relabelling_changes_no_other_span_and_fills_free_places(backend):
    call(backend, span(0, 4))
    assert added(backend, span(0, 4, "PER")) == added(backend, span(9, 13, "ORG", "prediction-changed")) == []
    corrected = span(0, 4, "PER", "prediction-changed")
    assert added(backend, corrected, predictions=[span(0, 4), span(9, 13)], number=2) == [(27, 31, "PER")]


@pytest.mark.parametrize(
    ("text", "marked", "others"),
    [
        ("😀 Velm 👨‍👩‍👧 Velm", (2, 6), [(13, 17)]),
        ("北京很大，我爱北京。", (0, 2), [(7, 9)]),
        ("New Velm or New\nVelm", (0, 9), [(12, 20)]),
        ("Apple sells no apple. APPLE!", (0, 5), [(22, 27)]),
        ("Take aspirin. Aspirin helps.", (5, 12), [(14, 21)]),
        ("Velmont and Velm", (0, 4), []),
        ("C++ or Cxx or C++", (0, 3), [(14, 17)]),
    ],
)
def test_what_counts_as_another_mention(backend, text, marked, others):
    assert added(backend, span(*marked), text=text) == [(*other, "LOC") for other in others]


def test_a_text_by_address(backend, monkeypatch):
    monkeypatch.setattr(LabelStudio, "download", lambda self, path, most: TEXT.encode())
    config = CONFIG.replace("<Text ", '<Text valueType="url" ')
    assert len(added(backend, span(0, 4), text="/data/upload/1/a.txt", config=config)) == 2


def test_blind_tasks_and_projects_without_suggestions_get_nothing(backend):
    backend.folder.write(Manifest(evaluation=[1]))
    assert added(backend, span(0, 4)) == []
    assert added(backend, span(0, 4), number=2, config=write_config(TOPICS)) == []
    backend.setup(extra_params={"suggestions": "never"})
    assert added(backend, span(0, 4), number=3) == []


def test_odd_results_add_nothing(backend):
    odd = [None, {}, span(0, 4) | {"value": 3}, span(30, 99), span(4, 5), span(0, 4, "UNKNOWN")]
    assert added(backend, *odd, drafts=None, predictions="x") == []


def test_answers_and_state_are_bounded(backend, monkeypatch):
    assert len(added(backend, span(0, 1), text="a " * 500)) == 100
    monkeypatch.setattr(interactive, "_REMEMBERED_TASKS", 2)
    assert [bool(added(backend, span(0, 4), number=number)) for number in (2, 3, 2, 4, 2, 3)] == [1, 1, 0, 1, 0, 1]
