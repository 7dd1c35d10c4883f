"""One round: fit, score, shortlist, group, order. The backend, `rank` and `simulate` all run this."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from winnow.core import (
    Answer,
    Array,
    Background,
    Example,
    Grouper,
    Kind,
    Model,
    Pick,
    Prediction,
    Problem,
    Resources,
    Round,
    Snapshot,
    Span,
    labels_of,
    metrics,
)
from winnow.models.encoders.language import is_foreign
from winnow.selection import ordering
from winnow.selection.diverse import Spread, cluster_centres, diverse_order, largest_volume
from winnow.selection.pools import distinct_texts, fitting, weave, window
from winnow.selection.terms import pool_terms
from winnow.settings import LSTM, Settings

if TYPE_CHECKING:
    from winnow.models.translation.translator import Translator


@dataclass(frozen=True)
class _Defaults:
    """benchmarks/README.md has the development scores behind the first three."""

    strategy: str
    filter: str
    spread: Spread  # orders the pool while there is no model
    scored_tokens: int  # the most that one round scores
    scored_texts: int = 20_000


_DEFAULTS = {
    Kind.SPANS: _Defaults("entropy", "siamese", cluster_centres, 400_000),
    Kind.CLASSES: _Defaults("margin", "cosine", largest_volume, 10_000_000),
    Kind.TRANSLATION: _Defaults("least-confidence", "copies", cluster_centres, 10_000_000, 500),
}
_QUICKER_LSTM = 5  # times as many texts as a pretrained translator scores
# While a label has no example, every third place explores. A label may simply not occur in the
# data, so this ends after so many annotations for each label.
_EXPLORE_EVERY, _EXPLORE_LABELS = 3, 20
_FOLDS, _CHECKED_LABELS = 3, 150
_FEWEST_CHECKED = 10  # with fewer labelled texts, as many ticked phrases are taken on trust
_LEAST_SPAN_CONFIDENCE = 0.3
_LEAST_KAPPA = 0.25


class Learner:
    """A project's model and filter, from round to round.

    `encoding_budget` bounds the tokens that a round encodes for the first time. The rest of the
    pool waits for `encode_more`, or for later rounds. A round scores a part of a large pool, unless
    there will be no other round and `whole_pool` is set.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        resources: Resources,
        encoding_budget: float = math.inf,
        whole_pool: bool = False,
    ) -> None:
        settings.check(problem.kind)
        self.problem, self.settings = problem, settings
        self.resources, self._encoding_budget, self._whole_pool = resources, encoding_budget, whole_pool
        self._defaults = _DEFAULTS[problem.kind]
        if problem.kind is Kind.TRANSLATION and settings.translator == LSTM:  # no strategy beat chance for it
            self._defaults = replace(self._defaults, strategy="random")
        self.strategy = self._defaults.strategy if settings.strategy == "auto" else settings.strategy
        self.filter = self._defaults.filter if settings.filter == "auto" else settings.filter
        self.rounds = 0
        self.trained = False
        self.suggests = False
        self.multilingual = False  # once set it stays, so that a mixed pool does not flip between encoders
        self._filter_round: int | None = None
        self._background = Background()

    # Built on first use, because they import torch and the first queue does not need it.
    @cached_property
    def model(self) -> Model:
        return self.new_model()

    @cached_property
    def _grouper(self) -> Grouper:
        from winnow.models.catalogue import build_filter

        return build_filter(self.filter, self.model, self.settings, self.resources, self.multilingual)

    def new_model(self) -> Model:
        from winnow.models.catalogue import build_model

        return build_model(self.problem, self.settings, self.resources, self.multilingual)

    def run_round(self, labelled: Sequence[Example], pool: Sequence[Example], size: int) -> Round:
        """Learn from `labelled`, then choose `size` examples of `pool`."""
        self.fit(labelled, Background([example.text for example in pool]))
        return self.choose(labelled, pool, size)

    def fit(self, labelled: Sequence[Example], background: Background | None = None) -> None:
        self.rounds += 1
        self._background = background or Background()
        self._notice_language([*(example.text for example in labelled), *self._background.texts])
        self.trained = self._teachable(labelled)
        if self.trained:
            if self._background.phrases:  # their answers can spread only to texts that are encoded
                self._encode_slice(self._background.texts, self._encoding_budget)
            # One seed for every round: the same start keeps the states close to those the filter learned on.
            self.model.fit(labelled, self.settings.seed, self._background)
        self.suggests = self.trained and self.settings.suggestions != "never" and self._worth_suggesting(labelled)

    def _notice_language(self, texts: Sequence[str]) -> None:
        if self.multilingual or self.settings.encoder or self.problem.kind is Kind.TRANSLATION:
            return
        if is_foreign(texts):
            self.multilingual, self._filter_round = True, None
            for built in ("model", "_grouper"):
                vars(self).pop(built, None)

    def choose(self, labelled: Sequence[Example], pool: Sequence[Example], size: int) -> Round:
        """Order with the model as it stands."""
        candidates = distinct_texts(pool, excluding=labelled)
        seed = (self.settings.seed * 1000 + self.rounds) % 2**32
        scored = 0
        if self.strategy == "random":
            order = np.random.default_rng(self.settings.seed).permutation(len(candidates))
            chosen = [Pick(candidates[index].id, "random") for index in order[:size]]
        elif not self.trained:
            chosen = self._diverse(candidates, size, seed)
        else:
            sample = self._sample(candidates, size)
            scored = len(sample)
            chosen = self._uncertain(sample, size, seed)
            if self.missing_labels(labelled) and len(labelled) < _EXPLORE_LABELS * len(self.problem.labels):
                exploring = self._diverse(candidates, size, seed)
                chosen = _first_of_each(weave(chosen, exploring[: len(chosen) // (_EXPLORE_EVERY - 1)], _EXPLORE_EVERY))
        return Round(tuple(chosen[:size]), scored)

    def suggest(self, texts: Sequence[str]) -> list[Prediction]:
        """What annotators are shown: nothing, while suggestions would cost more than they save."""
        if not self.suggests or not texts:
            return [Prediction((), 0.0)] * len(texts)
        return [Prediction(_confident(p.answer), p.confidence) for p in self.model.predict(texts)]

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """The model's own, whether or not they would be suggested."""
        return [p.answer for p in self.model.predict(texts)] if self.trained and texts else [()] * len(texts)

    def evaluate(self, examples: Sequence[Example]) -> float:
        return self.scores(examples)["score"]

    def scores(self, examples: Sequence[Example]) -> dict[str, float]:
        expected = [example.answer or () for example in examples]
        return metrics.scores(self.problem.kind, expected, self.answers([example.text for example in examples]))

    def missing_labels(self, labelled: Sequence[Example]) -> list[str]:
        seen = {label for e in [*labelled, *self._background.phrases] for label in labels_of(e.answer or ())}
        return [label for label in self.problem.labels if label not in seen]

    def encode_more(self, pool: Sequence[Example]) -> bool:
        """Encode one more slice of what the next round will score. Returns whether any is left."""
        texts = [example.text for example in self._window(distinct_texts(pool), ahead=1)]
        # Going through a large pool takes long itself, so its slices are larger.
        return self._encode_slice(texts, self._encoding_budget * (1 + (len(pool) > _Defaults.scored_texts)))

    def _encode_slice(self, texts: Sequence[str], budget: float) -> bool:
        waiting = self.model.unprepared(texts)
        count = fitting(waiting, budget)
        self.model.prepare(waiting[:count])
        # A cache that is too small for them all drops as much as it takes.
        return count < len(waiting) and len(self.model.unprepared(texts)) <= len(waiting) - count / 2

    def snapshots(self) -> dict[str, Snapshot]:
        facts = {"rounds": self.rounds, "suggests": self.suggests, "filter_round": self._filter_round}
        parts = {"learner": Snapshot({}, facts | {"multilingual": self.multilingual})}
        if self.trained:
            parts["model"] = self.model.snapshot()
        if self._filter_round is not None:
            parts["filter"] = self._grouper.snapshot()
        return parts

    def restore(self, parts: dict[str, Snapshot]) -> None:
        facts = parts["learner"].facts
        self.rounds, self.suggests = facts["rounds"], facts["suggests"]
        self.trained, self.multilingual = "model" in parts, facts.get("multilingual", False)
        if self.trained:
            self.model.restore(parts["model"])
        if "filter" in parts:
            self._grouper.restore(parts["filter"])
            self._filter_round = facts["filter_round"]

    def _teachable(self, labelled: Sequence[Example]) -> bool:
        """Whether there is anything to tell apart."""
        if self.problem.kind is Kind.TRANSLATION:
            return cast("Translator", self.model).can_learn(labelled)
        answers = {example.answer for example in labelled if example.text.strip()}
        if self.problem.kind is Kind.SPANS:
            return any(answers)
        if ticked := [phrase for phrase in self._background.phrases if phrase.answer]:
            # Phrases teach through the texts that hold them.
            held = pool_terms([*(example.text for example in labelled), *self._background.texts]).number
            answers |= {phrase.answer for phrase in ticked if phrase.text in held and len(phrase.answer or ()) == 1}
        return len(answers) > 1

    def _worth_suggesting(self, labelled: Sequence[Example]) -> bool:
        """Whether at least half of the suggestions are right, by cross-validation.

        A right suggestion saves about the work that a wrong one costs. A classifier must also beat
        answers that ignore the text, such as always the commonest class. A model that has passed is
        checked again only while it rests on few labels.
        """
        if self.problem.kind is Kind.TRANSLATION:  # too slow to train three more times
            return self.settings.suggestions == "always" or cast("Translator", self.model).is_useful
        if self.settings.suggestions == "always" or (self.suggests and len(labelled) > _CHECKED_LABELS):
            return True
        if self._background.phrases and len(labelled) < _FEWEST_CHECKED:
            return sum(bool(phrase.answer) for phrase in self._background.phrases) >= _FEWEST_CHECKED
        if self.problem.kind is Kind.CLASSES:  # so that each fold has its share of a rare class
            labelled = sorted(labelled, key=lambda example: labels_of(example.answer or ()))
        expected: list[Answer] = []
        suggested: list[Answer] = []
        for fold in range(_FOLDS if len(labelled) <= _CHECKED_LABELS else 1):
            held = labelled[fold::_FOLDS]
            rest = [example for number, example in enumerate(labelled) if number % _FOLDS != fold]
            if held and self._teachable(rest):
                model = self.new_model()
                model.fit(rest, self.settings.seed, self._background)
                expected += [example.answer or () for example in held]
                suggested += [_confident(p.answer) for p in model.predict([example.text for example in held])]
        if self.problem.kind is Kind.CLASSES and not _beats_chance(expected, suggested):
            return False
        counts = metrics.tally(expected, suggested)
        return counts.correct >= 3 and 2 * counts.correct >= counts.predicted

    def _diverse(self, candidates: Sequence[Example], size: int, seed: int) -> list[Pick]:
        self.resources.progress("Choosing diverse tasks")
        order = diverse_order([example.text for example in candidates], size, seed, self._defaults.spread)
        return [Pick(candidates[index].id, "diverse") for index in order]

    def _window(self, candidates: Sequence[Example], size: int = 0, ahead: int = 0) -> list[Example]:
        """The part of the pool that a round scores. It moves on each round, so that every task gets its turn."""
        texts = self._defaults.scored_texts
        if self.settings.translator == LSTM:
            texts *= _QUICKER_LSTM
        elif len(candidates) > texts and self.problem.kind is not Kind.TRANSLATION:
            texts //= 2  # each round's part is new to the encoder
        # Translating a whole pool would take hours.
        if self._whole_pool and self.settings.sample is None and self.problem.kind is not Kind.TRANSLATION:
            return window(candidates, 0, math.inf, math.inf)
        texts = max(self.settings.sample or texts, 2 * size)
        return window(candidates, self.rounds + ahead, texts, self._defaults.scored_tokens)

    def _sample(self, candidates: Sequence[Example], size: int) -> list[Example]:
        """What this round scores: the encoded part of its window, and as much more as the budget allows."""
        part = self._window(candidates, size)
        waiting = self.model.unprepared([example.text for example in part])
        affordable = max(fitting(waiting, self._encoding_budget), min(size, 50) - (len(part) - len(waiting)))
        if affordable < len(waiting):  # whether or not there is ever a quiet moment, each gets its turn
            waiting = [waiting[index] for index in np.random.default_rng(self.rounds).permutation(len(waiting))]
        later = set(waiting[affordable:])
        return [example for example in part if example.text not in later]

    def _uncertain(self, sample: Sequence[Example], size: int, seed: int) -> list[Pick]:
        if not sample:
            return []
        scores = self.model.uncertainty([example.text for example in sample], self.strategy, seed)
        ranked, shortlisted = ordering.by_worth(sample, scores, self.problem.kind, self.strategy, self.settings, size)
        if self.filter == "none":
            return [Pick(example.id, "uncertain") for example in ranked[:size]]
        self.resources.progress("Grouping look-alikes")
        group = None if self.filter == "copies" else partial(self._group, seed=seed)
        return ordering.without_redundancy(ranked, shortlisted, size, self.settings, group)

    def _group(self, texts: Sequence[str], clusters: int, seed: int) -> Array:
        if self._filter_round is None or self.rounds - self._filter_round >= self.settings.filter_period:
            self._grouper.fit(texts, seed)
            self._filter_round = self.rounds
        return self._grouper.group(texts, clusters, seed)


def _first_of_each(chosen: Sequence[Pick]) -> list[Pick]:
    first: dict[int, Pick] = {}
    for pick in chosen:
        first.setdefault(pick.id, pick)
    return list(first.values())


def _beats_chance(expected: Sequence[Answer], suggested: Sequence[Answer]) -> bool:
    """By Cohen's kappa. Accuracy would not do: on a very uneven pool, a good model hardly beats the commonest class."""
    counts, mentions = metrics.tally(expected, suggested), Counter(c for answer in expected for c in labels_of(answer))
    by_chance = sum(mentions[label] for answer in suggested for label in labels_of(answer)) / max(len(expected), 1)
    return counts.correct - by_chance > _LEAST_KAPPA * ((counts.predicted + counts.expected) / 2 - by_chance)


def _confident(answer: Answer) -> Answer:
    spans = [part for part in answer if isinstance(part, Span)]
    return tuple(span for span in spans if (span.confidence or 0) >= _LEAST_SPAN_CONFIDENCE) if spans else answer
