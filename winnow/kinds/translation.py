"""A text in another language. An answer holds one `Translation`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from winnow.core import metrics
from winnow.core.protocols import Memory, Model
from winnow.core.segments import aligned
from winnow.core.text import count_tokens
from winnow.core.types import (
    Answer,
    Array,
    Label,
    Prediction,
    Region,
    Resources,
    Snapshot,
    Translation,
    Unusable,
    WinnowError,
)
from winnow.kinds import intervals
from winnow.kinds.base import Defaults, Kind, Problem, per_cost, percentage
from winnow.kinds.memory.sentences import Sentences
from winnow.models.encoders import hub
from winnow.models.encoders.store import FeatureStore
from winnow.models.translation import languages
from winnow.settings import LSTM, Settings

_UNLIKE_CHRF = 25.0


class Translations(Kind):
    name, metric = "translation", "BLEU"
    usual = Defaults("least-confidence", "copies", scored_texts=500, queued_tokens=1500)  # each is translated whole
    strategies = ("least-confidence", "coverage", "distraction")
    has_labels, is_slow = False, True

    def read(self, regions: Sequence[Region], text: str, problem: Problem, notes: set[str]) -> Answer:
        """A text area keeps the draft above whatever is typed after it, so the last entry is the annotator's."""
        written = [entry.strip() for region in regions for entry in region.names if entry.strip()]
        if not written:
            raise Unusable("an empty translation")
        if len(set(written)) > 1:
            notes.add("several translations in one annotation (the last is learned)")
        if None in aligned(text, written[-1]):
            notes.add("a very long sentence that cannot be paired with its translation (sentence left out)")
        return (Translation(written[-1]),)

    def write(self, answer: Answer) -> list[Region]:
        return [Region((part.text,)) for part in answer if part.text]

    def to_plain(self, answer: Answer) -> list[Any]:
        return [[part.text] for part in answer]

    def from_plain(self, parts: Sequence[Any]) -> Answer:
        return tuple(Translation(*part) for part in parts)

    def score(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
        return metrics.bleu(texts_of(expected), texts_of(predicted))

    def scores(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
        return super().scores(expected, predicted) | {"chrf": metrics.chrf(texts_of(expected), texts_of(predicted))}

    def interval(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float]:
        return intervals.of_bleu(texts_of(expected), texts_of(predicted))

    def what_changed(self, old: Sequence[Answer], new: Sequence[Answer]) -> str:
        share = percentage(metrics.differing(old, new) / len(old))
        return f"{share} of the drafts changed (BLEU of the new against the old: {self.score(old, new):.0f})"

    def new_model(self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore) -> Model:
        from winnow.models.translation.lstm_engine import LstmEngine
        from winnow.models.translation.pretrained_engine import PretrainedEngine
        from winnow.models.translation.translator import Translator

        engine = LstmEngine() if settings.translator == LSTM else PretrainedEngine(settings, resources.progress)
        return Translator(engine, resources.parallel, settings.beam, settings.suggestions == "auto", resources.progress)

    def download(self, settings: Settings, features: FeatureStore) -> str | None:
        if settings.translator == LSTM:
            return None
        hub.fetch(name := languages.model_for(settings, features.progress), features.progress, hub.WITHOUT_TRANSLATOR)
        return name

    def check(self, settings: Settings) -> None:
        super().check(settings)
        if not settings.translates:
            raise WinnowError(
                "Winnow learns a TextArea only as a translation, and not as a summary, an answer or a comment. "
                'To translate, set languages, such as {"languages": "en-de"} or --set languages=en-de. Or set '
                "translator to a Hugging Face model, or to lstm to learn from nothing."
            )
        if not settings.translator:
            settings.language_pair()

    def defaults(self, settings: Settings) -> Defaults:
        """The LSTM is five times as quick, and no strategy beat chance for it."""
        return replace(self.usual, strategy="random", scored_texts=2500) if settings.translator == LSTM else self.usual

    def can_learn(self, labels: Sequence[Label], model: Callable[[], Any]) -> bool:
        return model().can_learn(labels)

    def worth(self, doubts: Array, texts: Sequence[str], strategy: str, settings: Settings) -> Array:
        return per_cost(doubts, texts, [*map(count_tokens, texts)], strategy, settings)

    def exported(self, snapshot: Snapshot, pretrained: str) -> Snapshot:
        return Snapshot(snapshot.arrays, {**snapshot.facts, "engine": {"name": pretrained}})

    def settings_for(self, pretrained: str | None) -> dict[str, str]:
        return {"translator": pretrained or LSTM}

    def new_memory(self, problem: Problem, settings: Settings) -> Memory:
        return Sentences()

    def vouches_for(self, model: Any) -> bool:
        return model.is_useful

    def objections(self, model: Model, labels: Sequence[Label]) -> list[Prediction]:
        drafts = [prediction.answer for prediction in super().objections(model, labels)]
        pairs = zip(texts_of([label.answer for label in labels]), texts_of(drafts), strict=True)
        likenesses = [metrics.chrf([written], [draft]) for written, draft in pairs]
        return [
            Prediction(d, (1 - chrf / 100) * (chrf < _UNLIKE_CHRF)) for d, chrf in zip(drafts, likenesses, strict=True)
        ]


def texts_of(answers: Sequence[Answer]) -> list[str]:
    return ["".join(part.text for part in answer) for answer in answers]


TRANSLATION = Translations()
