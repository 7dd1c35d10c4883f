"""What goes into the published queue besides a round's picks."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from winnow.backend.state import Manifest
from winnow.core import Example, Pick, Round
from winnow.rounds import weave
from winnow.settings import Settings
from winnow.text import digest

_EVALUATION_EVERY = 10


def reserve_evaluation(manifest: Manifest, pool: Sequence[Example], labelled: int, settings: Settings) -> None:
    """Draw the evaluation slice before any round has picked the hard tasks out; top it up as the pool grows."""
    wanted = min(settings.evaluation_size, (len(pool) + labelled) // _EVALUATION_EVERY)
    # A task that has been queued may be on a screen with its suggestion.
    taken = {*manifest.evaluation, *manifest.queue.order}
    free = [example for example in pool if example.id not in taken]
    count = min(wanted - len(manifest.evaluation), len(free) // _EVALUATION_EVERY)
    if count > 0:
        free.sort(key=lambda example: digest(f"{settings.seed} {example.text}"))
        manifest.evaluation += [example.id for example in free[:count]]
    if not settings.evaluation_size:
        manifest.evaluation = []


def arrange(
    manifest: Manifest,
    chosen: Round,
    front: Sequence[int],
    back: Sequence[int],
    free: Collection[int],
    labelled: int,
    size: int,
) -> list[Pick]:
    """`front`, then the picks with an evaluation task in every tenth place, then `back`.

    Places are counted from the project's first annotation, so the share holds however often the
    queue is replaced.
    """
    wanted = set(free) - set(front)
    fresh = [pick for pick in chosen.picks if pick.id in wanted]
    evaluation = [Pick(task, "evaluation") for task in manifest.evaluation if task in wanted]
    first = (-1 - labelled - len(front)) % _EVALUATION_EVERY
    middle = weave(fresh, evaluation, _EVALUATION_EVERY, first)[:size]
    reasons = manifest.queue.reasons | {str(pick.id): pick.reason for pick in middle}
    order = dict.fromkeys([*front, *(pick.id for pick in middle), *back])
    return [Pick(task, reasons[str(task)]) for task in order]
