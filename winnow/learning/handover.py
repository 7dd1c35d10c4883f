"""The answers that Winnow would hand over for the open tasks. The backend and the benchmarks both go through this."""

import math
from collections.abc import Sequence

from winnow.core.types import Document, Label, Prediction
from winnow.formats.studio.forms import Form
from winnow.formats.studio.marks import WINNOW
from winnow.learning.learner import Learner
from winnow.learning.team import Team
from winnow.quality.forecast import Outcome
from winnow.selection.pools import fitting, shuffled

_CHUNK = 2000
_SAMPLED_TEXTS, _SAMPLED_TOKENS = 2000, 40_000
_KEPT_OUTCOMES = 300  # older ones are of models that were sure in another way


def whole_answers(team: Team, form: Form, documents: Sequence[Document], labelled: Sequence[Label]) -> list[Label]:
    """The surest first, with the confidence as their weight. A copy of a `labelled` text gets people's answer.

    Each is just what would be written, since the audit speaks for that.
    """
    found = {x.text: Prediction(form.joined(form.asked(form.split(x.answer), x.document)), 1.0) for x in labelled}
    new = list({document.text: document for document in documents if document.text not in found}.values())
    for first in range(0, len(new), _CHUNK):
        some = new[first : first + _CHUNK]
        found |= zip((document.text for document in some), _joint(team, form, some), strict=True)
        team.lead.resources.progress(f"Answering the open tasks: {first + len(some):,} of {len(new):,}")
    answers = [Label(d, found[d.text].answer, WINNOW, found[d.text].confidence) for d in documents]
    return sorted(answers, key=lambda label: (-label.weight, label.id))


def sample(tasks: Sequence[Document]) -> list[Document]:
    """Enough for advice."""
    first = shuffled(tasks)[:_SAMPLED_TEXTS]
    return first[: fitting([document.text for document in first], _SAMPLED_TOKENS)]


def outcomes(team: Team, form: Form, unseen: Sequence[Label]) -> list[Outcome]:
    """How the models fare on joint labels that they have not learned from."""
    found = _joint(team, form, [label.document for label in unseen]) if unseen else []
    return [(own.confidence, set(own.answer) != set(label.answer)) for own, label in zip(found, unseen, strict=True)]


def latest(earlier: Sequence[Outcome], new: Sequence[Outcome]) -> list[Outcome]:
    """All of an audit's, however many they are."""
    return [*earlier, *new][-max(_KEPT_OUTCOMES, len(new)) :]


def _joint(team: Team, form: Form, documents: Sequence[Document]) -> list[Prediction]:
    """A task is right only if every control that it shows is, so their confidences multiply."""
    each = [_own(one, [d.read_by(place).text for d in documents]) for place, one in enumerate(team.learners)]
    found = []
    for document, *own in zip(documents, *each, strict=True):
        asked = form.asked([prediction.answer for prediction in own], document)
        chances = [prediction.confidence for prediction, answer in zip(own, asked, strict=True) if answer is not None]
        found.append(Prediction(form.joined(asked), math.prod(chances)))
    return found


def _own(learner: Learner, texts: Sequence[str]) -> list[Prediction]:
    """A control that people do not use stays blank. The audit counts it as wrong where they would have."""
    blank = Prediction((), 1.0)
    if not learner.trained or learner.is_optional:
        return [blank] * len(texts)
    pairs = zip(texts, learner.kind.whole_answers(learner.model, texts), strict=True)
    return [prediction if text else blank for text, prediction in pairs]
