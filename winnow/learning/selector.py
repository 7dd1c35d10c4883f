"""From a learner's doubts to an order: score, shortlist, group."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np

from winnow.core.protocols import Grouper
from winnow.core.types import Answer, Array, Document, Pick, Round
from winnow.kinds.base import Defaults
from winnow.learning.learner import Learner, Lesson
from winnow.learning.needs import Need, shared_worth
from winnow.models.filters.picking import PICKERS, Picker, Shortlist
from winnow.selection import ordering, seeking
from winnow.selection.clustering import interleave
from winnow.selection.diverse import SPREADS, diverse_order
from winnow.selection.pools import distinct_texts, fitting, shuffled, weave, window

# Every third place looks for labels with few examples. While one has none, every second does, or else every third is
# diverse. A label may simply not occur in the data, so that ends after so many annotations for each label.
_EXPLORE_EVERY, _EXPLORE_LABELS = 3, 20
_LEARNED_TEXTS, _LEARNED_TOKENS = 4000, 100_000
# These filters' shortlist also stands for the pool. So it is drawn by chance, and a short queue does not shrink it.
_DRAWING, _FEWEST_PLACES = ("variance",), 200


class Selector:
    """`encoding_budget` bounds the tokens that a round encodes for the first time.

    The rest of the pool waits for `encode_more`, or for later rounds. A round scores a part of a large pool, unless
    there will be no other round and `whole_pool` is set.
    """

    def __init__(self, learner: Learner, encoding_budget: float, whole_pool: bool) -> None:
        self._learner, self._settings, self._progress = learner, learner.settings, learner.resources.progress
        self._encoding_budget, self._whole_pool = encoding_budget, whole_pool
        self._defaults = learner.kind.defaults(self._settings)
        self.strategy = self._defaults.strategy if self._settings.strategy == "auto" else self._settings.strategy
        usual = (self._settings.sets_clusters and self._defaults.clustering) or self._defaults.filter
        self.filter = usual if self._settings.filter == "auto" else self._settings.filter
        self.rounds = 0
        self.filter_round: int | None = None  # in which the filter last learned

    @cached_property
    def grouper(self) -> Grouper | Picker:
        from winnow.models.filters.catalogue import build_filter  # loads torch

        learner = self._learner
        return build_filter(self.filter, learner.model, self._settings, learner.resources, learner.features)

    def choose(self, lesson: Lesson, pool: Sequence[Document], size: int, others: Sequence[Need] = ()) -> Round:
        """Order with the model as it stands, and by what the `others` need."""
        learner, candidates, seed = self._learner, distinct_texts(pool, excluding=lesson.labels), self._seed
        if self.strategy == "random":
            order = np.random.default_rng(self._settings.seed).permutation(len(candidates))
            return Round(tuple(Pick(candidates[index].id, "random") for index in order[:size]))
        if not learner.trained:
            return Round(tuple(self._diverse(candidates, size, seed)))
        sample = self._sample(candidates, size)
        chosen = self._uncertain(sample, lesson, size, others) if sample else []
        missing = learner.missing_labels(lesson)
        is_missing = bool(missing) and self.is_early(len(lesson.labels))
        rare, unknown = self.rare(sample, lesson, missing, len(chosen))
        sought = [rare, *(need.rare(sample, len(chosen)) for need in others)]
        chosen = _mixed(chosen, [p for turn in zip_longest(*sought) for p in turn if p], _EXPLORE_EVERY - is_missing)
        if (is_missing and unknown) or any(need.wants_variety for need in others):
            chosen = _mixed(chosen, self._diverse(candidates, size, seed), _EXPLORE_EVERY)
        return Round(tuple(chosen[:size]), len(sample))

    def is_early(self, labelled: int) -> bool:
        """Whether a label without an example may still turn up."""
        return labelled < _EXPLORE_LABELS * len(self._learner.problem.labels)

    def affordable(self, documents: Sequence[Document], size: int) -> list[Document]:
        """As many of the first as it may score for another control's order."""
        first = documents[: self._settings.sample or self._defaults.scored_texts]
        return self._encoded(first[: fitting([one.text for one in first], self._defaults.scored_tokens)], size)

    def worth(self, sample: Sequence[Document], lesson: Lesson) -> tuple[Array, Array, Array]:
        """For each text: the model's doubt, what a label is worth, and whether an imported prediction disputes it."""
        learner, texts = self._learner, [document.text for document in sample]
        disputed = self._disputed(texts, learner.distrust.applied(lesson.knowledge).imported)
        doubts = learner.model.uncertainty(texts, self.strategy, self._seed)
        worth = learner.kind.worth(doubts, texts, self.strategy, self._settings)
        if disputed.any():
            worth = worth + disputed * (np.ptp(worth[np.isfinite(worth)]) + 1)
        return doubts, worth, disputed

    @property
    def _seed(self) -> int:
        return (self._settings.seed * 1000 + self.rounds) % 2**32

    def encode_for_learning(self, pool: Sequence[Document]) -> None:
        """A model with few labels learns from the pool too, as far as that is encoded."""
        if not self._learner.kind.is_slow:
            first = shuffled(distinct_texts(pool))[:_LEARNED_TEXTS]
            self.encode_slice(first[: fitting([document.text for document in first], _LEARNED_TOKENS)])

    def encode_more(self, pool: Sequence[Document]) -> bool:
        """Encode one more slice of what the next round will score. Returns whether any is left."""
        # Going through a large pool takes long itself, so its slices are larger.
        slices = 1 + (len(pool) > Defaults.scored_texts)
        return self.encode_slice(self._window(distinct_texts(pool), ahead=1), slices)

    def encode_slice(self, documents: Sequence[Document], slices: int = 1) -> bool:
        model, texts = self._learner.model, [document.text for document in documents]
        waiting = model.unprepared(texts)
        count = fitting(waiting, self._encoding_budget * slices)
        model.prepare(waiting[:count])
        # A cache that is too small for them all drops as much as it takes.
        return count < len(waiting) and len(model.unprepared(texts)) <= len(waiting) - count / 2

    def _diverse(self, candidates: Sequence[Document], size: int, seed: int) -> list[Pick]:
        self._progress("Choosing diverse tasks")
        order = diverse_order([document.text for document in candidates], size, seed, SPREADS[self._defaults.spread])
        return [Pick(candidates[index].id, "diverse") for index in order]

    def _window(self, candidates: Sequence[Document], size: int = 0, ahead: int = 0) -> list[Document]:
        """The part of the pool that a round scores. It moves on each round, so that every task gets its turn."""
        texts = self._defaults.scored_texts
        if not self._learner.kind.is_slow:
            if self._whole_pool and self._settings.sample is None:
                return window(candidates, 0, math.inf, math.inf)
            if len(candidates) > texts:
                texts //= 2  # each round's part is new to the encoder
        texts = max(self._settings.sample or texts, 2 * size)
        return window(candidates, self.rounds + ahead, texts, self._defaults.scored_tokens)

    def _sample(self, candidates: Sequence[Document], size: int) -> list[Document]:
        """What this round scores: the encoded part of its window, and as much more as the budget allows."""
        return self._encoded(self._window(candidates, size), size)

    def _encoded(self, part: Sequence[Document], size: int) -> list[Document]:
        waiting = self._learner.model.unprepared([document.text for document in part])
        affordable = max(fitting(waiting, self._encoding_budget), min(size, 50) - (len(part) - len(waiting)))
        if affordable < len(waiting):  # whether or not there is ever a quiet moment, each gets its turn
            waiting = [waiting[index] for index in np.random.default_rng(self.rounds).permutation(len(waiting))]
        later = set(waiting[affordable:])
        return [document for document in part if document.text not in later]

    def rare(
        self, sample: Sequence[Document], lesson: Lesson, missing: Sequence[str], size: int
    ) -> tuple[list[Pick], bool]:
        """The likeliest texts for labels with few examples, and whether the model knows nothing of a `missing` one."""
        learner, labels = self._learner, self._learner.problem.labels
        chances = learner.kind.label_chances(learner.model, [document.text for document in sample]) if sample else None
        if chances is None:
            return [], True
        counts = Counter(name for label in lesson.labels for name in learner.kind.labels_of(label.answer))
        rows = seeking.sought(chances, np.array([counts[name] for name in labels]), size)
        unknown = any(not chances[:, labels.index(name)].any() for name in missing)
        return [Pick(sample[row].id, "rare") for row in rows], unknown

    def _disputed(self, texts: Sequence[str], imported: Mapping[str, Answer]) -> Array:
        """Where the model and an imported prediction disagree. Two translations always do."""
        if not imported or not self._learner.kind.has_labels:
            return np.zeros(len(texts), bool)
        pairs = zip(texts, self._learner.answers(texts), strict=True)
        return np.array([text in imported and set(own) != set(imported[text]) for text, own in pairs])

    def _uncertain(self, sample: Sequence[Document], lesson: Lesson, size: int, others: Sequence[Need]) -> list[Pick]:
        doubts, worth, disputed = self.worth(sample, lesson)
        ids = {sample[row].id for row in np.flatnonzero(disputed).tolist()}
        picks = self._by_worth(sample, lesson, doubts, shared_worth(sample, worth, others, size), size)
        if self.filter in PICKERS:  # the others keep the order of worth, in which disputes come first
            picks.sort(key=lambda pick: pick.id not in ids)
        return [replace(pick, reason="disputed") if pick.id in ids else pick for pick in picks]

    def _by_worth(
        self, sample: Sequence[Document], lesson: Lesson, doubts: Array, worth: Array, size: int
    ) -> list[Pick]:
        rows, shortlisted = ordering.by_worth(doubts, worth, self.strategy, self._settings, size)
        if self.filter in _DRAWING and self._settings.threshold is None:
            shortlisted = max(size, _FEWEST_PLACES) * self._settings.shortlist
            rows = ordering.by_chance(worth, shortlisted, self._seed)
        ranked = [sample[row] for row in rows]
        if self.filter == "none":
            return [Pick(document.id, "uncertain") for document in ranked[:size]]
        self._progress("Grouping look-alikes")
        thin = None if self.filter == "copies" else partial(self._thin, ranked, ordering.from_zero(worth[rows]), lesson)
        return ordering.without_redundancy(ranked, shortlisted, size, self._settings, thin)

    def _thin(
        self, ranked: Sequence[Document], worth: Array, lesson: Lesson, places: Sequence[int], count: int
    ) -> tuple[Array, Array]:
        texts, settings = [ranked[place].text for place in places], self._settings
        if not isinstance(self.grouper, Picker):
            groups = self._groups(self.grouper, texts, settings.clusters or math.ceil(count / settings.per_cluster))
            return interleave(groups, settings.per_cluster), groups
        costs = 1 / self._learner.kind.worth(np.ones(len(texts)), texts, "margin", settings)  # of a whole answer
        labelled, awaited = [label.text for label in lesson.labels], [text for text in lesson.awaited if text.strip()]
        shortlist = Shortlist(texts, worth[list(places)], costs, labelled, awaited)
        picks, groups = self.grouper.pick(shortlist, count, self._seed)
        return np.r_[picks, np.delete(np.arange(len(texts)), picks)], groups

    def _groups(self, grouper: Grouper, texts: Sequence[str], clusters: int) -> Array:
        if not 1 < clusters < len(texts):
            return np.arange(len(texts))
        if self.filter_round is None or self.rounds - self.filter_round >= self._settings.filter_period:
            grouper.fit(texts, self._seed)
            self.filter_round = self.rounds
        return grouper.group(texts, clusters, self._seed)


def _mixed(picks: Sequence[Pick], others: Sequence[Pick], every: int) -> list[Pick]:
    """The `others` take one place in so many."""
    first: dict[int, Pick] = {}
    for pick in weave(picks, others[: len(picks) // max(every - 1, 1)], every):
        first.setdefault(pick.id, pick)
    return list(first.values())
