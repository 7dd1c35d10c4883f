"""A project's learners together. The backend, `rank` and `simulate` all run their rounds through this."""

import math
from collections.abc import Mapping, Sequence

from winnow.core.text import count_tokens
from winnow.core.types import Document, Resources, Round, Snapshot
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner, Lesson
from winnow.learning.selector import Selector
from winnow.models.encoders.cache import Precision
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import LARGER_ENCODER, FeatureStore, small_pool
from winnow.settings import Settings

_OUTGROWN = 4  # times a small pool: a model then gives the larger encoder up


class Team:
    """A learner for each control, on one store of features. The first is the `lead`, whose doubts order the pool.

    Methods take a lesson for each, in the order of the `problems`.
    """

    def __init__(
        self,
        problems: Sequence[Problem],
        settings: Settings,
        resources: Resources,
        encoding_budget: float = math.inf,
        whole_pool: bool = False,
        multilingual: bool = False,
    ) -> None:
        self.settings, self.features = settings, FeatureStore(resources.cache, resources.progress, multilingual)
        if settings.encoder:  # what int8 loses is known only for Winnow's own encoders
            self.features.precision = "float32"
        self.learners = [Learner(problem, settings, resources, self.features) for problem in problems]
        self.lead = self.learners[0]
        self.selector = Selector(self.lead, encoding_budget, whole_pool)
        self.keeps_encoders = False

    def run_round(self, lessons: Sequence[Lesson], pool: Sequence[Document], size: int) -> Round:
        self.fit(lessons, pool)
        return self.selector.choose(lessons[0], pool, size)

    def fit(self, lessons: Sequence[Lesson], pool: Sequence[Document]) -> None:
        self.selector.rounds += 1
        texts = [*(label.text for label in lessons[0].labels), *(document.text for document in pool)]
        self._choose_encoders(texts)
        if lessons[0].told:  # teachers can label only the texts that are encoded
            self.selector.encode_slice(pool)
        elif lessons[0].labels or self.lead.knows_more(lessons[0]):
            self.selector.encode_for_learning(pool)
        for learner, lesson in zip(self.learners, lessons, strict=True):
            learner.fit(lesson, pool)

    def snapshots(self) -> dict[str, Snapshot]:
        selector, parts = self.selector, {}
        shared = {"rounds": selector.rounds, "filter_round": selector.filter_round}
        encoders = {fact: getattr(self.features, fact) for fact in ("multilingual", "larger", "precision")}
        for suffix, learner in self._by_suffix():
            own = learner.judgement()
            parts[f"learner{suffix}"] = Snapshot(own.arrays, {**shared, **encoders, **own.facts})
            if learner.trained:
                parts[f"model{suffix}"] = learner.model.snapshot()
        return parts | ({} if selector.filter_round is None else {"filter": selector.grouper.snapshot()})

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        shared = parts["learner"].facts
        self.selector.rounds = shared["rounds"]
        self._use(shared.get("multilingual", False), shared.get("larger"), shared.get("precision", "float32"))
        for suffix, learner in self._by_suffix():
            learner.restore(parts[f"learner{suffix}"], parts.get(f"model{suffix}"))
        if "filter" in parts:
            self.selector.grouper.restore(parts["filter"])
            self.selector.filter_round = shared["filter_round"]

    def _by_suffix(self) -> list[tuple[str, Learner]]:
        return [(str(number or ""), learner) for number, learner in enumerate(self.learners)]

    def _choose_encoders(self, texts: Sequence[str]) -> None:
        """A project must not flip between them. It stays multilingual, and a model takes the larger only when new."""
        if self.keeps_encoders or self.settings.encoder or self.lead.kind.is_slow:
            return
        multilingual, tokens = self.features.multilingual or is_foreign(texts), sum(map(count_tokens, texts))
        larger = self.features.larger if self.lead.trained else LARGER_ENCODER
        affordable = tokens < small_pool() * (_OUTGROWN if self.lead.trained else 1)
        wanted = affordable and not multilingual and self.settings.model == "default"
        self._use(multilingual, larger if wanted else None, self.features.precision)

    def _use(self, multilingual: bool, larger: str | None, precision: Precision | None) -> None:
        features = self.features
        if (multilingual, larger, precision) != (features.multilingual, features.larger, features.precision):
            features.multilingual, features.larger, features.precision = multilingual, larger, precision
            self.selector.filter_round = None
            vars(self.selector).pop("grouper", None)
            for learner in self.learners:
                vars(learner).pop("model", None)
