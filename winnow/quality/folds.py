"""Cross-validation."""

from collections.abc import Callable, Iterator, Sequence

from winnow.core.protocols import Model
from winnow.core.types import Label

FOLDS = 3
Train = Callable[[Sequence[Label]], Model | None]  # None if the labels are too few


def out_of_fold(
    train: Train, labels: Sequence[Label], folds: Sequence[int], first_only: bool = False
) -> Iterator[tuple[Model, list[Label]]]:
    """Each fold's labels, with a model that has learned from all the others."""
    for fold in [0] if first_only else sorted(set(folds)):
        held = [label for label, own in zip(labels, folds, strict=True) if own == fold]
        if held and (model := train([label for label, own in zip(labels, folds, strict=True) if own != fold])):
            yield model, held
