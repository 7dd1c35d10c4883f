"""Splitting text in any script into tokens, by offsets: the text itself is never changed."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
import regex

from winnow.core.types import Array

Split: TypeAlias = Literal["words", "spaces"]
LONGEST_TOKEN = 1000  # characters that an encoder reads of one

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
SPACED_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
# A span may end inside a run of letters in scripts without spaces, and in Korean, whose particles
# attach to names. Each of their characters is a token.
_JOINING = rf"[{SPACED_LETTER}--\p{{Hangul}}]"
_TOKEN = {
    "words": regex.compile(rf"{_JOINING}(?:{_JOINING}|\p{{M}})*|(?=\S)\X", regex.V1),
    "spaces": regex.compile(r"\S+"),
}
_JOINED = rf"[^\W_\p{{Hangul}}{_UNSPACED[1:-1]}]"  # nearly _JOINING, in the syntax that users' patterns have
NOT_IN_A_WORD = rf"(?!(?<={_JOINED}){_JOINED})"
_UNSPACED_CHARACTER = regex.compile(_UNSPACED)
_WORD = regex.compile(rf"{SPACED_LETTER}(?:{SPACED_LETTER}|\p{{M}}|['’](?=\p{{L}}))*|{_UNSPACED}\p{{M}}*", regex.V1)
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z][a-z0-9]*)*")  # the same, several times quicker
_SURROGATE = regex.compile(r"[\ud800-\udfff]")


def token_spans(text: str, split: Split) -> list[tuple[int, int]]:
    return [match.span() for match in _TOKEN[split].finditer(text)]


@lru_cache(maxsize=50_000)
def token_offsets(text: str, split: Split) -> Array:
    """The start and end of each token, shape (tokens, 2)."""
    return np.array(token_spans(text, split), dtype=np.int32).reshape(-1, 2)


def tokens(text: str, split: Split) -> list[str]:
    return [text[start:end] for start, end in token_offsets(text, split).tolist()]


def clipped(text: str, split: Split) -> tuple[str, Array]:
    """The text with its tokens cut to LONGEST_TOKEN, and where they then lie in it."""
    bounds = token_offsets(text, split)
    excess = np.maximum(bounds[:, 1] - bounds[:, 0] - LONGEST_TOKEN, 0)
    cuts = bounds[excess > 0].tolist()
    starts, ends = [0, *(end for _, end in cuts)], [*(start + LONGEST_TOKEN for start, _ in cuts), len(text)]
    kept = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return kept, bounds - np.stack([excess.cumsum() - excess, excess.cumsum()], axis=1)


def words(text: str) -> list[str]:
    """Lower-case words without punctuation."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.lower())


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(word))


def count_tokens(text: str) -> int:
    """What a text costs to read: its words, or its characters in a script without spaces."""
    spaced = len(text.split())
    return spaced if text.isascii() else max(spaced, len(_UNSPACED_CHARACTER.findall(text)))


def encodable(text: str) -> str:
    """Replace halves of surrogate pairs, which JSON can carry but UTF-8 cannot. Offsets stay."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def excerpt(text: str, longest: int = 240) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()


def text_digest(text: str) -> str:
    """Short, for noticing that a text has changed."""
    return digest(text).hex()[:12]


def json_digest(content: object) -> str:
    return digest(json.dumps(content, sort_keys=True)).hex()


text_key = lru_cache(maxsize=2**17)(digest)  # for the texts of a pool, which each round meets several times
