"""The Paragraphs tag."""

import json
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

from winnow.formats.studio.sources.base import Json, NoText, Source, offset, shown, value_at, verified

_COLLAPSED = re.compile(r"[ \t\r\n]+")


class Dialogue(str):
    """Each turn starts a line, without its author. A turn may have line breaks of its own."""

    _turns: Sequence[str]
    _starts: Sequence[int]

    @classmethod
    def of(cls, turns: Sequence[str]) -> Self:
        dialogue = cls("\n".join(turns))
        dialogue._turns, dialogue._starts = turns, [*accumulate((len(turn) + 1 for turn in turns[:-1]), initial=0)]
        return dialogue

    @property
    def layout(self) -> object:
        return "turns", self._turns

    def to_turn(self, place: int) -> tuple[int, int]:
        """Its turn, and how many UTF-16 units into it."""
        turn = bisect_right(self._starts, place) - 1
        return turn, len(_utf16(self[self._starts[turn] : place])) // 2

    def from_turn(self, turn: int, units: int) -> int:
        """-1 if there is no such place."""
        if not 0 <= turn < len(self._turns) or not 0 <= 2 * units <= len(_utf16(self._turns[turn])):
            return -1
        return self._starts[turn] + len(_cut(self._turns[turn], 0, units))

    def retold(self, first: int, before: int, last: int, through: int) -> str:
        """The text that the editor gives a span that it has loaded: it cuts the turns after collapsing their spaces."""
        turns = [_COLLAPSED.sub(" ", turn).strip(" ") for turn in self._turns[first : last + 1]]
        if turns:
            turns[-1] = _cut(turns[-1], 0, through)
            turns[0] = _cut(turns[0], before, None)
        return "".join(turns)


@dataclass(frozen=True)
class Paragraphs(Source):
    tag = "paragraphs"
    name_key: str = "author"
    text_key: str = "text"
    by_time: bool = False  # with contextScroll, the editor sorts the turns before it numbers them

    def text_in(self, content: str) -> str:
        return self._dialogue(self._turns_in(content))

    def data_for(self, content: Any) -> dict[str, Any]:
        return super().data_for(self._turns_in(shown(content)))

    def place(self, value: Json) -> tuple[int, ...]:
        return tuple(offset(value.get(key)) for key in ("start", "startOffset", "end", "endOffset"))

    def offsets(self, value: Json, text: str) -> tuple[int, int]:
        first, before, last, through = self.place(value)
        if "startOffset" not in value and "text" in value:  # as in the table that `winnow dataset` writes
            return verified(first, last, value["text"], text)
        dialogue = _as_read(text)
        stored = None if value.get("text") == dialogue.retold(first, before, last, through) else value.get("text")
        return verified(dialogue.from_turn(first, before), dialogue.from_turn(last, through), stored, text)

    def address(self, start: int, end: int, text: str) -> dict[str, Any]:
        """The editor draws nothing unless the turns' numbers are strings."""
        (first, before), (last, through) = map(_as_read(text).to_turn, (start, end))
        return {
            "start": str(first),
            "end": str(last),
            "startOffset": before,
            "endOffset": through,
            "text": text[start:end],
        }

    def _text(self, data: Mapping[str, Any]) -> str:
        turns = value_at(data, self.field)
        if self.by_url and isinstance(turns, str) and (address := turns.strip()):
            if not self.fetch:
                return address
            turns = _decoded(self.fetch(address))
        if turns and not _are_turns(turns):
            raise NoText(f"no list of turns in the field {self.field!r}")
        return self._dialogue(turns or [])

    def _dialogue(self, turns: Sequence[Json]) -> Dialogue:
        return Dialogue.of(
            [shown(turn.get(self.text_key)) for turn in (sorted(turns, key=_time) if self.by_time else turns)]
        )

    def _turns_in(self, content: str) -> list[Json]:
        """The turns as JSON, or else one turn a line."""
        if _are_turns(turns := _decoded(content)):
            return turns
        return [{self.name_key: "", self.text_key: line} for line in content.split("\n")]


def _as_read(text: str) -> Dialogue:
    if text and not isinstance(text, Dialogue):
        raise TypeError("Places in a dialogue need the very text that Paragraphs read from the task.")
    return text if isinstance(text, Dialogue) else Dialogue.of([])


def _are_turns(turns: Any) -> bool:
    return isinstance(turns, list) and all(isinstance(turn, Mapping) for turn in turns)


def _decoded(content: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content


def _time(turn: Json) -> tuple[bool, float, float]:
    """To the editor a start of 0 is none, and such turns come last."""
    start, end, duration = (
        n if isinstance(n := turn.get(key), int | float) else 0 for key in ("start", "end", "duration")
    )
    return not start, start, start and (end or start + duration)


def _cut(text: str, start: int, end: int | None) -> str:
    """As JavaScript does."""
    return _utf16(text)[2 * start : None if end is None else 2 * end].decode("utf-16-le", "surrogatepass")


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
