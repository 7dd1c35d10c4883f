"""Words that people marked, relabelled or left unmarked.

A deleted suggestion leaves no trace, and needs none: its words stand unmarked in a labelled text.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from winnow.core.text import Split, token_spans
from winnow.core.types import Label, Prediction, Span
from winnow.kinds.memory.passages import Passage, Phrase, Place, may_be_written
from winnow.kinds.memory.verdicts import Verdicts
from winnow.models.tagging.nesting import arranged, outermost

_KEPT_TOKENS = 500_000  # beyond them the oldest texts go, which the model has long learned
_LONGEST = 40  # tokens of a span that is looked for
_CONSULTED = 8  # the latest verdicts on the same words
_AMBIGUOUS = 3  # changes of mind among those, or times that a common word was left unmarked
_CONFIDENCE = 0.9  # about the share of remembered names that are right


class Verdict(NamedTuple):
    labels: frozenset[str]  # none where the words were left unmarked
    nested: frozenset[str]  # those of them that lay in, on or across another span
    neighbours: tuple[Phrase, Phrase]


class Mentions:
    def __init__(self, split: Split) -> None:
        self._split, self._sizes, self._tokens = split, dict[int, int](), 0
        self._by_word = Verdicts[str, Passage]()
        self._beginnings = Verdicts[Phrase, bool]()  # of marked phrases, and whether that is the whole of one

    def learn(self, label: Label) -> None:
        self.forget(label.id)
        passage = Passage(label.text, token_spans(label.text, self._split), label.answer)
        marked = [phrase for phrase in map(passage.phrase, passage.spans) if len(phrase) <= _LONGEST]
        beginnings = {phrase[:length]: False for phrase in marked for length in range(1, len(phrase))}
        self._beginnings.put(label.id, beginnings | dict.fromkeys(marked, True))
        self._by_word.put(label.id, dict.fromkeys(passage.words, passage))
        self._sizes[label.id] = len(passage.words)
        self._tokens += len(passage.words)
        while self._tokens > _KEPT_TOKENS:
            self.forget(next(iter(self._sizes)))

    def forget(self, task: int) -> None:
        self._tokens -= self._sizes.pop(task, 0)
        self._by_word.withdraw(task)
        self._beginnings.withdraw(task)

    def recall(self, text: str, suggested: Prediction) -> Prediction:
        bounds = token_spans(text, self._split)
        passage, verdicts = Passage(text, bounds, suggested.answer), dict[tuple[str, bool], list[Verdict]]()
        added, overruled = list[Span](), set[Span]()
        may_overlap = {span for span in arranged(suggested.answer) if span.nested}
        for place in dict.fromkeys([*self._marked_before(passage), *passage.spans]):
            own = passage.spans.get(place, [])
            if (key := (passage.spelling(place), not own)) not in verdicts:
                verdicts[key] = self._verdicts(passage.phrase(place), *key)
            if (verdict := _decisive(verdicts[key], passage, place)) is None:
                continue
            overruled.update(span for span in own if span.label not in verdict.labels)
            start, end = (own[0].start, own[0].end) if own else (bounds[place[0]][0], bounds[place[1] - 1][1])
            was_nested = {label for earlier in verdicts[key] for label in earlier.nested}
            for label in sorted(verdict.labels):
                if all(span.label != label for span in own):
                    added.append(Span(start, end, label, _CONFIDENCE))
                if label in was_nested or not may_overlap.isdisjoint(own):
                    may_overlap.add(Span(start, end, label))
        candidates = [*added, *(span for span in suggested.answer if span not in overruled)]
        alone = outermost(span for span in candidates if span not in may_overlap)
        spans = arranged([*alone, *(span for span in candidates if span in may_overlap)])
        if spans == suggested.answer:
            return suggested
        return Prediction(spans, min((span.confidence or suggested.confidence for span in spans), default=0.0))

    def _marked_before(self, passage: Passage) -> Iterator[Place]:
        for first in range(len(passage.words)):
            for after in range(first + 1, len(passage.words) + 1):
                if not self._beginnings.count(phrase := passage.words[first:after]):
                    break
                if any(self._beginnings.newest_first(phrase)):
                    yield first, after

    def _verdicts(self, phrase: Phrase, spelling: str, in_any_case: bool) -> list[Verdict]:
        """Newest first. Another case may be another word, so it never overrules the model or the same spelling."""
        same, alike = list[Verdict](), list[Verdict]()
        rarest = min(range(len(phrase)), key=lambda at: self._by_word.count(phrase[at]))
        for passage in self._by_word.newest_first(phrase[rarest]):
            # Within one text, a mention that was marked says more than one that may have been overlooked.
            for place in sorted(passage.find(phrase, rarest), key=passage.spans.__contains__, reverse=True):
                spans, written = passage.spans.get(place, []), passage.spelling(place)
                if written == spelling and (spans or not passage.is_in_a_longer_span(place)):
                    same.append(_verdict(spans, passage.neighbours(place)))
                elif spans and in_any_case and may_be_written(written, spelling):
                    alike.append(_verdict(spans, passage.neighbours(place)))
            if len(same) >= _CONSULTED:
                break
        return same or alike[:_CONSULTED]


def _verdict(spans: Sequence[Span], neighbours: tuple[Phrase, Phrase]) -> Verdict:
    return Verdict(frozenset(s.label for s in spans), frozenset(s.label for s in spans if s.nested), neighbours)


def _decisive(verdicts: Sequence[Verdict], passage: Passage, place: Place) -> Verdict | None:
    """The latest, unless another was given between the same two words. None leaves the matter to the model."""
    before, after = neighbours = passage.neighbours(place)
    if any(word.isalnum() for word in before + after):
        for verdict in verdicts:
            if verdict.neighbours == neighbours:
                return verdict
    labels = [verdict.labels for verdict in verdicts[:_CONSULTED]]
    return verdicts[0] if verdicts and not _is_ambiguous(labels, passage.spelling(place)) else None


def _is_ambiguous(labels: Sequence[frozenset[str]], spelling: str) -> bool:
    """Two verdicts in a row settle it."""
    changes = [newer != older for newer, older in pairwise(labels)]
    is_common = spelling.islower() and bool(labels[0]) and labels.count(frozenset()) >= _AMBIGUOUS
    return any(changes[:1]) and (is_common or sum(changes) >= _AMBIGUOUS)
