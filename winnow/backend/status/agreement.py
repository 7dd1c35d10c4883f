"""How far people's answers bear out the imported predictions."""

from collections.abc import Mapping, Sequence

from winnow.backend.state.facts import BlindCheck
from winnow.core import metrics
from winnow.core.types import Answer, Label
from winnow.kinds.base import Kind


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
