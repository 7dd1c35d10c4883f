"""The text of HTML as people see it, and the same text as Label Studio's editor counts it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from html import escape
from typing import Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

from winnow.core.text import encodable

Words = tuple[list[int], list[int]]  # where each starts, and where each ends

_REMOVED = frozenset({"script", "iframe"})  # by the editor, before it counts
_UNSEEN = frozenset({"style", "title", "desc", "textarea", "select", "datalist", "noembed", "noframes", "rp"})
_BLOCKS = frozenset(
    """address article aside blockquote button caption center dd details dialog dir div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p pre rt section summary table td th tr
    ul""".split()  # noqa: SIM905
)
_STYLED_AWAY = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_VOID = frozenset({"area", "base", "basefont", "br", "hr", "img", "input", "link", "meta"})
_WORD = re.compile(r"\S+")


class Page(str):
    """A line for each block, with single spaces. Pages that read alike may still be counted differently.

    The editor counts the code points of all text nodes, shown or not, one for each <br>, and nothing between blocks.
    """

    _blocks: Sequence[str]  # as counted, with spaces in place of what is not shown

    @classmethod
    def of(cls, html: str, inline: bool) -> Self:
        """In a frame, the styles and titles that it starts with go to the head, which is not counted."""
        blocks = _counted_blocks(_body("<body>" * inline + html))
        page = cls("\n".join(" ".join(words) for block in blocks if (words := block.split())))
        page._blocks = blocks
        return page

    def to_counted(self, start: int, end: int) -> tuple[int, int]:
        return _moved(start, end, self._own_words, self._counted_words)

    def from_counted(self, start: int, end: int) -> tuple[int, int]:
        """Without the spaces at its edges."""
        return _moved(start, end, self._counted_words, self._own_words)

    @property
    def layout(self) -> object:
        return "blocks", self._blocks

    @property
    def counted_length(self) -> int:
        return sum(map(len, self._blocks))

    @cached_property
    def _own_words(self) -> Words:
        return _words([self])

    @cached_property
    def _counted_words(self) -> Words:
        return _words(self._blocks)


def _body(html: str) -> LexborNode | None:
    return LexborHTMLParser(encodable(html), scripting=True).body


def _counted_blocks(body: LexborNode | None) -> list[str]:
    blocks, unseen = [list[str]()], 0
    for node, is_entered in _walk(body):
        if node.is_text_node:
            # The editor decodes entities before the browser joins line ends, so &#13;&#10; is one character too.
            text = (node.text_content or "").replace("\r\n", "\n")
            if node.parent and node.parent.tag == "noscript":
                text = " " * _cleaned_length(text)
            blocks[-1].append(" " * len(text) if unseen else text)
        elif node.tag == "br":
            blocks += [[" "]] * is_entered
        else:
            unseen += _is_unseen(node) * (1 if is_entered else -1)
            blocks += [[]] * (node.tag in _BLOCKS)
    return [text for block in blocks if (text := "".join(block))]


def _walk(root: LexborNode | None) -> Iterator[tuple[LexborNode, bool]]:
    """Each text below it once, and each element on entering and on leaving. Without recursion, for deep pages."""
    node, entered = root.first_child if root else None, list[LexborNode]()
    while node is not None or entered:
        if node is None:
            yield (left := entered.pop()), False
            node = left.next
        elif node.is_element_node and node.tag not in _REMOVED:
            yield node, True
            entered.append(node)
            node = node.first_child
        else:
            if node.is_text_node:
                yield node, True
            node = node.next


def _is_unseen(element: LexborNode) -> bool:
    """The editor drops a `hidden` that has no value."""
    attributes = element.attributes
    return bool(
        element.tag in _UNSEEN or attributes.get("hidden") or _STYLED_AWAY.search(attributes.get("style") or "")
    )


def _cleaned_length(html: str) -> int:
    """To a browser, what <noscript> holds is text. So its tags count, as the editor's sanitizer spells them."""
    length = 0
    for node, is_entered in _walk(_body("<body>" + html)):
        if node.is_text_node:
            length += len(escape(node.text_content or "", quote=False))
        elif is_entered:
            attributes = "".join(_cleaned(name, value or "") for name, value in node.attributes.items())
            length += len(f"<{node.tag}{attributes}" + (" />" if node.tag in _VOID else f"></{node.tag}>"))
    return length


def _cleaned(name: str, value: str) -> str:
    if name == "style":
        value = re.sub(r" ?([:;]) ?", r"\1", " ".join(value.split())).strip(";")
    if name.startswith("on") or (name in ("src", "href") and value.startswith(("data:", "javascript:"))):
        return ""
    quoted = escape(value, quote=False).replace('"', "&quot;")
    return f' {name}="{quoted}"' if value or name == "alt" else ""


def _words(blocks: Sequence[str]) -> Words:
    starts, ends, before = [], [], 0
    for block in blocks:
        for word in _WORD.finditer(block):
            starts.append(before + word.start())
            ends.append(before + word.end())
        before += len(block)
    return starts, ends


def _moved(start: int, end: int, here: Words, there: Words) -> tuple[int, int]:
    """A stretch without any word is empty there."""
    first, last = bisect_right(here[1], start), bisect_left(here[0], end) - 1
    if first > last:
        return 0, 0
    return there[0][first] + max(start - here[0][first], 0), there[1][last] - max(here[1][last] - end, 0)
