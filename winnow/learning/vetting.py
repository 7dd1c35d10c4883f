"""What people have shown to be wrong in a user's knowledge."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from winnow.core import metrics
from winnow.core.knowledge import Knowledge, Match, Matcher
from winnow.core.types import Label
from winnow.kinds.base import Kind

_FEWEST_REJECTIONS, _FEWEST_CHECKED = 2, 30
_USEFUL_KAPPA, _USELESS_KAPPA, _USELESS_SCORE = 0.25, 0.15, 5


class Rejection(NamedTuple):
    term: str
    label: str
    rejected: int
    accepted: int


def rejections(kind: Kind, labelled: Sequence[Label], terms: Matcher | None) -> list[Rejection]:
    """Worst first. For a class, a text counts once however often it has the term: one person decided once."""
    if terms is None or not kind.has_labels:
        return []
    accepted, rejected = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for label in labelled:
        for part, name, term in {(*kind.matched([m]), m.label, m.term) for m in terms.matches(label.text)}:
            (accepted if part in label.answer else rejected)[term, name] += 1
    doubtful = [
        Rejection(term, name, count, accepted[term, name])
        for (term, name), count in rejected.items()
        if count >= _FEWEST_REJECTIONS and count > accepted[term, name]
    ]
    return sorted(doubtful, key=lambda one: (one.accepted - one.rejected, one.accepted, one.term, one.label))


@dataclass(frozen=True)
class Distrust:
    terms: frozenset[tuple[str, str]] = frozenset()  # with their labels
    imported: bool = False

    def applied(self, knowledge: Knowledge) -> Knowledge:
        terms = _Vetted(knowledge.terms, self.terms) if knowledge.terms and self.terms else knowledge.terms
        return replace(knowledge, terms=terms, imported={} if self.imported else knowledge.imported)


def distrust(kind: Kind, labelled: Sequence[Label], knowledge: Knowledge) -> Distrust:
    """Imported predictions are set aside while they are clearly no better than another text's would be."""
    terms = frozenset((one.term, one.label) for one in rejections(kind, labelled, knowledge.terms))
    checked = [(label.answer, said) for label in labelled if (said := knowledge.imported.get(label.text))]
    if len(checked) < _FEWEST_CHECKED:
        return Distrust(terms)
    expected, predicted = zip(*checked, strict=True)
    if not kind.has_labels:  # what people write is never quite the same
        return Distrust(terms, kind.score(expected, predicted) < _USELESS_SCORE)
    doubt = 1.2 / len(checked) ** 0.5  # well over a standard error
    return Distrust(terms, metrics.kappa(expected, predicted) < min(_USEFUL_KAPPA - doubt, _USELESS_KAPPA))


@dataclass(frozen=True)
class _Vetted:
    terms: Matcher
    rejected: Collection[tuple[str, str]]

    def matches(self, text: str) -> list[Match]:
        return [match for match in self.terms.matches(text) if (match.term, match.label) not in self.rejected]
