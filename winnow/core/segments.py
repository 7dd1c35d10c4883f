"""Cutting a text into pieces that a translator can take, and pairing them with those of its translation."""

from collections.abc import Iterator
from itertools import accumulate

import regex

from winnow.core.types import TextPair

# Sizes are UTF-8 bytes, which follow the number of subwords in any script.
_LONGEST_PIECE = 400
_LONGEST_PAIR = 1000  # each side
# A full stop after an initial, a title such as "Mr" or a short number ("am 3. Mai") ends no sentence.
_SENTENCE_END = regex.compile(
    r"""(?<!\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|Sra?|Nr|No|vs|\d{1,2}))\.["'”’»)]*\s+(?=[^\p{Ll}\s])
    | [!?؟।…]["'”’»)]*\s+(?=[^\p{Ll}\s]) | [。！？][」』”）]*\s* | [\r\n]\s*""",
    regex.X,
)
_CUTS = [regex.compile(pattern, regex.S) for pattern in (r"[,;:]\s+|[，、；]", r"\s+", r"\X", r".")]
_LETTER = regex.compile(r"\p{L}")


def pieces(text: str) -> list[str]:
    """Sentences, of which a very long one is cut at clauses or words. Joined, they are the text again."""
    return [piece for sentence in _sentences(text) for piece in _shortened(sentence)]


def has_words(piece: str) -> bool:
    return bool(_LETTER.search(piece))


def aligned(source: str, target: str) -> list[TextPair | None]:
    """A text and its translation as pairs to train on. None stands for a part that is too long, and has no cut."""
    first, second = ([part for part in _sentences(text) if part.strip()] for text in (source, target))
    stretches, pairs = [(first, second)], list[TextPair | None]()
    while stretches:
        first, second = stretches.pop()
        pair = ("".join(first).strip(), "".join(second).strip())
        longest = max(map(_size, pair))
        if min(len(first), len(second)) > 1 and (len(first) == len(second) or longest > _LONGEST_PIECE):
            here, there = _matching_cuts(first, second)
            stretches += [(first[here:], second[there:]), (first[:here], second[:there])]
        elif all(pair):
            pairs.append(pair if longest <= _LONGEST_PAIR else None)
    return pairs


def _matching_cuts(first: list[str], second: list[str]) -> tuple[int, int]:
    """Sentence ends near the middle that lie equally far into both sides."""
    middle = len(first) // 2
    if len(first) == len(second):
        return middle, middle
    ours, theirs = _shares(first), _shares(second)
    near = range(max(1, middle - 2), min(len(first), middle + 3))
    return min(
        ((here, there) for here in near for there in range(1, len(second))),
        key=lambda cuts: abs(ours[cuts[0]] - theirs[cuts[1]]),
    )


def _shares(sentences: list[str]) -> list[float]:
    ends = list(accumulate(map(len, sentences), initial=0))
    return [end / ends[-1] for end in ends]


def _sentences(text: str) -> list[str]:
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def _shortened(sentence: str) -> Iterator[str]:
    start = 0
    while _size(head := sentence[start : start + _LONGEST_PIECE + 1]) > _LONGEST_PIECE:
        head = head[: len(head) * _LONGEST_PIECE // _size(head)]
        ends = (max((match.end() for match in cut.finditer(head)), default=0) for cut in _CUTS)
        end = next(end for end in ends if 3 * end >= len(head))
        yield head[:end]
        start += end
    if head:
        yield head


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))
