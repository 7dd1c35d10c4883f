"""A term list as partial labels, from which a tagger learns to find the names that are not on it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from winnow.core.knowledge import TERMS, Match, Matcher
from winnow.core.protocols import Model
from winnow.core.text import Split, token_offsets
from winnow.core.types import Answer, Document, Label, Span
from winnow.selection.pools import fitting
from winnow.teachers.guesses import readable
from winnow.teachers.spans import GLUE, TAUGHT_TOKENS, all_but, earned

_HALVING_LABELS = 50  # with so many, the matches weigh half
_SEARCHED_TOKENS = 400_000
_CAPITALISED_SHARE = 0.9  # of the matches, if the list is one of names
_OUTSIDE_SHARE = 0.1  # of the words that could be on another list: most are not, and something must say so


def spans_of(matches: Iterable[Match]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(Span(match.start, match.end, match.label) for match in matches))


class TermSpans:
    """A list is never complete, so a word outside it counts as no span only where it is unlike the list's."""

    told: Sequence[Answer] = ()

    def __init__(self, terms: Matcher, split: Split) -> None:
        self._terms = terms
        self._split: Split = split

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not (weight := self._weight(known)):
            return []
        searched = readable(model, known, pool, _SEARCHED_TOKENS)
        found = [(document, spans) for document in searched if (spans := spans_of(self._terms.matches(document.text)))]
        found = found[: fitting([document.text for document, _ in found], TAUGHT_TOKENS)]
        capitals = [document.text[span.start].isupper() for document, spans in found for span in spans]
        are_names, rng = sum(capitals) >= _CAPITALISED_SHARE * len(capitals), np.random.default_rng(seed)
        labels = [self._label(document, spans, are_names, rng) for document, spans in found]
        return _balanced([label for label in labels if label.answer], weight)

    def _weight(self, known: Sequence[Label]) -> float:
        borne_out = [
            any(said.label == span.label and said.start < span.end and span.start < said.end for said in label.answer)
            for label in known
            for span in spans_of(self._terms.matches(label.text))
        ]
        return earned(sum(borne_out), len(borne_out)) / (1 + len(known) / _HALVING_LABELS)

    def _label(self, document: Document, matched: Sequence[Span], are_names: bool, rng: np.random.Generator) -> Label:
        text, places = document.text, Counter((span.start, span.end) for span in matched)
        offsets = token_offsets(text, self._split)
        covered = np.zeros(len(text), bool)
        for start, end in places:
            covered[start:end] = True
        others = [(start, end) for start, end in offsets.tolist() if not covered[start:end].any()]
        could_be = {
            start: end
            for start, end in others
            if (text[start].isupper() if are_names else text[start].isalnum())
            and text[start:end].lower() not in ENGLISH_STOP_WORDS
        }
        spans = [span for span in matched if places[span.start, span.end] == 1]
        if are_names and text != text.upper():
            spans = _grown(spans, could_be)
        edges = {edge for span in spans for edge in (span.start - 1, span.end + 1)}
        unknown = [
            *(p for p in could_be.items() if are_names or not edges.isdisjoint(p) or rng.random() >= _OUTSIDE_SHARE),
            *(place for place, labels in places.items() if labels > 1),
            *(place for place in others if GLUE.match(text, place[0])),
        ]
        return Label(document, tuple(spans), TERMS, covers=all_but(text, unknown))


def _grown(spans: Sequence[Span], words: dict[int, int]) -> list[Span]:
    """The list has Curie, and the text Marie Curie. Takes from `words`, which gives each one's end by its start."""
    starts, grown = {end: start for start, end in words.items()}, []
    for span in spans:
        start, end = span.start, span.end
        while starts.get(start - 1) in words:
            del words[start := starts[start - 1]]
        while end + 1 in words:
            end = words.pop(end + 1)
        grown.append(Span(start, end, span.label))
    return grown


def _balanced(labels: Sequence[Label], mean: float) -> list[Label]:
    """A term or a label that is rare in the pool has as much to teach as a frequent one."""
    mentions = [[(x.text[span.start : span.end].lower(), span.label) for span in x.answer] for x in labels]
    by_term = Counter(mention for some in mentions for mention in some)
    by_label = Counter(name for _, name in by_term)
    shares = [max(1 / (by_term[mention] * by_label[mention[1]]) for mention in some) for some in mentions]
    scale = mean * len(shares) / (sum(shares) or 1)
    return [replace(label, weight=scale * share) for label, share in zip(labels, shares, strict=True)]
