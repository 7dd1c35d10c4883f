"""Labelled stretches of a text. An answer holds `Span`s in reading order, which may overlap."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from winnow.core import metrics
from winnow.core.knowledge import Knowledge, Match
from winnow.core.protocols import Memory, Model, Teacher
from winnow.core.text import token_offsets
from winnow.core.types import Answer, Array, Label, Prediction, Region, Resources, Span
from winnow.kinds import intervals
from winnow.kinds.base import Defaults, Kind, Problem, per_cost, percentage
from winnow.kinds.memory.mentions import Mentions
from winnow.kinds.span_edges import as_answer, without_stray_punctuation
from winnow.models.encoders import hub
from winnow.models.encoders.store import FeatureStore
from winnow.models.tagging.nesting import arranged
from winnow.settings import Settings
from winnow.teachers.first_step import Stage, Step
from winnow.teachers.names import NameSpans
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question
from winnow.teachers.span_phrases.asking import next_questions
from winnow.teachers.span_phrases.contexts import counted
from winnow.teachers.span_phrases.step import tagging_step
from winnow.teachers.span_phrases.survey import Encode
from winnow.teachers.span_phrases.teaching import PhraseSpans
from winnow.teachers.spans import ImportedSpans, Rehearsal
from winnow.teachers.term_spans import TermSpans, spans_of

_LEAST_CONFIDENCE = 0.3


class Spans(Kind):
    name, metric = "spans", "span F1"
    usual = Defaults("entropy", "variance", scored_tokens=400_000, clustering="siamese")
    models = ("default", "cnn-bilstm", "bilstm-bilstm", "fine-tuned")
    has_offsets = takes_phrases = takes_updates = True

    def read(self, regions: Sequence[Region], text: str, problem: Problem, notes: set[str]) -> Answer:
        spans = [Span(*region.where, name) for region in regions if region.where for name in region.names]
        return as_answer(spans, text, notes)

    def write(self, answer: Answer) -> list[Region]:
        return [Region((span.label,), (span.start, span.end), span.confidence) for span in answer]

    def tidied(self, labels: list[Label]) -> list[Label]:
        return without_stray_punctuation(labels)

    def to_plain(self, answer: Answer) -> list[Any]:
        return [[span.start, span.end, span.label] for span in answer]

    def from_plain(self, parts: Sequence[Any]) -> Answer:
        return arranged(Span(*part) for part in parts)

    def score(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
        """Micro F1 on exact matches, as in CoNLL."""
        return metrics.tally(expected, predicted).f1

    def interval(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float]:
        return intervals.of_spans(expected, predicted).interval

    def what_changed(self, old: Sequence[Answer], new: Sequence[Answer]) -> str:
        """Of both models' spans, those that the other lacks."""
        share = self.distance(old, new) / 100 if metrics.differing(old, new) else 0
        return f"{percentage(share)} of the predicted spans changed"

    def new_model(self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore) -> Model:
        from winnow.models.tagging import finetuned, networks, recurrent, tagger

        architecture: networks.Architecture
        if settings.model == "default":
            architecture = networks.FrozenEncoder(
                features.joined_words(settings.encoder, settings.split, hub.WITHOUT_TAGGER)
            )
        elif settings.model == "fine-tuned":
            architecture = finetuned.FineTuned(features.word_model(settings.encoder), settings.split, features.progress)
        else:
            architecture = recurrent.Recurrent(settings.model == "cnn-bilstm", settings.split, resources.vectors)
        view = architecture.encoder.features if architecture.encoder else frozen_view(settings, features)
        return tagger.Tagger(architecture, settings.split, resources.progress, view)

    def download(self, settings: Settings, features: FeatureStore) -> str | None:
        if settings.model.endswith("bilstm"):
            return None
        hub.fetch(name := features.word_model(settings.encoder), features.progress, hub.WITHOUT_TAGGER)
        return name

    def can_learn(self, labels: Sequence[Label], model: Callable[[], Model]) -> bool:
        return any(label.answer for label in labels if label.text.strip())

    def worth(self, doubts: Array, texts: Sequence[str], strategy: str, settings: Settings) -> Array:
        return per_cost(doubts, texts, [len(token_offsets(text, settings.split)) for text in texts], strategy, settings)

    def tuned(
        self, problem: Problem, settings: Settings, labels: Sequence[Label], features: FeatureStore, folder: Path
    ) -> Settings:
        return settings.changed(model="fine-tuned")

    def companion(self, features: FeatureStore) -> str | None:
        return features.larger

    def teachers(self, problem: Problem, settings: Settings, knowledge: Knowledge) -> list[Teacher]:
        found: list[Teacher] = [TermSpans(knowledge.terms, settings.split)] if knowledge.terms else []
        return found + [ImportedSpans(knowledge.imported)] * bool(knowledge.imported)

    def thorough_teachers(
        self, problem: Problem, settings: Settings, knowledge: Knowledge, teachers: Sequence[Teacher]
    ) -> Sequence[Teacher]:
        if settings.model != "default":  # the others take minutes to train
            return teachers
        return [Rehearsal(teachers, NameSpans(problem.labels, knowledge))]

    def questions(self, inquiry: Inquiry, count: int) -> list[Question]:
        if inquiry.model is None:
            inquiry.features.fetch_larger()
        return next_questions(inquiry, count, frozen_view(inquiry.settings, inquiry.features))

    def wave_size(self, asked: int) -> int:
        return 20 if asked < 100 else 50

    def phrase_teachers(self, phrases: Phrases, settings: Settings) -> list[Teacher]:
        teacher = PhraseSpans(phrases, settings.split)
        return [teacher] if teacher.told else []

    def next_step(self, problem: Problem, stage: Stage) -> Step:
        return tagging_step(stage)

    def matched(self, matches: Sequence[Match]) -> Answer:
        return spans_of(matches)

    def new_memory(self, problem: Problem, settings: Settings) -> Memory:
        return Mentions(settings.split)

    def chances(self, model: Any, texts: Sequence[str], others: Sequence[Answer]) -> list[dict[Any, float]]:
        return model.chances(texts, others)

    def whole_answers(self, model: Any, texts: Sequence[str]) -> list[Prediction]:
        return model.whole_answers(texts)

    def room(self, part: Span, problem: Problem) -> range:
        return range(0) if part.nested else range(part.start, part.end)

    def with_confidence(self, part: Span, confidence: float) -> Span:
        return replace(part, confidence=confidence)

    def shown(self, answer: Answer) -> Answer:
        return tuple(span for span in answer if (span.confidence or 0) >= _LEAST_CONFIDENCE)

    def objections(self, model: Any, labels: Sequence[Label]) -> list[Prediction]:
        return model.objections(labels)  # doubt elsewhere in a document says nothing of the place in dispute


def frozen_view(settings: Settings, features: FeatureStore) -> Encode:
    """The features by which phrases are chosen and their answers spread. A model that needs no download gets none."""
    if settings.model.endswith("bilstm"):
        return partial(counted, settings.split)
    return features.joined_words(settings.encoder, settings.split, hub.WITHOUT_TAGGER).features


SPANS = Spans()
