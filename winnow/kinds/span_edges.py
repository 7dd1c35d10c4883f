"""Tidying spans as people drag them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from winnow.core.text import token_offsets
from winnow.core.types import Label, Span
from winnow.models.tagging.nesting import MOST_LAYERS, arranged, layers_of

_SEPARATORS = ",;:、，；：،؛。…"
_STOPS = ".!?！？؟"
_PARTNERS = dict(zip('([{"“«„「（', ')]}"”»“」）', strict=True))
_ABBREVIATION = re.compile(r".*\..*|.|bros|co|corp|dept|dr|esq|etc|inc|jr|ltd|mrs?|ms|mt|plc|prof|sr|st|univ", re.I)
_HABIT_SHARE, _HABIT_COUNT = 1 / 3, 3


def as_answer(spans: Sequence[Span], text: str, notes: set[str]) -> tuple[Span, ...]:
    """They may overlap. `notes` gets what a tagger cannot learn of them."""
    if any(span.start >= span.end for span in spans):
        notes.add("a span of spaces only (span left out)")
    answer = arranged(span for span in spans if span.start < span.end)
    layers = layers_of(answer)
    if sum(map(len, layers)) < len(answer):
        notes.add(f"spans that overlap more than {MOST_LAYERS} deep (the longest are learned)")
    if any(_share_a_word(first, second, text) for layer in layers for first, second in pairwise(layer)):
        notes.add("two spans in one word (the longer is learned, as the whole word)")
    return answer


def without_stray_punctuation(examples: Sequence[Label]) -> list[Label]:
    """`Paris,` is learned as `Paris`, unless the label's spans often end so: they may be clauses or quotations."""
    spans = [example.answer for example in examples]
    pairs = [[(span, _trimmed(span, e.text)) for span in own] for e, own in zip(examples, spans, strict=True)]
    totals = Counter(span.label for own in spans for span in own)
    loose = Counter(span.label for own in pairs for span, trimmed in own if span != trimmed)
    habits = {label for label, count in loose.items() if count >= max(_HABIT_COUNT, _HABIT_SHARE * totals[label])}
    return [
        replace(example, answer=arranged(span if span.label in habits else trimmed for span, trimmed in own))
        for example, own in zip(examples, pairs, strict=True)
    ]


def _share_a_word(first: Span, second: Span, text: str) -> bool:
    between = text[first.end - 1 : second.start + 1]
    return between.isalnum() and len(token_offsets(between, "words")) == 1


def _trimmed(span: Span, text: str) -> Span:
    start, end = span.start, span.end
    if text[start].isalnum() and text[end - 1].isalnum():
        return span
    for _ in range(6):
        marked = text[start:end]
        if all(unicodedata.category(character)[0] in "PZC" for character in marked):
            return span
        first, last, inner = marked[0], marked[-1], marked[1:-1]
        if _PARTNERS.get(first) == last and first not in inner and last not in inner:
            start, end = start + 1, end - 1
        elif first.isspace() or first in _SEPARATORS or (first in _PARTNERS and _PARTNERS[first] not in marked[1:]):
            start += 1
        elif (
            last.isspace()
            or last in _SEPARATORS
            or _is_unopened(marked)
            or _ends_a_sentence(marked, text[end : end + 3])
        ):
            end -= 1
        else:
            break
    return Span(start, end, span.label) if start < end else span


def _is_unopened(marked: str) -> bool:
    openers = [opener for opener, closer in _PARTNERS.items() if closer == marked[-1]]
    return bool(openers) and not any(opener in marked[:-1] for opener in openers)


def _ends_a_sentence(marked: str, after: str) -> bool:
    """Not so in `Acme Inc.`, `the U.S.` or `Yahoo! said`."""
    word, following = marked.split()[-1][:-1], after.lstrip()[:1]
    abbreviated = marked[-1] == "." and _ABBREVIATION.fullmatch(word)
    return marked[-1] in _STOPS and not abbreviated and not following.islower() and following not in (",", ".")
