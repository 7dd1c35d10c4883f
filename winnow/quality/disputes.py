"""Annotations that a model which never saw them would have made otherwise."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from winnow.core import Answer, Background, Example, Kind, Model, Prediction, metrics, translation_of

if TYPE_CHECKING:
    from winnow.models.tagging.tagger import Tagger

_FOLDS = 3
_LEAST_CONFIDENCE = 0.5
_TRANSLATIONS = 60  # the latest
_UNLIKE_CHRF = 25.0


@dataclass(frozen=True)
class Dispute:
    example: Example
    predicted: Answer
    strength: float  # from 0 to 1


def find_disputes(
    kind: Kind, new_model: Callable[[], Model], labelled: Sequence[Example], background: Background, seed: int
) -> list[Dispute]:
    """The strongest first."""
    if kind is Kind.TRANSLATION:
        found = list(_unlike_drafts(new_model(), labelled[-_TRANSLATIONS:], seed))
    else:
        found = [
            Dispute(example, prediction.answer, prediction.confidence)
            for example, prediction in _out_of_fold(kind, new_model, labelled, background, seed)
            if prediction.answer != example.answer and prediction.confidence >= _LEAST_CONFIDENCE
        ]
    return sorted(found, key=lambda dispute: -dispute.strength)


def _out_of_fold(
    kind: Kind, new_model: Callable[[], Model], labelled: Sequence[Example], background: Background, seed: int
) -> Iterator[tuple[Example, Prediction]]:
    texts = dict.fromkeys(example.text.strip() for example in labelled)
    fold_of = {text: number % _FOLDS for number, text in enumerate(texts)}  # copies stay together
    for fold in range(_FOLDS):
        held = [example for example in labelled if fold_of[example.text.strip()] == fold]
        rest = [example for example in labelled if fold_of[example.text.strip()] != fold]
        if held and len({example.answer for example in rest}) > 1:
            model = new_model()
            model.fit(rest, seed, background)
            if kind is Kind.SPANS:  # doubt elsewhere in a document says nothing of the place in dispute
                yield from zip(held, cast("Tagger", model).objections(held), strict=True)
            else:
                yield from zip(held, model.predict([example.text for example in held]), strict=True)


def _unlike_drafts(model: Model, labelled: Sequence[Example], seed: int) -> Iterator[Dispute]:
    """Training a translator three more times is too slow, so the pretrained one judges as it came."""
    model.fit([], seed)
    for example, draft in zip(labelled, model.predict([example.text for example in labelled]), strict=True):
        likeness = metrics.chrf([translation_of(example.answer or ())], [translation_of(draft.answer)])
        if likeness < _UNLIKE_CHRF:
            yield Dispute(example, draft.answer, 1 - likeness / 100)
