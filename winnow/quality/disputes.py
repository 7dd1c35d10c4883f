"""Annotations that a model which never saw them would have made otherwise."""

from collections.abc import Iterable, Sequence

from winnow.core.protocols import Model
from winnow.core.types import Label, Prediction
from winnow.kinds.base import Kind
from winnow.quality.folds import FOLDS, Train, out_of_fold

_LEAST_CONFIDENCE = 0.5
_LATEST = 60
_MANY_FOLDS, _FEW_LABELS = 10, 500  # while labels are few, a model that lacks a third of them judges much worse


def find_disputes(kind: Kind, train: Train, labels: Sequence[Label]) -> list[tuple[Label, Prediction]]:
    return strongest(second_opinions(kind, train, labels))


def second_opinions(kind: Kind, train: Train, labels: Sequence[Label]) -> list[tuple[Label, Prediction]]:
    """Each label with the answer of a model that never saw it, as confident as that is that the label is wrong."""
    judges: Iterable[tuple[Model, list[Label]]]
    if kind.is_slow:  # to train three more times, so a pretrained model judges the latest as it came
        judges = [(model, list(labels[-_LATEST:])) for model in [train([])] if model and model.pretrained]
    else:
        numbers = {text: number for number, text in enumerate(dict.fromkeys(label.text.strip() for label in labels))}
        folds = _MANY_FOLDS if kind.is_quick and len(labels) <= _FEW_LABELS else FOLDS
        judges = out_of_fold(train, labels, [numbers[label.text.strip()] % folds for label in labels])
    return [pair for model, held in judges for pair in zip(held, kind.objections(model, held), strict=True)]


def strongest(opinions: Sequence[tuple[Label, Prediction]]) -> list[tuple[Label, Prediction]]:
    """Those that amount to a dispute, the strongest first."""
    found = [
        (label, other)
        for label, other in opinions
        if other.answer != label.answer and other.confidence >= _LEAST_CONFIDENCE
    ]
    return sorted(found, key=lambda dispute: -dispute[1].confidence)
