"""A tagger's phrases against the most frequent ones, and against sentences: `python -m benchmarks.span_phrases`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import RESOURCES, SEEDS, Experiment, kept, main, reaching
from benchmarks.yardstick.sets import SPANS, split
from winnow.core.knowledge import NOTHING
from winnow.core.text import count_tokens
from winnow.core.types import Array, Label
from winnow.kinds.spans import frozen_view
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.settings import Settings
from winnow.simulation.asking import Chooser, MentionJudge, ask
from winnow.simulation.shipped import ShippedLoop
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question
from winnow.teachers.span_phrases import asking
from winnow.teachers.span_phrases.beliefs import NOISE

DECISIONS, BESIDE = 100, (3, 20, 100)  # the texts that are labelled after the phrases


def most_frequent(inquiry: Inquiry, count: int, capitals_first: bool = False) -> list[Question]:
    candidates = asking.Candidates(inquiry, frozen_view(inquiry.settings, inquiry.features))
    counts, capitals = candidates.survey.counts[candidates.open], candidates.survey.capitals[candidates.open]
    order = np.lexsort((-counts, capitals_first & (capitals < 0.5)))
    return [*map(candidates.question, candidates.open[order[:count]])]


def by_volume(covariance: Array, need: Array, worth: Array, count: int) -> list[int]:
    """The paper's pivot, weighted as Winnow's is: the row that adds most volume."""
    left, chosen = covariance.copy(), list[int]()
    for _ in range(min(count, len(left))):
        spread = left.diagonal() + NOISE
        gain = spread * need * worth
        gain[chosen] = -1
        chosen.append(row := int(gain.argmax()))
        left -= np.outer(left[row], left[row] / spread[row])
    return chosen


class Trial:
    """Choosing phrases involves no chance, so each seed has its own nine tenths of the pool."""

    def __init__(self, name: str, part: str, seed: int) -> None:
        self._data, self._settings = split(name, part), Settings(seed=seed, suggestions="never")
        order = np.random.default_rng(seed).permutation(len(self._data.pool))
        self.pool = [self._data.pool[index] for index in order[: len(order) * 9 // 10]]
        self._documents = [label.document for label in self.pool]

    def _team(self) -> Team:
        return Team([self._data.problem], self._settings, RESOURCES)

    def asked(self, choose: Chooser | None = None, budget: int = DECISIONS) -> tuple[dict[str, float], Phrases]:
        judge, test = MentionJudge(self.pool), self._data.held_out
        (point,), answers = ask(self._team(), self._documents, test, judge, budget, choose=choose, marks=[budget])
        facts = {"labelled": len(answers.told), "unsure": len(answers.unsure)}
        return {"decisions": point.examples, "words": point.tokens, "score": point.score} | facts, answers

    def taught(self, labelled: Sequence[Label], answers: Phrases | None = None) -> dict[str, float]:
        """Its costs are those of the texts alone."""
        teachers = self._data.problem.kind.phrase_teachers(answers, self._settings) if answers else []
        done = {label.id for label in labelled}
        (team := self._team()).fit([Lesson(labelled, teachers)], [d for d in self._documents if d.id not in done])
        words = sum(count_tokens(label.text) for label in labelled)
        return {"decisions": len(labelled), "words": words, "score": team.lead.evaluate(self._data.held_out)}

    def winnows_order(self, count: int) -> list[Label]:
        """Without evaluation tasks, so that every label teaches."""
        settings, by_id = self._settings.changed(evaluation_size=0), {label.id: label for label in self.pool}
        loop = ShippedLoop(self._data.problem, self.pool, settings, RESOURCES, NOTHING)
        return [by_id[task] for task in loop.run(self._data.held_out[:1], [count]).chosen]


def compared(name: str, part: str, seed: int) -> dict[str, Any]:
    trial = Trial(name, part, seed)
    own, _ = trial.asked()
    random = reaching(trial.pool, own["words"])
    chosen = reaching(trial.winnows_order(len(random) * 3 // 2 + 2), own["words"])
    with patch.object(asking, "pivots", by_volume):
        volume, _ = trial.asked()
    return {
        "phrases": own,
        "volume": volume,
        "frequent": trial.asked(most_frequent)[0],
        "frequent names": trial.asked(partial(most_frequent, capitals_first=True))[0],
        "random texts": trial.taught(random),
        "chosen texts": trial.taught(chosen),
    }


def continued(name: str, part: str, seed: int) -> dict[str, Any]:
    """Whether to go on with phrases, and whether their answers still help beside random texts."""
    trial = Trial(name, part, seed)
    own, answers = trial.asked()
    return {
        "phrases": [trial.asked(budget=DECISIONS // 5 * 2)[0], own, trial.asked(budget=2 * DECISIONS)[0]],
        "alone": [trial.taught(trial.pool[:count]) for count in BESIDE],
        "beside": [trial.taught(trial.pool[:count], answers) for count in BESIDE],
    }


def on_each_set(title: str, compute: Callable[[str, str, int], Any], seeds: Sequence[int]) -> Experiment:
    def job(name: str, seed: int) -> Any:
        return kept(f"{title}/{name}-{seed}", partial(compute, name, "test", seed))

    jobs = [partial(job, name, seed) for seed in seeds for name in SPANS]
    return Experiment(jobs, lambda: {name: [job(name, seed) for seed in seeds] for name in SPANS})


if __name__ == "__main__":
    main(
        {
            "span-phrases": partial(on_each_set, "span-phrases", compared, SEEDS),
            "span-phrases-continued": partial(on_each_set, "span-phrases-continued", continued, SEEDS[:1]),
        }
    )
