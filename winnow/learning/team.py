"""A project's learners together. The backend, `rank` and `simulate` all run their rounds through this."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from winnow.core.knowledge import Knowledge
from winnow.core.protocols import Memory
from winnow.core.text import count_tokens
from winnow.core.types import Document, Label, Pick, Prediction, Resources, Round, Snapshot
from winnow.formats.studio.forms import Form
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner, Lesson
from winnow.learning.needs import Need
from winnow.learning.selector import Selector
from winnow.learning.turns import Turns
from winnow.models.encoders.cache import Precision
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import LARGER_ENCODER, FeatureStore, small_pool
from winnow.models.filters.picking import Picker
from winnow.selection.pools import distinct_texts
from winnow.settings import Settings
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question

_OUTGROWN = 4  # times a small pool: a model then gives the larger encoder up


class Team:
    """A learner for each control, on one store of features. The first is the `lead`.

    Methods take a lesson for each, in the order of the `problems`, and documents as they all read them together.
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
        self.problems, kinds = list(problems), [problem.kind for problem in problems]
        if {kind.has_offsets for kind in kinds if kind.has_labels} == {True, False}:
            self.features.shared_split = settings.split
        self.learners = [Learner(one, one.kind.among(kinds, settings), resources, self.features) for one in problems]
        self._selectors = [Selector(learner, encoding_budget, whole_pool) for learner in self.learners]
        self.lead, self.selector = self.learners[0], self._selectors[0]
        self._turns = Turns(self.learners)
        self.keeps_encoders = False

    @property
    def trained(self) -> bool:
        return any(learner.trained for learner in self.learners)

    def run_round(
        self, lessons: Sequence[Lesson], pool: Sequence[Document], size: int, form: Form | None = None
    ) -> Round:
        self.fit(lessons, pool)
        return self.choose(lessons, pool, size, form)

    def fit(self, lessons: Sequence[Lesson], pool: Sequence[Document]) -> None:
        self.selector.rounds += 1
        labels = max((lesson.labels for lesson in lessons), key=len)
        self._choose_encoders([*(label.text for label in labels), *(document.text for document in pool)])
        pools = self._views(pool)
        taught = [bool(own.labels) or one.knows_more(own) for one, own in zip(self.learners, lessons, strict=True)]
        for place in self._encoding(pools, sorted(range(len(lessons)), key=lambda place: not taught[place])):
            if lessons[place].told:  # teachers can label only the texts that are encoded
                self._selectors[place].encode_slice(pools[place])
            elif taught[place]:
                self._selectors[place].encode_for_learning(pools[place])
        self._turns.fit(lessons, pools)

    def choose(
        self,
        lessons: Sequence[Lesson],
        pool: Sequence[Document],
        size: int,
        form: Form | None = None,
        on_screens: Collection[int] = (),
    ) -> Round:
        """One control scores the pool, and its filter thins it. The others have their say.

        With the `form`, a control has none where the answers to the others would hide it.
        """
        first = self._ordering(lessons, pool, size)
        labelled, tasks = max(len(lesson.labels) for lesson in lessons), {document.id: document for document in pool}
        needs = [
            Need(self.learners[n], selector, lessons[n], labelled, partial(self._asked, n, tasks, form))
            for n, selector in enumerate(self._in_step())
            if n != first
        ]
        lesson = replace(lessons[first], awaited=[tasks[n].read_by(first).text for n in on_screens if n in tasks])
        chosen = self._selectors[first].choose(lesson, [one.read_by(first) for one in pool], size, needs)
        if len(chosen.picks) < size and any(document.texts for document in pool):
            picked = {pick.id for pick in chosen.picks}  # the rest are new only in another control's text
            rest = [Pick(document.id, "diverse") for document in distinct_texts(pool) if document.id not in picked]
            chosen = replace(chosen, picks=(*chosen.picks, *rest)[:size])
        return chosen

    def questions(
        self,
        place: int,
        names: Sequence[str],
        known: Sequence[Label],
        pool: Sequence[Document],
        so_far: Phrases,
        count: int,
    ) -> list[Question]:
        """The next phrases for one control, seen through the encoders that its model uses, or will."""
        if not self.trained:
            self._choose_encoders([*(label.text for label in known), *(document.text for document in pool)])
        one, texts = self.learners[place], distinct_texts(document.read_by(place) for document in pool)
        model = one.model if one.trained else None
        return one.kind.questions(
            Inquiry(names, known, texts, so_far, one.settings, one.resources, self.features, model), count
        )

    def encode_more(self, pool: Sequence[Document]) -> bool:
        """One more slice for each encoder. Returns whether any is left."""
        pools, selectors = self._views(pool), self._in_step()
        left = [selectors[place].encode_more(pools[place]) for place in self._encoding(pools, range(len(pools)))]
        return any(left)

    def suggest(
        self, documents: Sequence[Document], knowledge: Sequence[Knowledge], memories: Sequence[Memory] = ()
    ) -> list[list[Prediction]]:
        """For each document, each control's."""
        each = [
            learner.suggest([d.read_by(n).text for d in documents], knowledge[n], memories[n] if memories else None)
            for n, learner in enumerate(self.learners)
        ]
        return [list(own) for own in zip(*each, strict=True)]

    def start_afresh(self) -> None:
        """What is known has changed, so that the next round must train and check every model in full."""
        self._turns.forget()
        for learner in self.learners:
            learner.checked_on = 0

    def snapshots(self) -> dict[str, Snapshot]:
        shared = {fact: getattr(self.features, fact) for fact in ("multilingual", "larger", "precision")}
        parts = self._turns.snapshots()
        for suffix, learner, selector in self._by_suffix():
            own, rounds = learner.judgement(), {"rounds": self.selector.rounds, "filter_round": selector.filter_round}
            parts[f"learner{suffix}"] = Snapshot(own.arrays, {**rounds, **shared, **own.facts})
            if learner.trained:
                parts[f"model{suffix}"] = learner.model.snapshot()
            if selector.filter_round is not None and not isinstance(selector.grouper, Picker):
                parts[f"filter{suffix}"] = selector.grouper.snapshot()
        return parts

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        shared = parts["learner"].facts
        self.selector.rounds = shared["rounds"]
        self._use(shared.get("multilingual", False), shared.get("larger"), shared.get("precision", "float32"))
        self._turns.restore(parts)
        for suffix, learner, selector in self._by_suffix():
            learner.restore(parts[f"learner{suffix}"], parts.get(f"model{suffix}"))
            # A release whose default was another filter may have stored that one.
            if f"filter{suffix}" in parts and not isinstance(selector.grouper, Picker):
                selector.grouper.restore(parts[f"filter{suffix}"])
                selector.filter_round = parts[f"learner{suffix}"].facts["filter_round"]

    def _ordering(self, lessons: Sequence[Lesson], pool: Sequence[Document], size: int) -> int:
        """The first that has a model. One whose few texts many tasks share gives way, as it cannot fill a queue."""
        trained = [place for place, learner in enumerate(self.learners) if learner.trained] or [0]
        if len(trained) == 1 or not any(document.texts for document in pool):
            return trained[0]
        views = self._views(pool)
        return max(trained, key=lambda n: min(size, len(distinct_texts(views[n], excluding=lessons[n].labels))))

    def _by_suffix(self) -> list[tuple[str, Learner, Selector]]:
        return [(str(n or ""), learner, self._selectors[n]) for n, learner in enumerate(self.learners)]

    def _in_step(self) -> list[Selector]:
        for selector in self._selectors:
            selector.rounds = self.selector.rounds
        return self._selectors

    def _views(self, pool: Sequence[Document]) -> list[Sequence[Document]]:
        if not any(document.texts for document in pool):
            return [pool] * len(self.learners)
        return [distinct_texts(document.read_by(place) for document in pool) for place in range(len(self.learners))]

    def _encoding(self, pools: Sequence[Sequence[Document]], places: Iterable[int]) -> list[int]:
        """Of the controls that have one kind and the same texts, the first encodes for all."""
        found: list[int] = []
        for n in places:
            if not any(self.learners[own].kind is self.learners[n].kind and pools[own] == pools[n] for own in found):
                found.append(n)
        return found

    def _asked(
        self, place: int, tasks: Mapping[int, Document], form: Form | None, ids: Iterable[int]
    ) -> list[Document]:
        """These tasks as one control reads them, without those in which the models expect it to stay hidden."""
        documents = [tasks[task] for task in ids if tasks[task].read_by(place).text.strip()]
        gates = form.gates(place) if form else []
        if form and gates:
            answers = [
                learner.answers([d.read_by(n).text for d in documents]) if n in gates else [()] * len(documents)
                for n, learner in enumerate(self.learners)
            ]
            documents = [
                d for d, *own in zip(documents, *answers, strict=True) if form.asked(own, d)[place] is not None
            ]
        return [document.read_by(place) for document in documents]

    def _choose_encoders(self, texts: Sequence[str]) -> None:
        """A project must not flip between them. It stays multilingual, and a model takes the larger only when new."""
        encoding = [learner for learner in self.learners if not learner.kind.is_slow]
        if self.keeps_encoders or self.settings.encoder or not encoding:
            return
        is_trained = any(learner.trained for learner in encoding)
        multilingual, tokens = self.features.multilingual or is_foreign(texts), sum(map(count_tokens, texts))
        larger = self.features.larger if is_trained else LARGER_ENCODER
        affordable = tokens < small_pool() * (_OUTGROWN if is_trained else 1)
        wanted = affordable and not multilingual and self.settings.model == "default"
        self._use(multilingual, larger if wanted else None, self.features.precision)

    def _use(self, multilingual: bool, larger: str | None, precision: Precision | None) -> None:
        features = self.features
        if (multilingual, larger, precision) != (features.multilingual, features.larger, features.precision):
            features.multilingual, features.larger, features.precision = multilingual, larger, precision
            self._turns.forget()
            for _, learner, selector in self._by_suffix():
                selector.filter_round = None
                vars(selector).pop("grouper", None)
                vars(learner).pop("model", None)
