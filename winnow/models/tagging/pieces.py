"""Labels as the pieces that a tagger trains on, and the order in which it does."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from winnow.core.types import Array, Label, Span
from winnow.models.nn.batching import by_length
from winnow.models.tagging.crf import UNKNOWN
from winnow.models.tagging.nesting import Nesting
from winnow.models.tagging.networks import Recipe
from winnow.models.tagging.scheme import TagScheme, covered_tokens

_LONGEST = 120  # tokens; the CRF's passes are sequential, so documents train in pieces
_FEWEST_BATCH_TOKENS = 128
_TAUGHT_BATCH_TOKENS = 256


class Piece(NamedTuple):
    rows: Array
    tags: Array  # (tokens, rows of tags)
    weight: float


def pieces_of(
    label: Label, rows: Array, offsets: Array, scheme: TagScheme, nesting: Nesting, may_nest: bool = True
) -> Iterator[Piece]:
    """A long text is cut between spans, never inside one. A source that never nests says nothing of deeper layers."""
    whole = np.stack([scheme.encode(layer, offsets) for layer in nesting.in_rows(label.answer)], axis=1)
    tags, start = whole.copy(), 0
    if label.covers is not None:
        tags[:] = UNKNOWN
        for part in label.covers:
            covered = covered_tokens(Span(part.start, part.stop, ""), offsets)
            tags[covered.start : covered.stop] = whole[covered.start : covered.stop]
    if not may_nest:
        tags[:, np.arange(nesting.rows) % nesting.depth > 0] = UNKNOWN
    while start < len(tags):
        end = min(start + _LONGEST, len(tags))
        while end < len(tags) and scheme.continues[whole[end]].any():
            end += 1
        if (tags[start:end] != UNKNOWN).any():
            yield Piece(rows[start:end], tags[start:end], label.weight)
        start = end


def steps(people: Sequence[Piece], taught: Sequence[Piece], recipe: Recipe, seed: int) -> list[list[Piece]]:
    """People's pieces set the number of steps. Each also takes a few of the teachers', however many those are."""
    rng = np.random.default_rng(seed)

    def passes(pieces: Sequence[Piece], tokens: int) -> Iterator[list[list[Piece]]]:
        sizes = [len(piece.tags) for piece in pieces]
        for _ in count():
            yield [[pieces[index] for index in batch] for batch in by_length(sizes, tokens, rng)] or [[]]

    tokens = min(recipe.batch_tokens, max(sum(len(piece.tags) for piece in people) // 8, _FEWEST_BATCH_TOKENS))
    own = passes(people, tokens)
    batches = [batch for epoch in islice(own, recipe.epochs) for batch in epoch]
    while len(batches) < recipe.least_steps:
        batches += next(own)
    extra = (batch for epoch in passes(taught, _TAUGHT_BATCH_TOKENS) for batch in epoch)
    return [[*batch, *more] for batch, more in zip(batches, extra, strict=False)]
