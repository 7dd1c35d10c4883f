"""A control that was added to a project later."""

import pytest

from tests.samples import CONFIG, GOLD, TAGGED
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.tasks import read_tasks

BOTH = CONFIG.replace(
    "</View>", '<Choices name="mood" toName="text" choice="multiple"><Choice value="good"/></Choices></View>'
)
TEXT, MOOD = TAGGED[0].text, {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": ["good"]}}
RESULTS = {"m": [MOOD], "s": GOLD[TEXT], "b": [MOOD, *GOLD[TEXT]], "-": []}


@pytest.mark.parametrize(
    ("history", "control", "unasked"),
    [
        ("mmm", "label", 3),
        ("mm-mmmbmbb", "label", 6),
        ("sssssbbs", "mood", 5),
        ("mbbmb", "label", 0),  # both were there from the start
        ("-----s", "label", 0),
    ],
)
def test_annotations_from_before_it_do_not_say_that_nothing_applies(history, control, unasked):
    tasks = [
        {"id": day, "data": {"text": TEXT}, "annotations": [{"result": RESULTS[made], "updated_at": f"2026-01-{day}"}]}
        for day, made in enumerate(history, 10)
    ]
    found = read_tasks(tasks[::-1], parse_config(BOTH, control))
    assert sorted(label.id for label in found.labelled) == [task["id"] for task in tasks[unasked:]]
    assert ([len(tasks) for tasks in found.notes.values()], found.pool) == ([unasked] * bool(unasked), [])


def test_nor_in_a_flat_export(tmp_path):
    rows = "".join(f"{number},{number},It rained {number},good,\n" for number in range(1, 7))
    spans = '7,7,in Rome,good,"[{""start"": 3, ""end"": 7, ""labels"": [""LOC""]}]"\n'
    (tmp_path / "a.csv").write_text(f"id,annotation_id,text,mood,label\n{rows}{spans}")
    assert [label.id for label in read_dataset(tmp_path / "a.csv", parse_config(BOTH)).tasks.labelled] == [7]
