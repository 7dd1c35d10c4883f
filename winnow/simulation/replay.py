"""A simulated annotator who labels whatever each round asks for."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from winnow.core import storage
from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.text import count_tokens, digest
from winnow.core.types import Document, Label, Resources, Snapshot, WinnowError
from winnow.formats.studio.forms import Form
from winnow.kinds.base import Problem
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.encoders.store import small_pool
from winnow.settings import Settings
from winnow.simulation.asking import Judge, MentionJudge, ask
from winnow.simulation.curves import Point, Run, Study, Suggestions
from winnow.simulation.judge import BlindJudge
from winnow.simulation.shipped import ShippedLoop, marks_up_to
from winnow.simulation.truth import Truth, documents_of

# Up to each share of the pool, the step as a share of it. Curves flatten, so later steps are longer.
_STEPS = ((0.24, 0.02), (0.4, 0.04), (1.0, 0.1))
_LEAST_STEP = 5


@cache
def source_digest() -> str:
    """Part of every checkpoint's name, so that a changed Winnow never resumes another's run."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest("".join(path.read_text("utf-8") for path in sources)).hex()


def method_settings(method: str, settings: Settings) -> Settings:
    """`default`, `random`, `phrases` or STRATEGY+FILTER."""
    if method in ("default", "phrases"):
        return settings
    if method == "random":
        return settings.changed(strategy="random")
    strategy, plus, grouping = method.partition("+")
    if not plus:
        raise WinnowError(f"There is no method {method!r}. Use default, random, phrases, or one such as margin+none.")
    return settings.changed(strategy=strategy, filter=grouping)


def schedule(pool: int, until: float, batch: int | None = None) -> list[int]:
    """How many examples are labelled after each round: the same for every method."""
    last, sizes = max(1, min(pool, round(until * pool))), [0]
    while sizes[-1] < last:
        share = next(step for limit, step in _STEPS if sizes[-1] < (limit - step / 2) * pool or limit == 1)
        step = batch or max(_LEAST_STEP, math.ceil(share * pool))
        sizes.append(min(sizes[-1] + step, last))
    return sizes[1:]


@dataclass(frozen=True)
class Replay:
    """Every finished round is kept under `checkpoints`, so a run can be resumed or taken further."""

    problem: Problem
    pool: Sequence[Label]
    test: Sequence[Label]
    settings: Settings
    resources: Resources
    checkpoints: Path
    batch: int | None = None
    phrase_budget: int = 400
    start: int = 0  # random examples that every method of a seed begins with, as in the paper
    knowledge: Knowledge = NOTHING
    others: Sequence[Truth] = ()  # the controls after the first
    form: Form | None = None

    def study(self, methods: Sequence[str], seeds: Sequence[int], until: float) -> Study:
        if "phrases" in methods and not self.problem.kind.takes_phrases:
            raise WinnowError("The method phrases is for spans and classes. Give a CoNLL file or a labelled table.")
        if "phrases" in methods and self.others:
            raise WinnowError("The method phrases is for one control. Name it: --set control=NAME.")
        runs = [self.run(method, seed, until) for method in methods for seed in seeds]
        return self.summary(runs, seeds)

    def first_labels(self, methods: Sequence[str], seeds: Sequence[int], last: int) -> Study:
        """The loop as it ships. A run is kept when it has ended."""
        runs = []
        for method, seed in itertools.product(methods, seeds):
            settings = method_settings(method, self.settings).changed(seed=seed)
            path = self._checkpoint(["shipped", settings.model_dump(exclude_defaults=True), last], ".json")
            if (saved := storage.read_json(path)) is None:
                loop = ShippedLoop(
                    self.problem,
                    self.pool,
                    settings,
                    self._reporting(method, seed),
                    self.knowledge,
                    self.others,
                    self.form,
                )
                storage.write_json(path, saved := asdict(loop.run(self.test, marks_up_to(last))))
            points = zip(saved["marks"], saved["words"], saved["scores"], saved["more_scores"], strict=True)
            curve = [Point(count, words, score, None, others) for count, words, score, others in points]
            first, *more = (Suggestions(**own) for own in (saved["suggestions"], *saved["more_suggestions"]))
            runs.append(Run(method, seed, curve, saved["chosen"], first, more))
        return self.summary(runs, seeds[:1])

    def summary(self, runs: Sequence[Run], seeds: Sequence[int]) -> Study:
        """The runs beside the score with every label, averaged over `seeds`."""
        if self.problem.kind.is_slow:  # it takes longer than all the runs together
            seeds = seeds[:1]
        whole = [self._scores(self.pool, seed, "all labels") for seed in seeds]
        full, *more = np.mean([[own["score"], *own["others"]] for own in whole], axis=0).tolist()
        tokens = sum(count_tokens(example.text) for example in self.pool)
        others = {
            own.name: Study(own.problem.kind.metric, more[n], len(self.pool), tokens, [run.of_other(n) for run in runs])
            for n, own in enumerate(self.others)
        }
        return Study(self.problem.kind.metric, full, len(self.pool), tokens, runs, others)

    def score(self, labelled: Sequence[Label], seed: int, name: str = "random") -> float:
        """The test score of a model that learned from exactly these."""
        return self._scores(labelled, seed, name)["score"]

    def _scores(self, labelled: Sequence[Label], seed: int, name: str = "random") -> dict[str, Any]:
        path = self._checkpoint(
            ["score", self.settings.model_dump(exclude_defaults=True), seed, [e.id for e in labelled]], ".json"
        )
        saved = storage.read_json(path)
        if saved is None:
            team = self.team(self.settings, seed, f"{name} ({len(labelled):,} labels)")
            team.fit(self._lessons(labelled), self.documents)
            storage.write_json(path, saved := self._measured(team))
        return saved

    def _measured(self, team: Team) -> dict[str, Any]:
        others = [*map(Truth.score, self.others, team.learners[1:])]
        return {**team.lead.scores(self.test, self.knowledge), "others": others}

    def run(self, method: str, seed: int, until: float) -> Run:
        if method == "phrases":
            return self._run_phrases(seed)
        sizes = schedule(len(self.pool), until, self.batch)
        sizes = [self.start] * bool(self.start) + [size for size in sizes if size > self.start]
        # A translator goes on from round to round, so random order must go through the same rounds.
        if method == "random" and not self.problem.kind.is_slow:
            order = self._shuffled(seed)
            scores = [self._scores(order[:size], seed) for size in sizes]
            curve = [_point(order[:size], **own) for size, own in zip(sizes, scores, strict=True)]
            return Run(method, seed, curve, [example.id for example in order[: sizes[-1]]])
        return self._run_rounds(method, seed, sizes)

    def _shuffled(self, seed: int) -> list[Label]:
        return [self.pool[index] for index in np.random.default_rng(seed).permutation(len(self.pool))]

    def _run_phrases(self, seed: int) -> Run:
        path = self._checkpoint(
            ["phrases", self.settings.model_dump(exclude_defaults=True), seed, self.phrase_budget], ".json"
        )
        saved = storage.read_json(path)
        if saved is None:
            team, (judge, pool) = self.team(self.settings, seed, "phrases"), self._judge(seed)
            curve, _ = ask(team, pool, self.test, judge, self.phrase_budget, self.knowledge)
            saved = {"curve": [astuple(point) for point in curve]}
            storage.write_json(path, saved)
        return Run("phrases", seed, [Point(*point) for point in saved["curve"]])

    def _judge(self, seed: int) -> tuple[Judge, list[Document]]:
        """With its pool. One who judges by whole texts gets a random half of them, and the other half is the pool."""
        if self.problem.kind.has_offsets:
            return MentionJudge(self.pool), self.documents
        order = self._shuffled(seed)
        blind = BlindJudge(self.problem, order[::2])
        return lambda question: blind(question.phrase), [example.document for example in order[1::2]]

    def final_team(self, run: Run) -> Team:
        """The model that a run of rounds ended with."""
        team = self.team(method_settings(run.method, self.settings), run.seed, run.method)
        team.restore(storage.read_snapshots(self._round_path(team, [int(p.examples) for p in run.curve])) or {})
        return team

    def _round_path(self, team: Team, sizes: Sequence[int]) -> Path:
        method = [] if sizes == [self.start] else [team.selector.strategy, team.selector.filter]
        common = team.settings.model_dump(exclude={"strategy", "filter"}, exclude_defaults=True)
        return self._checkpoint([common, method, sizes, self.start], ".safetensors")

    def _run_rounds(self, method: str, seed: int, sizes: Sequence[int]) -> Run:
        team = self.team(method_settings(method, self.settings), seed, method)
        paths = [self._round_path(team, sizes[: count + 1]) for count in range(len(sizes))]
        by_id = {example.id: example for example in self.pool}
        labelled: list[Label] = []
        curve: list[Point] = []
        if saved := next(filter(None, map(storage.read_snapshots, reversed(paths))), None):
            labelled = [by_id[number] for number in saved["run"].facts["chosen"]]
            curve = [Point(*point) for point in saved["run"].facts["curve"]]
            if len(curve) < len(sizes):
                team.restore(saved)
        elif not self.start:
            team.fit(self._lessons([]), self.documents)  # a pretrained translator has its doubts before any label
            team.selector.rounds = 0
        for size, path in zip(sizes[len(curve) :], paths[len(curve) :], strict=True):
            labelled += [by_id[number] for number in self._ask(team, labelled, size - len(labelled))]
            team.fit(self._lessons(labelled), self.documents)
            curve.append(_point(labelled, **self._measured(team)))
            self.resources.progress(f"{method}, seed {seed}: {curve[-1].score:.1f} at {size:,} of {sizes[-1]:,} labels")
            progress = {"chosen": [e.id for e in labelled], "curve": [astuple(point) for point in curve]}
            storage.write_snapshots(path, team.snapshots() | {"run": Snapshot({}, progress)})
        return Run(method, seed, curve, [example.id for example in labelled])

    def _ask(self, team: Team, labelled: Sequence[Label], count: int) -> list[int]:
        if self.start and not labelled:
            return [example.id for example in self._shuffled(team.settings.seed)[:count]]
        done = {example.id for example in labelled}
        unlabelled = [document for document in self.documents if document.id not in done]
        picked = [pick.id for pick in team.choose(self._lessons(labelled), unlabelled, count, self.form).picks]
        # A round never asks for a text twice, so the last rounds of a whole pool are filled with repeats.
        return list(dict.fromkeys([*picked, *(example.id for example in unlabelled)]))[:count]

    def team(self, settings: Settings, seed: int, name: str = "default") -> Team:
        return Team(
            [self.problem, *(truth.problem for truth in self.others)],
            settings.changed(seed=seed, suggestions="never"),
            self._reporting(name, seed),
        )

    def _reporting(self, name: str, seed: int) -> Resources:
        return replace(self.resources, progress=lambda text: self.resources.progress(f"{name}, seed {seed}: {text}"))

    def _lessons(self, labelled: Sequence[Label]) -> list[Lesson]:
        tasks = [label.id for label in labelled]
        return [Lesson(labelled, knowledge=self.knowledge), *(truth.lesson(tasks) for truth in self.others)]

    @cached_property
    def documents(self) -> list[Document]:
        return documents_of([Truth(self.problem, self.pool), *self.others])

    @cached_property
    def _identity(self) -> str:
        pairs, vectors = self.resources.pairs, self.resources.vectors
        data = (source_digest(), self.problem, list(self.pool), list(self.test), pairs, vectors and vectors[1].sum())
        told = [_told(Truth(self.problem, self.pool, self.test, self.knowledge)), *map(_told, self.others)]
        others = (
            [(own.problem, list(own.pool), list(own.test)) for own in self.others],
            self.form and self.form.identity,
        )
        return digest(repr((data, others, self.resources.parallel, told, small_pool()))).hex()

    def _checkpoint(self, key: object, suffix: str) -> Path:
        return self.checkpoints / self._identity / (digest(json.dumps(key)).hex() + suffix)


def _told(truth: Truth) -> object:
    known, texts = truth.knowledge, [label.text for label in [*truth.pool, *truth.test]]
    terms = known.terms or known.glossary
    return known.names, known.descriptions, known.imported, terms and [*map(terms.matches, texts)]


def _point(labelled: Sequence[Label], score: float, chrf: float | None = None, others: Sequence[float] = ()) -> Point:
    return Point(len(labelled), sum(count_tokens(example.text) for example in labelled), score, chrf, tuple(others))
