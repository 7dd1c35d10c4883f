"""What Winnow needs to know of a kind of task. The defaults suit one that picks from a list of labels."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from winnow.core import metrics
from winnow.core.knowledge import Knowledge, Match
from winnow.core.protocols import Memory, Model, Teacher
from winnow.core.text import count_tokens
from winnow.core.types import Answer, Array, Label, Prediction, Region, Resources, Snapshot, WinnowError
from winnow.kinds.memory.copies import Copies
from winnow.models.encoders.store import FeatureStore
from winnow.selection import uncertainty
from winnow.settings import Settings, parse_settings
from winnow.teachers.first_step import Stage, Step
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question


@dataclass(frozen=True)
class Problem:
    """What one control asks of annotators."""

    kind: Kind
    labels: tuple[str, ...]
    multiple: bool = False  # whether a text may have several classes


@dataclass(frozen=True)
class Defaults:
    """benchmarks/README.md has the development scores behind the first three."""

    strategy: str
    filter: str
    spread: str = "k-means"  # orders the pool while there is no model
    scored_tokens: int = 10_000_000  # the most that one round scores
    scored_texts: int = 20_000
    queued_tokens: float = math.inf
    clustering: str | None = None  # the filter in place of the usual one, for whoever sets how it clusters


class Kind(ABC):
    """Only a kind looks into the parts of its answers. Models are imported when they are made, since torch is slow."""

    name: str
    metric: str
    usual: Defaults
    strategies: tuple[str, ...] = ("margin", "entropy", "bald", "least-confidence")
    models: tuple[str, ...] = ("default",)
    has_labels = True  # or people write their answers
    has_offsets = False
    takes_phrases = False
    takes_updates = False  # whether its default model can `update`
    is_slow = False  # to train and to run; its model has no cached features, and goes on from round to round
    is_quick = False  # to train: on a few hundred labels, it takes under a second
    stray_changes = 0  # changed answers that are no trend, however far they swing the score

    def __repr__(self) -> str:
        return self.name

    # Answers

    @abstractmethod
    def read(self, regions: Sequence[Region], text: str, problem: Problem, notes: set[str]) -> Answer:
        """Adds to `notes` what it leaves out, and raises `Unusable` for an annotation that would mislead."""

    @abstractmethod
    def write(self, answer: Answer) -> list[Region]: ...

    def tidied(self, labels: list[Label]) -> list[Label]:
        """For what can be judged only on all annotations together."""
        return labels

    def to_plain(self, answer: Answer) -> list[Any]:
        """For JSON, without confidences."""
        return list(answer)

    def from_plain(self, parts: Sequence[Any]) -> Answer:
        return tuple(parts)

    def labels_of(self, answer: Answer) -> list[str]:
        return [name for region in self.write(answer) for name in region.names if self.has_labels]

    def describe(self, answer: Answer, text: str) -> str:
        named = [(region.where, name) for region in self.write(answer) for name in region.names]
        return ", ".join(f"{text[slice(*where)]} ({name})" if where else name for where, name in named) or "nothing"

    # Scores, from 0 to 100

    @abstractmethod
    def score(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float: ...

    @abstractmethod
    def interval(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float]:
        """The 95% interval around the `estimate`."""

    def scores(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
        return {"score": self.score(expected, predicted)}

    def estimate(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
        """The score on the whole pool, from a random sample."""
        return self.score(expected, predicted)

    def estimates(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, Any]:
        """What a round reports from its evaluation tasks."""
        interval = self.interval(expected, predicted) if len(expected) >= metrics.FEWEST_TO_TELL else None
        return self.scores(expected, predicted) | {"score": self.estimate(expected, predicted), "interval": interval}

    def distance(self, some: Sequence[Answer], others: Sequence[Answer]) -> float:
        return 100 - self.score(some, others)

    def what_changed(self, old: Sequence[Answer], new: Sequence[Answer]) -> str:
        return f"{percentage(metrics.differing(old, new) / len(old))} of the predictions changed"

    # Models

    @abstractmethod
    def new_model(
        self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore
    ) -> Model: ...

    def download(self, settings: Settings, features: FeatureStore) -> str | None:
        """Fetch the pretrained model that these settings rest on, if any. Returns its name."""
        return None

    def check(self, settings: Settings) -> None:
        """Refuse the settings that are made for another kind."""
        unusable = self._unusable(settings)
        if "phrases" in unusable:
            raise WinnowError(
                f"The setting phrases is for classes and spans, and this control is for {self}. Remove it or, if the "
                "config also has Choices or Labels, name them: control=NAME."
            )
        if "model" in unusable:
            raise WinnowError(f"model={settings.model} cannot label {self}. Choose from: {', '.join(self.models)}.")
        if "strategy" in unusable:
            allowed = ("auto", *self.strategies, "random")
            raise WinnowError(f"strategy={settings.strategy} is not for {self}. Choose from: {', '.join(allowed)}.")

    def among(self, kinds: Sequence[Kind], settings: Settings) -> Settings:
        """Its own, where several `kinds` share the settings: without those that only another can use."""
        foreign = self._unusable(settings) - set.intersection(*(kind._unusable(settings) for kind in kinds))
        return parse_settings(settings.model_dump(exclude_unset=True, exclude=foreign)) if foreign else settings

    def _unusable(self, settings: Settings) -> set[str]:
        fits = {
            "phrases": self.takes_phrases or not settings.phrases,
            "model": settings.model in self.models,
            "strategy": settings.strategy in ("auto", *self.strategies, "random"),
        }
        return {key for key, is_usable in fits.items() if not is_usable}

    def defaults(self, settings: Settings) -> Defaults:
        return self.usual

    def can_learn(self, labels: Sequence[Label], model: Callable[[], Model]) -> bool:
        """Whether there is anything to tell apart."""
        return len({label.answer for label in labels if label.text.strip()}) > 1

    def update(self, model: Any, new: Sequence[Label], older: Sequence[Label]) -> None:
        """A small step towards the `new` labels, in a fraction of a second. The `older` ones hold it back."""
        model.update(new, older)

    def worth(self, doubts: Array, texts: Sequence[str], strategy: str, settings: Settings) -> Array:
        """A model's uncertainty about each text, for what labelling it costs."""
        return doubts

    def tuned(
        self, problem: Problem, settings: Settings, labels: Sequence[Label], features: FeatureStore, folder: Path
    ) -> Settings | None:
        """The settings of a model whose encoder learns too, which may be left in `folder`. None if there is none."""
        return None

    def companion(self, features: FeatureStore) -> str | None:
        """The pretrained model that its model needs beside the one that it names."""
        return None

    def exported(self, snapshot: Snapshot, pretrained: str) -> Snapshot:
        """Without any path of this machine. `pretrained` is its pretrained model's name in the exported folder."""
        return snapshot

    def settings_for(self, pretrained: str | None) -> dict[str, str]:
        """Those that make a model rest on this pretrained one, or on none."""
        return {"encoder": pretrained} if pretrained else {}

    # What the user knows

    def teachers(self, problem: Problem, settings: Settings, knowledge: Knowledge) -> list[Teacher]:
        return []

    def thorough_teachers(
        self, problem: Problem, settings: Settings, knowledge: Knowledge, teachers: Sequence[Teacher]
    ) -> Sequence[Teacher]:
        """For the model that is used. Those that only check it make do with the `teachers`."""
        return teachers

    def matched(self, matches: Sequence[Match]) -> Answer:
        """The parts that a text's terms stand for. They may exclude each other."""
        return ()

    def label_chances(self, model: Model, texts: Sequence[str]) -> Array | None:
        """That each text has each of the control's labels. None if the model cannot search for a label."""
        return None

    # Phrases, if it `takes_phrases`

    def questions(self, inquiry: Inquiry, count: int) -> list[Question]:
        """Up to `count`, about phrases that have not been asked."""
        return []

    def wave_size(self, asked: int) -> int:
        """How many phrases to ask before their answers guide the next ones. Early answers help most."""
        return 50 if asked < 100 else 100

    def next_step(self, problem: Problem, stage: Stage) -> Step | None:
        return None

    def phrase_teachers(self, phrases: Phrases, settings: Settings) -> list[Teacher]:
        return []

    # Suggestions and disputes

    def new_memory(self, problem: Problem, settings: Settings) -> Memory:
        return Copies()

    def chances(self, model: Model, texts: Sequence[str], others: Sequence[Answer]) -> list[dict[Any, float]]:
        """For each text: the model's belief in each part of its own answer, and of the `others`."""
        pairs = zip(model.predict(texts), others, strict=True)
        return [dict.fromkeys(other, 0.0) | dict.fromkeys(own.answer, own.confidence) for own, other in pairs]

    def whole_answers(self, model: Model, texts: Sequence[str]) -> list[Prediction]:
        """Each as confident as the model is that nothing in it is wrong or missing."""
        return model.predict(texts)

    def room(self, part: Any, problem: Problem) -> Iterable[Hashable]:
        """What a part takes up of an answer, so that no other can have it."""
        return [part if problem.multiple else None]

    def least_chance(self, problem: Problem) -> float:
        """Of a part that belongs in the best answer. One of several raises F1 from about a third."""
        return 1 / 3 if problem.multiple or self.has_offsets else 0

    def with_confidence(self, part: Any, confidence: float) -> Any:
        return part

    def in_order(self, parts: Sequence[Any]) -> Answer:
        return tuple(sorted(parts))

    def shown(self, answer: Answer) -> Answer:
        """The part of a model's answer that is worth suggesting, where no chances are worked out."""
        return answer

    def vouches_for(self, model: Model) -> bool | None:
        """Whether its answers are worth suggesting. None leaves that to cross-validation."""
        return None

    def stratified(self, labels: Sequence[Label]) -> Sequence[Label]:
        """In the order in which they are dealt out to folds."""
        return labels

    def ignores_the_text(self, expected: Sequence[Answer], suggested: Sequence[Answer]) -> bool:
        """Whether suggestions are right only as often as the same answer to every text would be."""
        return False

    def objections(self, model: Model, labels: Sequence[Label]) -> list[Prediction]:
        """The answers of a model that has not seen these labels, each as confident as it is that the label is wrong."""
        return model.predict([label.text for label in labels])


def per_cost(doubts: Array, texts: Sequence[str], tokens: Sequence[int], strategy: str, settings: Settings) -> Array:
    """For a model whose doubt is a mean over its own `tokens`."""
    costs = [count_tokens(text) + settings.task_overhead if settings.cost == "tokens" else 1 for text in texts]
    return uncertainty.per_cost(doubts, strategy, np.array(tokens), np.array(costs))


def percentage(share: float) -> str:
    return "under 1%" if 0 < share <= 0.005 else f"{share:.0%}"
