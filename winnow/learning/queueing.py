"""From a round's picks to the queue that annotators get. The backend and the simulator both go through this."""

from collections.abc import Collection, Mapping, Sequence

from winnow.core.types import Pick, Round
from winnow.quality.evaluation import EVERY
from winnow.selection.pools import weave


def arrange(
    chosen: Round,
    evaluation: Sequence[int],
    reasons: Mapping[int, str],
    front: Sequence[int],
    free: Collection[int],
    labelled: int,
    size: int,
    is_last: bool,
) -> list[Pick]:
    """The picks with an evaluation task in every tenth place, behind the `front`, whose tasks have `reasons`.

    Places are counted from the project's first annotation, so the share holds however often the
    queue is replaced.
    """
    wanted = set(free) - set(front)
    fresh = [pick for pick in chosen.picks if pick.id in wanted]
    blind = [Pick(task, "evaluation") for task in evaluation if task in wanted]
    if fresh and len(chosen.picks) < size:  # a short queue must not end in a run of evaluation tasks
        size = max(len(fresh) * EVERY // (EVERY - 1) + 1, size * is_last)
    first = (-1 - labelled - len(front)) % EVERY
    middle = weave(fresh, blind, EVERY, first)[:size]
    reasons = {**reasons, **{pick.id: pick.reason for pick in middle}}
    order = dict.fromkeys([*front, *(pick.id for pick in middle)])
    alike = {pick.id: pick.alike for pick in chosen.picks}
    return [Pick(task, reasons.get(task, "uncertain"), alike.get(task, ())) for task in order]
