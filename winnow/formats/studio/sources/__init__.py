"""The tags that show a task's text: where it lies in the task, and how places in it are written."""

from winnow.formats.studio.sources.base import (
    EMBEDDED,
    LONGEST_TEXT,
    Json,
    NoText,
    Source,
    Tag,
    Text,
    offset,
    shown,
    value_at,
)
from winnow.formats.studio.sources.hypertext import HyperText
from winnow.formats.studio.sources.paragraphs import Paragraphs

__all__ = [
    "EMBEDDED",
    "LONGEST_TEXT",
    "SOURCES",
    "HyperText",
    "Json",
    "NoText",
    "Paragraphs",
    "Source",
    "Tag",
    "Text",
    "offset",
    "shown",
    "value_at",
]

SOURCES: dict[str, type[Source]] = {source.tag: source for source in (Text, HyperText, Paragraphs)}
