"""The HyperText tag."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from winnow.core.types import Unusable
from winnow.formats.studio.sources.base import DISAGREES, OUTSIDE, Json, NoText, Source, offset, unspaced
from winnow.formats.studio.sources.page import Page

_MOST_TAGS = 20_000  # nested, they take a parser a time that grows with their square
_LONGEST_HTML = 10_000_000


@dataclass(frozen=True)
class HyperText(Source):
    """Models read its `Page`. Places are written as `globalOffsets`, from which the editor works out the paths."""

    tag = "hypertext"
    inline: bool = False

    def text_in(self, content: str) -> str:
        if len(content) > _LONGEST_HTML or content.count("<") - content.count("</") > _MOST_TAGS:
            raise NoText(f"HTML of more than {_MOST_TAGS:,} tags or {_LONGEST_HTML:,} characters (split it)")
        return Page.of(content, self.inline)

    def content_for(self, text: str) -> str:
        return escape(text, quote=False).replace("\n", "<br>")

    def place(self, value: Json) -> tuple[int, ...]:
        """The editor also takes whole numbers in place of paths, and then submits those."""
        given = value.get("globalOffsets")
        return super().place(given if isinstance(given, Mapping) else value)

    def offsets(self, value: Json, text: str) -> tuple[int, int]:
        page, (start, end), stored = _page(text), self.place(value), value.get("text")
        if "startOffset" in value and not value.get("globalOffsets") and offset(value.get("start")) < 0:
            return _only_mention(stored, page)
        if not 0 <= start < end <= page.counted_length:
            raise Unusable(OUTSIDE)
        start, end = page.from_counted(start, end)
        # The editor stores what is displayed, and style sheets may hide a part or change its case.
        marked = iter(unspaced(page[start:end]).casefold())
        if isinstance(stored, str) and not all(character in marked for character in unspaced(stored).casefold()):
            raise Unusable(DISAGREES)
        return start, end

    def address(self, start: int, end: int, text: str) -> dict[str, Any]:
        counted = dict(zip(("start", "end"), _page(text).to_counted(start, end), strict=True))
        paths = {"start": "", "end": "", "startOffset": 0, "endOffset": 0}
        return paths | {"globalOffsets": counted, "text": text[start:end]}


def _page(text: str) -> Page:
    if text and not isinstance(text, Page):
        raise TypeError("Places in HTML need the very text that HyperText read from the task.")
    return text if isinstance(text, Page) else Page.of("", inline=False)


def _only_mention(stored: Any, page: Page) -> tuple[int, int]:
    """For a span that was imported with paths alone."""
    words = stored.replace("\\n", " ").split() if isinstance(stored, str) else []
    found = list(re.finditer(r"\s*".join(map(re.escape, words)), page)) if words else []
    if len(found) != 1:
        raise Unusable("a span in HTML has no globalOffsets, which Update in the editor would add")
    return found[0].span()
