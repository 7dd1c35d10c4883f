"""An annotator's slips, planted in true labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from winnow.core.text import token_offsets
from winnow.core.types import Answer, Label
from winnow.kinds.base import Problem
from winnow.models.tagging.scheme import covered_tokens

WRONG = 0.05  # of the labelled texts


def planted(problem: Problem, labels: Sequence[Label], rng: np.random.Generator) -> dict[int, Label]:
    """The wrong labels, by task. Each has one slip, in a text that has a class or a span."""
    slip = _slipped_span if problem.kind.has_offsets else _other_class
    having = [label for label in labels if label.answer]
    chosen = [having[place] for place in rng.permutation(len(having))[: round(WRONG * len(labels))]]
    return {label.id: replace(label, answer=slip(problem, label, rng)) for label in chosen}


def _other_class(problem: Problem, label: Label, rng: np.random.Generator) -> Answer:
    names = list(label.answer)
    names[rng.integers(len(names))] = str(rng.choice([name for name in problem.labels if name not in label.answer]))
    return tuple(sorted(names))


def _slipped_span(problem: Problem, label: Label, rng: np.random.Generator) -> Answer:
    """Dropped, relabelled, or a token longer or shorter, each as often as the others where it is possible."""
    others, offsets = list(label.answer), token_offsets(label.text, "words")
    span = others.pop(rng.integers(len(others)))
    own, taken = covered_tokens(span, offsets), {token for x in others for token in covered_tokens(x, offsets)}
    edges = [(own.start + left, own.stop + right) for left, right in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    resized = [
        (replace(span, start=int(offsets[first, 0]), end=int(offsets[stop - 1, 1])),)
        for first, stop in edges
        if 0 <= first < stop <= len(offsets) and taken.isdisjoint(range(first, stop))
    ]
    relabelled = [(replace(span, label=name),) for name in problem.labels if name != span.label]
    ways = [way for way in ([()], relabelled, resized) if way]
    way = ways[rng.integers(len(ways))]
    return tuple(sorted([*others, *way[rng.integers(len(way))]]))
