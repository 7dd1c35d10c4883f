"""Winnow's own annotations, as Label Studio lists them."""

import pytest

from tests.samples import GOLD, TAGGED
from winnow.demo.projects import ENTITIES
from winnow.formats.studio.marks import WINNOW_IMPORT_ID, marked
from winnow.formats.studio.tasks import read_tasks

TEXT = TAGGED[0].text
STAMPS = {"created_at": "2026-01-01T10:00:00.000100Z", "updated_at": "2026-01-01T10:00:00.000200Z"}
COPIED = {"result": marked(GOLD[TEXT], 0.9), "lead_time": None, "updated_by": None, **STAMPS}
POSTED = COPIED | {"result": [], "import_id": WINNOW_IMPORT_ID, "updated_by": 1}


def read(*annotations):
    return read_tasks([{"id": 1, "data": {"text": TEXT}, "annotations": list(annotations)}], ENTITIES)


@pytest.mark.parametrize("annotation", [COPIED, POSTED, POSTED | {"result": COPIED["result"]}])
def test_it_is_no_label_and_no_skip(annotation):
    found = read(annotation)
    assert (len(found.by_winnow), found.labelled, found.pool, found.skipped, found.counts) == (1, [], [], 0, {})


@pytest.mark.parametrize(
    "annotation",
    [
        COPIED | {"updated_by": 1},
        COPIED | {"ground_truth": True},
        POSTED | {"updated_at": "2026-01-01T10:00:01Z"},
        POSTED | {"lead_time": 0},
        POSTED | {"result": GOLD[TEXT]},
        POSTED | {"import_id": 7},
    ],
)
def test_what_a_person_has_saved_is_theirs(annotation):
    assert (len(read(annotation).labelled), read(annotation).by_winnow) == (1, [])


def test_a_persons_annotation_beside_it_is_the_label():
    found = read({"result": GOLD[TEXT], "lead_time": 2}, POSTED)
    assert ([label.answer for label in found.labelled], found.overruled, found.by_winnow) == (
        [TAGGED[0].answer],
        {},
        [],
    )
