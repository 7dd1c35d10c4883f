"""The answers that Winnow would hand over for the open tasks. The backend and the benchmarks both go through this."""

from collections.abc import Sequence

from winnow.core.types import Document, Label, Prediction
from winnow.formats.studio.marks import WINNOW
from winnow.learning.learner import Learner
from winnow.quality.forecast import Outcome
from winnow.selection.pools import fitting, shuffled

_CHUNK = 2000
_SAMPLED_TEXTS, _SAMPLED_TOKENS = 2000, 40_000
_KEPT_OUTCOMES = 300  # older ones are of models that were sure in another way


def whole_answers(learner: Learner, documents: Sequence[Document], labelled: Sequence[Label]) -> list[Label]:
    """The surest first, with the confidence as their weight. A copy of a `labelled` text gets people's answer."""
    found = {label.text: Prediction(label.answer, 1.0) for label in labelled}
    texts = list(dict.fromkeys(document.text for document in documents if document.text not in found))
    for first in range(0, len(texts), _CHUNK):
        some = texts[first : first + _CHUNK]
        found |= zip(some, learner.kind.whole_answers(learner.model, some), strict=True)
        learner.resources.progress(f"Answering the open tasks: {first + len(some):,} of {len(texts):,}")
    answers = [Label(d, found[d.text].answer, WINNOW, found[d.text].confidence) for d in documents]
    return sorted(answers, key=lambda label: (-label.weight, label.id))


def sample(tasks: Sequence[Document]) -> list[Document]:
    """Enough for advice."""
    first = shuffled(tasks)[:_SAMPLED_TEXTS]
    return first[: fitting([document.text for document in first], _SAMPLED_TOKENS)]


def outcomes(learner: Learner, unseen: Sequence[Label]) -> list[Outcome]:
    """How the model fares on labels that it has not learned from."""
    found = learner.kind.whole_answers(learner.model, [label.text for label in unseen]) if unseen else []
    return [(own.confidence, set(own.answer) != set(label.answer)) for own, label in zip(found, unseen, strict=True)]


def latest(earlier: Sequence[Outcome], new: Sequence[Outcome]) -> list[Outcome]:
    """All of an audit's, however many they are."""
    return [*earlier, *new][-max(_KEPT_OUTCOMES, len(new)) :]
