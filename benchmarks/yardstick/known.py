"""What a simulated user knows, well or badly, and a pool with rare classes. All of it comes from training sets."""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks.common import DATA
from benchmarks.yardstick.sets import Split, numbered, shuffled
from winnow.core.knowledge import Knowledge
from winnow.core.term_list import TermList
from winnow.core.types import Label
from winnow.formats.files.decoding import read_text, split_lines
from winnow.kinds.base import Problem

_TERMS_A_TYPE = 10
_UNAMBIGUOUS = 0.9  # of a name's occurrences have its label
_INTENTS, _RARE, _TICKETS = 20, 5, 1500


def frequent_names(train: Sequence[Label]) -> list[tuple[str, str]]:
    """For each label, the most frequent names that nearly always have it, alone or in a longer span."""
    counts = Counter((label.text[span.start : span.end], span.label) for label in train for span in label.answer)
    candidates = [name for name, count in counts.most_common(1000) if count > 1 and name[0] != name[0].upper()]
    terms, met, fitting = TermList(candidates), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for label in train:
        for match in terms.matches(label.text):
            met[match.term, match.label] += 1
            fitting[match.term, match.label] += any(
                span.label == match.label and span.start <= match.start and match.end <= span.end
                for span in label.answer
            )
    by_label = defaultdict(list)
    for name in candidates:
        if fitting[name] >= _UNAMBIGUOUS * max(met[name], 1):
            by_label[name[1]].append(name)
    return [name for names in by_label.values() for name in names[:_TERMS_A_TYPE]]


def terms(name: str, seed: int, wrong: float = 0) -> Knowledge:
    """The share `wrong` of them have another label."""
    listed, rng = frequent_names(shuffled(name, "train")), np.random.default_rng(seed)
    labels = sorted({label for _, label in listed})
    for place in rng.permutation(len(listed))[: round(wrong * len(listed))]:
        term, label = listed[place]
        listed[place] = term, str(rng.choice([other for other in labels if other != label]))
    return Knowledge(terms=TermList(listed))


def llm_labels(name: str, seed: int | None = None) -> Knowledge:
    """With a seed, they are shuffled."""
    rows = []
    for path in sorted((DATA / name).glob("*.tsv*")):
        rows += csv.DictReader(split_lines(read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)
    order = range(len(rows)) if seed is None else np.random.default_rng(seed).permutation(len(rows))
    return Knowledge(
        imported={row["text"]: (rows[other]["llm_label"],) for row, other in zip(rows, order, strict=True)}
    )


def letters(problem: Problem) -> Knowledge:
    return Knowledge(names={label: chr(ord("A") + place) for place, label in enumerate(problem.labels)})


def swapped_names(problem: Problem) -> Knowledge:
    """Each class has the name of the next."""
    return Knowledge(names=dict(zip(problem.labels, [*problem.labels[1:], problem.labels[0]], strict=True)))


def tickets(whole: Problem, seed: int) -> Split:
    """Twenty of Banking77's intents, five of them with 1% of the texts each."""
    train, rng = shuffled("banking77", "train"), np.random.default_rng(seed)
    rare, common = _TICKETS // 100, _TICKETS * (100 - _RARE) // 100 // (_INTENTS - _RARE)
    counts = Counter(label.answer[0] for label in train)
    intents = rng.permutation([name for name in whole.labels if counts[name] >= common])[:_INTENTS].tolist()
    pool = [
        label
        for place, intent in enumerate(intents)
        for label in [label for label in train if label.answer == (intent,)][: rare if place < _RARE else common]
    ]
    mixed = numbered([pool[place] for place in rng.permutation(len(pool))])
    return Split(Problem(whole.kind, tuple(sorted(intents))), mixed, mixed[:1])
