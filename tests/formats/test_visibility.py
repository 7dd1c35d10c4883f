"""Which controls a config has, and which of them an annotator was shown."""

import pytest

from winnow.core.types import WinnowError
from winnow.formats.studio.config import Refused, all_controls, parse_config

TEXT = '<Text name="t" value="$text"/>'
NAMES = '<Labels name="names" toName="t"><Label value="Person" alias="PER"/><Label value="LOC"/></Labels>'
CHUNKS = '<Labels name="chunks" toName="t"><Label value="NP"/></Labels>'
MOOD = '<Choices name="mood" toName="t"><Choice value="Good" alias="+"/><Choice value="Bad"/></Choices>'
WHY = '<Choices name="why" toName="t" {}><Choice value="a"/><Choice value="b"/></Choices>'


def listed(*parts):
    return {control.name: control for control in all_controls(f"<View>{''.join(parts)}{TEXT}</View>")}


def chosen(name, *choices):
    return {"from_name": name, "type": "choices", "value": {"choices": list(choices)}}


def span(number, label, name="names"):
    return {"id": f"s{number}", "from_name": name, "type": "labels", "value": {"start": 0, "labels": [label]}}


def test_every_control_is_listed_as_learnable_or_refused():
    found = listed(
        WHY.format('perRegion="true"'), '<TextArea name="note" toName="t"/><Number name="n" toName="t"/>', MOOD, NAMES
    )
    assert [name for name, control in found.items() if not isinstance(control, Refused)] == ["names", "mood", "why"]
    assert "free text" in found["note"].reason
    assert "The Number control 'n' is not supported" in found["n"].reason
    assert "of no spans" in listed(WHY.format('perRegion="true"'), MOOD)["why"].reason
    with pytest.raises(WinnowError, match="per region"):
        parse_config("<View>" + WHY.format('perRegion="true"') + f"{NAMES}{TEXT}</View>", "why")


@pytest.mark.parametrize("is_on_view", [False, True])
@pytest.mark.parametrize(
    ("when", "shown"),
    [
        ("", [True, True, True, True]),
        ('visibleWhen="choice-selected" whenTagName="mood"', [False, True, True, False]),
        ('visibleWhen="choice-selected" whenTagName="mood" whenChoiceValue="Good"', [False, True, False, False]),
        ('visibleWhen="choice-selected" whenTagName="mood" whenChoiceValue="+,Bad"', [False, True, True, False]),
        ('visibleWhen="choice-unselected" whenTagName="mood" whenChoiceValue="Bad"', [True, True, False, True]),
        ('whenChoiceValue="Bad"', [False, False, True, False]),
        ('visibleWhen="region-selected" whenLabelValue="LOC"', [False, False, False, True]),
        ('visibleWhen="region-selected" whenTagName="chunks"', [False, False, False, False]),
        ('visibleWhen="no-region-selected"', [True, True, True, True]),
    ],
)
def test_a_control_was_shown_if_its_conditions_hold(when, shown, is_on_view):
    why = f"<View {when}><View>{WHY.format('')}</View></View>" if is_on_view else WHY.format(when)
    results = [[], [chosen("mood", "+")], [chosen("mood", "Bad")], [span(1, "LOC")]]
    assert [listed(NAMES, CHUNKS, MOOD, why)["why"].was_shown(result) for result in results] == shown


@pytest.mark.parametrize(
    ("own", "view", "owners", "asked"),
    [
        ("", "", ("names", "chunks"), ["s1", "s2", "s3"]),
        ('whenLabelValue="PER"', "", ("names",), ["s1"]),
        ("", 'visibleWhen="region-selected" whenTagName="names"', ("names",), ["s1", "s2"]),
        ('whenLabelValue="PER,LOC"', 'visibleWhen="region-selected" whenLabelValue="LOC,NP"', ("names",), ["s2"]),
        ('visibleWhen="choice-selected" whenTagName="mood"', "", ("names", "chunks"), ["s3"]),
    ],
)
def test_a_control_per_region_knows_its_spans(own, view, owners, asked):
    why = f"<View {view}>" + WHY.format(f'perRegion="true" {own}') + "</View>"
    control = listed(NAMES, CHUNKS, MOOD.replace("toName", 'perRegion="true" toName'), why)["why"]
    result = [span(1, "PER"), span(2, "LOC"), span(3, "NP", "chunks")]
    result.append(chosen("mood") | {"id": "s3", "value": {"start": 0, "choices": ["Bad"]}})
    assert (control.per_region.controls, [region["id"] for region in control.asked_of(result)]) == (owners, asked)
    assert (control.was_shown(result), control.was_shown([])) == (True, False)
