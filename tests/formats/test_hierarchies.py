"""Taxonomies, nested choices and ratings."""

import pytest

from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks

TREE = (
    '<Choice value="Life" alias="L"><Choice value="Plant"><Choice value="Oak"/></Choice><Choice value="Cat"/></Choice>'
    '<Choice value="Rock"/>'
)
LEAVES = ("L > Plant > Oak", "L > Cat", "Rock")
OAK, CAT = [["L", "Plant"], ["L", "Plant", "Oak"]], [["L", "Cat"]]
NESTED, SEVERAL = 'allowNested="true"', 'allowNested="true" choice="multiple"'


def learned(tag, attributes, value, inner=TREE, data=None):
    config = f'<View><Text name="t" value="$text"/><{tag} name="c" toName="t" {attributes}>{inner}</{tag}></View>'
    result = [{"from_name": "c", "to_name": "t", "type": tag.lower(), "value": {tag.lower(): value}}]
    tasks = [{"id": 1, "data": {"text": "Moss"} | (data or {}), "annotations": [{"result": result}]}]
    control = parse_config(config).with_labels_of(tasks)
    return control, read_tasks(tasks, control), result


@pytest.mark.parametrize(
    ("tag", "attributes", "value", "answer"),
    [
        ("Taxonomy", "", [["L"]], ("L",)),
        ("Taxonomy", "", [["L", "Plant"], ["Rock"]], ("L > Plant", "Rock")),
        ("Taxonomy", 'maxUsages="1"', [["L", "Cat"]], ("L > Cat",)),
        ("Choices", NESTED, [["Rock"]], ("Rock",)),
        ("Choices", NESTED, OAK, ("L > Plant > Oak",)),
        ("Choices", NESTED, [["L"], *OAK, *CAT], ("L",)),
        ("Choices", SEVERAL, [["L"], *OAK, *CAT], ("L > Cat", "L > Plant > Oak")),
        ("Choices", SEVERAL, [*CAT, ["Rock"]], ("L > Cat", "Rock")),
    ],
)
def test_paths_are_learned_and_written_as_the_editor_stores_them(tag, attributes, value, answer):
    control, found, result = learned(tag, attributes, value)
    assert ([label.answer for label in found.labelled], found.notes) == ([answer], {})
    assert write_result(answer, "Moss", control) == result
    assert control.labels == (*LEAVES, *(label for label in answer if label not in LEAVES))


def test_a_parent_keeps_its_title_and_is_no_answer_where_only_leaves_are():
    control = learned("Taxonomy", "", [["L"]])[0]
    assert (control.names[-1], control.with_labels(("L > Plant",)).titles) == ("Life", ("Plant",))
    control, found, _ = learned("Taxonomy", 'leafsOnly="true"', [["L"]])
    assert (control.labels, found.labelled, len(found.notes)) == (LEAVES, [], 1)


@pytest.mark.parametrize(
    ("tag", "attributes", "value"), [("Taxonomy", "", [["a"]]), ("Choices", NESTED, [["a"], ["a", "b"], ["a", "c"]])]
)
def test_a_hierarchy_from_task_data(tag, attributes, value):
    data = {"tree": [{"value": "a", "children": [{"value": "b"}, {"value": "c"}]}]}
    control, found, result = learned(tag, f'value="$tree" {attributes}', value, "", data)
    assert found.labelled[0].answer == ("a",)
    assert (write_result(("a",), "Moss", control, data), write_result(("a",), "Moss", control, {})) == (result, [])


@pytest.mark.parametrize(("stars", "answers"), [(3, [("3",)]), (3.0, [("3",)]), (0, []), (4, [])])
def test_a_rating_is_a_class(stars, answers):
    control, found, _ = learned("Rating", 'maxRating="3"', stars, "")
    assert (control.labels, [label.answer for label in found.labelled]) == (("1", "2", "3"), answers)
    assert write_result(("3",), "Moss", control)[0]["value"] == {"rating": 3}
