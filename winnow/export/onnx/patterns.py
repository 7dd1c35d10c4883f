"""Winnow's ways of splitting text, for Python's own `re`. Spelled out, they do not depend on its Unicode tables."""

import sys
from functools import cache

import regex

from winnow.core import text
from winnow.selection import terms

_CLASS = regex.compile(r"(\[(?:\\.|[^][\\]|(?1))*\])|\\p\{[^}]+\}|\\[wWsS]")
# What `\X` matches: an extended grapheme cluster, after Unicode's Annex 29.
_HANGUL = r"\p{GCB=L}*(?:\p{GCB=V}+|\p{GCB=LV}\p{GCB=V}*|\p{GCB=LVT})\p{GCB=T}*|\p{GCB=L}+|\p{GCB=T}+"
_EMOJI = r"\p{Extended_Pictographic}(?:\p{GCB=Extend}*\p{GCB=ZWJ}\p{Extended_Pictographic})*"
_CORE = rf"{_HANGUL}|\p{{GCB=RI}}{{2}}|{_EMOJI}|[^\p{{GCB=Control}}\r\n]"
_ATTACHED = r"(?<=\p{InCB=Linker})\p{InCB=Extend}*\p{InCB=Consonant}|[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]"
_CHARACTER = rf"\p{{GCB=Prepend}}*(?:{_CORE})(?:{_ATTACHED})*|\r\n|(?s:.)"


def token_patterns(split: text.Split) -> dict[str, str]:
    """`re` has no `\\X`. In its place a token is empty, and the script takes it to the end of its `character`."""
    return {"token": _plain(text._TOKEN[split].pattern.removesuffix(r"\X")), "character": _plain(_CHARACTER)}


def term_patterns() -> dict[str, str]:
    used = {"punctuation": terms._MARKUP_OR_PUNCTUATION, "word": text._WORD, "unspaced": text._UNSPACED_CHARACTER}
    return {name: _plain(compiled.pattern) for name, compiled in used.items()}


def _plain(pattern: str) -> str:
    return _CLASS.sub(lambda match: _ranges(match[0]), pattern)


@cache
def _ranges(character_class: str) -> str:
    runs = regex.finditer(f"(?V1){character_class}+", _every_character())
    return "[" + "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs) + "]"


@cache
def _every_character() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
