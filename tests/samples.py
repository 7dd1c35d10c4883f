"""The demo's model-labelled texts, in the shapes that tests need."""

from dataclasses import replace

from winnow.demo.projects import ENTITIES, TOPICS, sample_texts
from winnow.formats.config import write_config
from winnow.formats.results import write_result
from winnow.text import token_offsets

TAGGED = [example for _, example in sample_texts()]
STRATEGIES = ("margin", "entropy", "bald", "least-confidence")
SPANS = ENTITIES.problem
CONFIG = write_config(ENTITIES)
GOLD = {example.text: write_result(example.answer, example.text, ENTITIES) for example in TAGGED}


def unlabelled(examples):
    return [replace(example, answer=None) for example in examples]


def export(labelled, pool=()):
    """Tasks as Label Studio's JSON export has them."""
    return [
        {"id": e.id, "data": {"text": e.text}, "annotations": [{"result": GOLD[e.text]}] if e in labelled else []}
        for e in [*labelled, *pool]
    ]


def conll(examples):
    lines = []
    for example in examples:
        for start, end in token_offsets(example.text, "words"):
            span = next((span for span in example.answer if span.start <= start < span.end), None)
            tag = "O" if span is None else f"{'B' if span.start == start else 'I'}-{span.label}"
            lines.append(f"{example.text[start:end]} {tag}")
        lines.append("")
    return "\n".join(lines)


CLASSIFIED = [replace(example, answer=(topic,)) for topic, example in sample_texts()]
CLASSES = TOPICS.problem
