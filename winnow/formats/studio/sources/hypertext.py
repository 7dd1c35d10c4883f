"""The HyperText tag."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from winnow.core.text import digest
from winnow.core.types import Unusable
from winnow.formats.studio.sources.base import DISAGREES, OUTSIDE, Json, NoText, Source, offset, unspaced
from winnow.formats.studio.sources.page import Page

_MOST_TAGS = 20_000  # nested, they take a parser a time that grows with their square
_LONGEST_HTML = 10_000_000
_MOST_REOPENED = 1_000_000  # a parser opens each unclosed formatting tag again in every later block
_FORMATTING = re.compile(r"<(/?)(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>]", re.IGNORECASE)
_KEPT_PAGES = 30_000

_pages: dict[tuple[bytes, bool], Page] = {}  # every round reads the pool again, and parsing takes milliseconds a page


@dataclass(frozen=True)
class HyperText(Source):
    """Models read its `Page`. Places are written as `globalOffsets`, from which the editor works out the paths."""

    tag = "hypertext"
    inline: bool = False

    def text_in(self, content: str) -> str:
        if (page := _pages.get(key := (digest(content), self.inline))) is None:
            _check_size(content)
            if len(_pages) >= _KEPT_PAGES:
                _pages.clear()
            page = _pages[key] = Page.of(content, self.inline)
        return page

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


def _check_size(html: str) -> None:
    if len(html) > _LONGEST_HTML or (tags := html.count("<") - html.count("</")) > _MOST_TAGS:
        raise NoText(f"HTML of more than {_MOST_TAGS:,} tags or {_LONGEST_HTML:,} characters (split it)")
    unclosed = 0
    for closing in _FORMATTING.findall(html):
        unclosed = max(unclosed + (-1 if closing else 1), 0)
        if unclosed * tags > _MOST_REOPENED:
            raise NoText("HTML with too many formatting tags that are not closed (close them)")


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
