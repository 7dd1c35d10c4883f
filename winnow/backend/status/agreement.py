"""How far people's answers bear out what the user brought along."""

from collections import Counter
from collections.abc import Mapping, Sequence

from winnow.backend.state.facts import BlindCheck, RejectedTerm
from winnow.core import metrics
from winnow.core.knowledge import Matcher
from winnow.core.types import Answer, Label
from winnow.kinds.base import Kind

_FEWEST_REJECTIONS = 2


def blind_check(kind: Kind, blind: Sequence[Label], imported: Mapping[str, Answer]) -> BlindCheck | None:
    """None if no blind task has an imported prediction."""
    checked = [label for label in blind if label.text in imported]
    if not checked:
        return None
    expected, predicted = [label.answer for label in checked], [imported[label.text] for label in checked]
    return BlindCheck(
        tasks=len(checked),
        right=len(checked) - metrics.differing(expected, predicted),
        spans=metrics.tally(expected, predicted) if kind.has_offsets else None,
        score=None if kind.has_labels else round(kind.score(expected, predicted), 1),
    )


def rejected_terms(kind: Kind, labelled: Sequence[Label], terms: Matcher | None) -> list[RejectedTerm]:
    """Worst first. For a class, a text counts once however often it has the term: one person decided once."""
    if terms is None or not kind.has_labels:
        return []
    accepted, rejected = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for label in labelled:
        said = {(region.where, name) for region in kind.write(label.answer) for name in region.names}
        found = {((m.start, m.end) if kind.has_offsets else None, m.label, m.term) for m in terms.matches(label.text)}
        for where, name, term in found:
            (accepted if (where, name) in said else rejected)[term, name] += 1
    doubtful = [
        RejectedTerm(term=term, label=name, rejected=count, accepted=accepted[term, name])
        for (term, name), count in rejected.items()
        if count >= _FEWEST_REJECTIONS and count > accepted[term, name]
    ]
    return sorted(doubtful, key=lambda one: (one.accepted - one.rejected, one.accepted, one.term, one.label))
