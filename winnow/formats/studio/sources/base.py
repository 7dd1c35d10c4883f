"""What every source does, and the Text tag."""

import dataclasses
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from winnow.core.types import Unusable

Json: TypeAlias = Mapping[str, Any]
Tag: TypeAlias = Literal["text", "hypertext", "paragraphs"]

LONGEST_TEXT = 500_000  # characters
EMBEDDED = re.compile(r"\$([\w.\[\]{}]+)", re.ASCII)  # among other words, exactly as Label Studio's editor reads it
# The browser stores a line break inside a span as a backslash and an n.
_SPACING = re.compile(r"\s|\\[nr]")
OUTSIDE, DISAGREES = "a span lies outside its text", "a span's offsets disagree with its text"


class NoText(Exception):
    """A task whose text cannot be had. The message says why."""


@dataclass(frozen=True)
class Source(ABC):
    """The tag that shows a task's data."""

    tag: ClassVar[Tag]
    name: str
    field: str  # where the text is in the data or, if it starts with a space, a template such as " $a: $b"
    by_url: bool = False
    fetch: Callable[[str], str] | None = dataclasses.field(default=None, compare=False, repr=False)  # an address's text

    @abstractmethod
    def offsets(self, value: Json, text: str) -> tuple[int, int]:
        """Where a result's value lies in the text that `read` returned, not a copy of it. Raises `Unusable`."""

    @abstractmethod
    def address(self, start: int, end: int, text: str) -> dict[str, Any]:
        """The other way."""

    def place(self, value: Json) -> tuple[int, ...]:
        """A result's offsets as they are written, to compare it with another."""
        return offset(value.get("start")), offset(value.get("end"))

    def text_in(self, content: str) -> str:
        """What models read of the content of a task's field. Raises `NoText`."""
        return content

    def content_for(self, text: str) -> str:
        """The other way, with the same offsets."""
        return text

    @property
    def options(self) -> dict[str, Any]:
        """The fields that only its own tag has."""
        shared = {own.name for own in dataclasses.fields(Source)}
        return {name: value for name, value in vars(self).items() if name not in shared}

    @property
    def _is_template(self) -> bool:
        return self.field.startswith(" ")  # exported folders store it so

    @property
    def paths(self) -> list[str]:
        return EMBEDDED.findall(self.field) if self._is_template else [self.field]

    def text_of(self, data: Mapping[str, Any]) -> str:
        """Empty if the task has none."""
        try:
            return self.read(data)
        except NoText:
            return ""

    def read(self, data: Mapping[str, Any]) -> str:
        """The text as annotators see it."""
        text = self._text(data)
        if not text.strip():
            raise NoText(f"no text in the field {self.field.strip()!r}")
        if len(text) > LONGEST_TEXT:
            raise NoText(f"a text of more than {LONGEST_TEXT:,} characters (split it)")
        return text

    def _text(self, data: Mapping[str, Any]) -> str:
        """An uploaded text file's lines may arrive under `$undefined$`."""
        if self._is_template and data.get(self.field) is None:
            parts = [shown(value_at(data, name)) for name in self.paths]
            content = EMBEDDED.sub(lambda name: shown(value_at(data, name[1])), self.field[1:]) * any(parts)
        else:
            value = value_at(data, self.field)
            content = shown(data.get("$undefined$") if value is None else value)
        return self.text_in(self.fetch(content.strip()) if content.strip() and self.fetch else content)

    def data_for(self, content: Any) -> dict[str, Any]:
        """The data of a new task."""
        if self._is_template:  # the content stands for the whole template
            return {self.field: content}
        data = content
        for key in reversed(re.findall(r"[^.\[\]]+", self.field)):
            data = [*[None] * int(key), data] if f"[{key}]" in self.field and key.isdecimal() else {key: data}
        return data if isinstance(data, dict) else {self.field: content}


class Text(Source):
    """Its offsets are code points of the text as it is."""

    tag = "text"

    def offsets(self, value: Json, text: str) -> tuple[int, int]:
        start, end = self.place(value)
        stored = value.get("text")
        return verified(start, end, None if _is_clipped(stored, start, end, text) else stored, text)

    def address(self, start: int, end: int, text: str) -> dict[str, Any]:
        return {"start": start, "end": end, "text": text[start:end]}


def _is_clipped(stored: Any, start: int, end: int, text: str) -> bool:
    """With granularity="word", older editors widened the offsets to whole words, but kept the text as dragged."""
    if not (isinstance(stored, str) and stored.strip() and 0 <= start < end <= len(text)):
        return False
    before, found, after = text[start:end].partition(stored)
    is_whole = not (text[max(start - 1, 0) : start].isalnum() or text[end : end + 1].isalnum())
    return bool(found) and is_whole and not any(map(str.isspace, before + after))


def verified(start: int, end: int, stored: Any, text: str) -> tuple[int, int]:
    """Without the spaces at its edges. `stored` is the span's own text, if it has one."""
    if not 0 <= start < end <= len(text):
        raise Unusable(OUTSIDE)
    marked = text[start:end]
    if isinstance(stored, str) and unspaced(stored) != unspaced(marked):
        raise Unusable(DISAGREES)
    return end - len(marked.lstrip()), start + len(marked.rstrip())


def unspaced(text: str) -> str:
    return _SPACING.sub("", text)


def offset(written: Any) -> int:
    """Tools that pass through a table write 3 as 3.0 or "3". Anything else lies outside every text."""
    whole = re.fullmatch(r"([0-9]{1,12})(\.0*)?", str(written))
    return int(whole[1]) if whole else -1


def value_at(data: Mapping[str, Any], path: str) -> Any:
    if data.get(path) is not None:
        return data[path]
    value: Any = data
    for key in re.findall(r"[^.\[\]]+", path):
        container = {str(i): item for i, item in enumerate(value)} if isinstance(value, list) else value
        value = container.get(key) if isinstance(container, Mapping) else None
    return value


def shown(value: Any) -> str:
    """As a browser writes it."""
    if isinstance(value, list) and not any(isinstance(item, list | Mapping) for item in value):
        return ",".join(map(shown, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value) if isinstance(value, str | int) else ""
