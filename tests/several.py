"""A config with several controls, and the sample texts' answers to them."""

from tests.samples import CLASSIFIED, TAGGED
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.forms import served_form
from winnow.settings import Settings

ASKED_OF = TOPICS.labels[0]  # the topic that has a follow-up question


def options(tag, values):
    return "".join(f'<{tag} value="{value}"/>' for value in values)


CONFIG = f"""<View><Text name="text" value="$text"/>
  <Choices name="topic" toName="text">{options("Choice", TOPICS.labels)}</Choices>
  <Labels name="ner" toName="text">{options("Label", ENTITIES.labels)}</Labels>
  <Choices name="who" toName="text" visibleWhen="choice-selected" whenTagName="topic" whenChoiceValue="{ASKED_OF}"
    choice="multiple">{options("Choice", ["somebody"])}</Choices>
  <Choices name="alive" toName="text" perRegion="true" whenLabelValue="PER,LOC">
    {options("Choice", ["yes", "no"])}</Choices>
  <TextArea name="note" toName="text"/></View>"""
FORM = served_form(CONFIG, Settings(control="all"))


def result_of(spans, topic):
    """As the editor submits it. Written out, so that it does not rest on the code under test."""
    result = [part("topic", "choices", choices=[topic])]
    for number, span in enumerate(spans):
        place = {"start": span.start, "end": span.end}
        result.append(part("ner", "labels", **place, labels=[span.label]) | {"id": f"s{number}"})
        if span.label != "ORG":
            alive = "yes" if span.label == "PER" else "no"
            result.append(part("alive", "choices", **place, choices=[alive]) | {"id": f"s{number}"})
    is_somebody = topic == ASKED_OF and any(span.label == "PER" for span in spans)
    return result + [part("who", "choices", choices=["somebody"])] * is_somebody


def part(control, tag, **value):
    return {"from_name": control, "to_name": "text", "type": tag, "value": value}


def said(result, control):
    return [region for region in result if region["from_name"] == control]


GOLD = {x.text: result_of(x.answer, *topic.answer) for x, topic in zip(TAGGED, CLASSIFIED, strict=True)}
