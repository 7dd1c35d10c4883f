"""How strongly a tagger objects to an annotation that it has not learned."""

from collections.abc import Sequence

from winnow.core.types import Array, Span
from winnow.models.tagging.crf import Lattice
from winnow.models.tagging.scheme import TagScheme, covered_tokens

_UNLIKE_A_SLIP = 0.02  # of the odds. Mostly it is the tagger that has missed a span, or split or joined some.


def odds_against(
    given: Sequence[Span], own: Sequence[Span], offsets: Array, scheme: TagScheme, lattice: Lattice, row: int
) -> float:
    """The highest among the places where the two differ, so a long text gets no more than a short one.

    A place counts by its least likely given tag, and for less if the tagger is unsure what belongs there instead.
    """
    tokens = {span: covered for span in (*given, *own) if (covered := covered_tokens(span, offsets))}
    unknown = {span for span, covered in tokens.items() if scheme.tags_of(span.label, len(covered)) is None}
    tags, odds = scheme.encode([span for span in given if span not in unknown], offsets), 0.0
    for place in _joined([tokens[span] for span in {*given} ^ {*own} if span in tokens]):
        theirs, ours = ([s for s in spans if s in tokens and tokens[s].start in place] for spans in (given, own))
        if unknown.isdisjoint(theirs) and (tags[place] != lattice.best.tags[row, place]).any():
            least = max(float(lattice.marginals[row, place, tags[place]].min()), 1e-12)
            found = lattice.stretch_probability(row, place.start, place.stop) ** 2 / least
            odds = max(odds, found * (1 if _is_slip(theirs, ours) else _UNLIKE_A_SLIP))
    return odds


def _joined(stretches: Sequence[range]) -> list[range]:
    joined: list[range] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        if joined and stretch.start < joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, stretch.stop))
        else:
            joined.append(stretch)
    return joined


def _is_slip(given: Sequence[Span], own: Sequence[Span]) -> bool:
    """Whether one span was overlooked, or got either another label or other edges."""
    if len(own) != 1 or len(given) > 1:
        return False
    return all(span.label == own[0].label or (span.start, span.end) == (own[0].start, own[0].end) for span in given)
