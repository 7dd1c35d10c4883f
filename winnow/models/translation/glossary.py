"""What a glossary asks of one sentence's draft."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from winnow.core.knowledge import Matcher
from winnow.core.text import SPACED_LETTER, is_unspaced

_SHORTEST_INFLECTED, _LONGEST_ENDING = 3, 2  # letters
# Tags, templates' fields, and whatever is glued together like an address, a file's name or an identifier.
_CODE = regex.compile(
    r"</?[A-Za-z][^<>]*>|\{+[^{}]*\}+|%\(\w+\)|[$@#]\w+|[\w-]++(?:(?:[.@\\]|://)[\w-]++)++(?:/[\w/?=&.%#-]*)?|\w*_\w*",
    regex.ASCII,
)


@dataclass(frozen=True)
class Demand:
    """A stretch of the source, and the translations of which one must be written."""

    start: int
    end: int
    targets: tuple[str, ...]


def demands(sentence: str, glossary: Matcher | None) -> list[Demand]:
    """A glossary's labels are its target terms. A part of a piece of code is no term."""
    places = groupby(glossary.matches(sentence) if glossary else (), lambda match: (match.start, match.end))
    code = [match.span() for match in _CODE.finditer(sentence)]
    return [
        Demand(start, end, tuple(match.label for match in matches))
        for (start, end), matches in places
        if not any(first <= start and end <= last and (first, last) != (start, end) for first, last in code)
    ]


def unmet(wanted: Sequence[tuple[str, ...]], draft: str) -> set[tuple[str, ...]]:
    """Each is wanted as often as it is listed."""
    return {targets for targets, times in Counter(wanted).items() if sum(_uses(t, draft) for t in targets) < times}


def steered(sentence: str, replaced: Sequence[Demand]) -> str:
    """With the target terms in place of the source's. A translator tends to copy them, and to fit its words to them."""
    for demand in reversed(replaced):
        before, term, after = sentence[: demand.start], demand.targets[0], sentence[demand.end :]
        gaps = [" " * (side.isalnum() and not is_unspaced(term)) for side in (before[-1:], after[:1])]
        sentence = before + gaps[0] + (term if before else capitalised(term)) + gaps[1] + after
    return sentence


def capitalised(term: str) -> str:
    """As it starts a sentence. A term with capitals of its own, such as iPhone, stays."""
    first = term.split()[0]
    return term[0].upper() + term[1:] if first.islower() else term


def _uses(term: str, draft: str) -> int:
    """As a word of its own, which may have an ending: Hunde has Hund, and Schäferhund has not."""
    spelled = "|".join(map(regex.escape, {term, capitalised(term), term.upper()}))
    ending = _LONGEST_ENDING * (len(term) >= _SHORTEST_INFLECTED)
    before = f"(?<!{SPACED_LETTER})" * _is_spaced(term[0])
    after = f"(?!{SPACED_LETTER}{{{ending + 1}}})" * _is_spaced(term[-1])
    return len(regex.findall(f"{before}(?:{spelled}){after}", draft, flags=regex.V1))


def _is_spaced(character: str) -> bool:
    return character.isalnum() and not is_unspaced(character)
