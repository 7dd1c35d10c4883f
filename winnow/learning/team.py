"""A project's learners together. The backend, `rank` and `simulate` all run their rounds through this."""

import math
from collections.abc import Mapping, Sequence

from winnow.core.types import Document, Resources, Round, Snapshot
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner, Lesson
from winnow.learning.selector import Selector
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import FeatureStore
from winnow.settings import Settings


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
        self.learners = [Learner(problem, settings, resources, self.features) for problem in problems]
        self.lead = self.learners[0]
        self.selector = Selector(self.lead, encoding_budget, whole_pool)

    def run_round(self, lessons: Sequence[Lesson], pool: Sequence[Document], size: int) -> Round:
        self.fit(lessons, pool)
        return self.selector.choose(lessons[0], pool, size)

    def fit(self, lessons: Sequence[Lesson], pool: Sequence[Document]) -> None:
        self.selector.rounds += 1
        self._notice_language([*(label.text for label in lessons[0].labels), *(document.text for document in pool)])
        if lessons[0].told:  # teachers can label only the texts that are encoded
            self.selector.encode_slice(pool)
        for learner, lesson in zip(self.learners, lessons, strict=True):
            learner.fit(lesson, pool)

    def snapshots(self) -> dict[str, Snapshot]:
        selector, parts = self.selector, {}
        shared = {"rounds": selector.rounds, "filter_round": selector.filter_round}
        for suffix, learner in self._by_suffix():
            own = {"suggests": learner.suggests, "multilingual": self.features.multilingual}
            parts[f"learner{suffix}"] = Snapshot({}, shared | own)
            if learner.trained:
                parts[f"model{suffix}"] = learner.model.snapshot()
        return parts | ({} if selector.filter_round is None else {"filter": selector.grouper.snapshot()})

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        shared = parts["learner"].facts
        self.selector.rounds, self.features.multilingual = shared["rounds"], shared.get("multilingual", False)
        for suffix, learner in self._by_suffix():
            learner.suggests, learner.trained = parts[f"learner{suffix}"].facts["suggests"], f"model{suffix}" in parts
            if learner.trained:
                learner.model.restore(parts[f"model{suffix}"])
        if "filter" in parts:
            self.selector.grouper.restore(parts["filter"])
            self.selector.filter_round = shared["filter_round"]

    def _by_suffix(self) -> list[tuple[str, Learner]]:
        return [(str(number or ""), learner) for number, learner in enumerate(self.learners)]

    def _notice_language(self, texts: Sequence[str]) -> None:
        """Once multilingual, it stays so: a mixed pool must not flip between encoders."""
        if not (self.features.multilingual or self.settings.encoder or self.lead.kind.is_slow) and is_foreign(texts):
            self.features.multilingual, self.selector.filter_round = True, None
            vars(self.selector).pop("grouper", None)
            for learner in self.learners:
                vars(learner).pop("model", None)
