"""What fields are usually called. Their case never matters."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

TEXTS = ("text", "sentence", "content", "document", "review", "source", "$undefined$")
LABELS = ("label", "labels", "class", "category", "sentiment", "topic", "intent")
TARGETS = ("target", "translation")
KNOWN = frozenset({*TEXTS, *LABELS, *TARGETS, "id", "annotation_id"})
BOOK_KEEPING = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "ground_truth"}
)
TOKENS = ("tokens", "words", "token", "word")
TAGS = (
    "ner_tags",
    "ner_tag",
    "tags",
    "tag",
    "ner",
    "bio",
    "iob",
    "entity",
    "labels",
    "label",
    "pos_tags",
    "upos",
    "pos",
)


def first_named(columns: Collection[str], names: Iterable[str]) -> str | None:
    """Of columns that differ only in their case, the one that is spelt as the name is."""
    for name in filter(None, names):
        if found := [column for column in columns if column.lower() == name.lower()]:
            return name if name in found else found[0]
    return None


def lowered(record: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """With those keys in lower case, unless they are there already."""
    return {k.lower() if k.lower() in names and k.lower() not in record else k: value for k, value in record.items()}
