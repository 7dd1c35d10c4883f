"""Words that people marked, relabelled or left unmarked.

A deleted suggestion leaves no trace, and needs none: its words stand unmarked in a labelled text.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from winnow.core.text import Split, token_spans
from winnow.core.types import Label, Prediction, Span
from winnow.kinds.memory.passages import Passage, Phrase, Place, may_be_written
from winnow.kinds.memory.verdicts import Verdicts
from winnow.models.tagging.nesting import arranged, outermost

_KEPT_TOKENS = 500_000  # beyond them the oldest texts go, which the model has long learned
_LONGEST = 40  # tokens of a span that is looked for
_CONSULTED = 8  # the latest verdicts on the same words
_CONSULTED_INSIDE = 40  # and on those words inside longer spans, of which few are the same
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
        outer = outermost(sorted(candidates, key=may_overlap.__contains__))
        spans = arranged([*outer, *(span for span in candidates if span in may_overlap)])
        if any(span.nested for span in spans):
            removed = set(self._removed_inside(Passage(text, bounds, spans), set(added)))
            spans = arranged(span for span in spans if span not in removed)
        if spans == suggested.answer:
            return suggested
        return Prediction(spans, min((span.confidence or suggested.confidence for span in spans), default=0.0))

    def _removed_inside(self, passage: Passage, added: Collection[Span]) -> Iterator[Span]:
        """Spans whose words were last left unmarked in the same longer span or, if the model lacks them, in any."""
        verdicts = dict[Phrase, list[tuple[Phrase, bool]]]()
        for place in filter(passage.is_in_a_longer_span, passage.spans):
            if (phrase := passage.phrase(place)) not in verdicts:
                verdicts[phrase] = list(islice(self._marked_inside(phrase), _CONSULTED_INSIDE))
            around = passage.around(place)
            alike = [is_marked for longer, is_marked in verdicts[phrase] if longer == around]
            anywhere = alike or [is_marked for _, is_marked in verdicts[phrase]]
            yield from (span for span in passage.spans[place] if not all((anywhere if span in added else alike)[:1]))

    def _marked_inside(self, phrase: Phrase) -> Iterator[tuple[Phrase, bool]]:
        """Newest first: each longer span that held these words, and whether they were marked in it."""
        for passage, places in self._occurrences(phrase):
            yield from ((passage.around(at), at in passage.spans) for at in places if passage.is_in_a_longer_span(at))

    def _occurrences(self, phrase: Phrase) -> Iterator[tuple[Passage, list[Place]]]:
        """Newest first. Within one text, a mention that was marked says more than one that may have been overlooked."""
        rarest = min(range(len(phrase)), key=lambda at: self._by_word.count(phrase[at]))
        for passage in self._by_word.newest_first(phrase[rarest]):
            yield passage, sorted(passage.find(phrase, rarest), key=passage.spans.__contains__, reverse=True)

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
        for passage, places in self._occurrences(phrase):
            for place in places:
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
