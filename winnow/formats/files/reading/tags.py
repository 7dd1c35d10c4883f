"""A tag for each token as spans: IOB1, IOB2, BIOES, BILOU, BMES, or tags without prefixes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from winnow.core.types import Document, Label, Span
from winnow.formats.files.decoding import FileError

PREFIXED = re.compile(r"[BIESLUM]-.+")
LOOSE_TAG = re.compile(r"O|[BIESLUM][-_].+", re.IGNORECASE | re.ASCII)
_NO_TAG = frozenset({"O", "_"})


class Token(NamedTuple):
    text: str  # empty for one that is white space
    tag: str
    line: int | None


Sentences = Mapping[int, Sequence[Token]]  # by id


def are_prefixed(tags: Iterable[str]) -> bool:
    """However they are spelt."""
    distinct = set(tags)
    return all(map(LOOSE_TAG.fullmatch, distinct)) and any(tag[0] in "BbIi" for tag in distinct)


def respelt(tag: str) -> str:
    """B-per for b_per."""
    return tag[0].upper() + "-" * (len(tag) > 1) + tag[2:]


def spelt_alike(sentences: Sentences) -> Sentences:
    """With prefixes and O in upper case. Among parts of speech a small o is a tag, but never a common one."""
    tags = [token.tag for sentence in sentences.values() for token in sentence]
    if are_prefixed(tags):
        spelling = {tag: respelt(tag) for tag in set(tags) if respelt(tag) != tag}
    else:
        spelling = {"o": "O"} if "O" not in tags and 5 * tags.count("o") > len(tags) else {}
    if not spelling:
        return sentences
    return {n: [t._replace(tag=spelling.get(t.tag, t.tag)) for t in sentence] for n, sentence in sentences.items()}


def text_of(sentence: Iterable[Token]) -> str:
    return " ".join(token.text for token in sentence if token.text)


def labelled(path: Path, sentences: Sentences, merge_runs: bool = False) -> list[Label]:
    """Each sentence with its tokens joined by spaces."""
    prefixed = _has_prefixes(path, sentences)
    return [
        Label(Document(number, text), _spans(sentence, prefixed, merge_runs))
        for number, sentence in sentences.items()
        if (text := text_of(sentence))
    ]


def first_run(path: Path, sentences: Sentences) -> tuple[Token, Token] | None:
    """Two neighbours with one tag, in a file of IO tags. Parts of speech have no O, and are never merged."""
    if _has_prefixes(path, sentences) or not any(t.tag == "O" for some in sentences.values() for t in some):
        return None
    pairs = (pair for sentence in sentences.values() for pair in pairwise(t for t in sentence if t.text))
    return next(((one, other) for one, other in pairs if one.tag == other.tag and one.tag not in _NO_TAG), None)


def _has_prefixes(path: Path, sentences: Sentences) -> bool:
    tagged = [token for sentence in sentences.values() for token in sentence if token.tag not in _NO_TAG]
    tags = {token.tag for token in tagged}
    if "B" in tags and len(tags) > 1 and tags <= set("BIESM"):
        return True
    plain = [token for token in tagged if not PREFIXED.fullmatch(token.tag)]
    if plain and 2 * len(plain) <= len(tagged):
        tag = plain[0].tag
        raise FileError(path, f"the tag {tag!r} lacks the prefix that others have. Write O or B-{tag}.", plain[0].line)
    return not plain


def _spans(sentence: Sequence[Token], prefixed: bool, merge_runs: bool) -> tuple[Span, ...]:
    """Prefixes are read as conlleval reads them. Without prefixes, each token or each run is a span of its own."""
    spans: list[Span] = []
    start, open_label = 0, None
    for text, tag, _ in sentence:
        prefix, label = (tag[0], tag[2:] or "span") if prefixed else ("I" if merge_runs else "S", tag)
        goes_on = prefix in "IMEL" and label == open_label
        if text and tag not in _NO_TAG:
            spans.append(Span(spans.pop().start if goes_on else start, start + len(text), label))
        open_label = label if prefix in "BIM" and tag not in _NO_TAG and (text or goes_on) else None
        start += len(text) + bool(text)
    return tuple(spans)
