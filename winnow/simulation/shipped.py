"""A project's first labels as they come in Label Studio: both loops, the queue, evaluation tasks and suggestions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from winnow.core.knowledge import Knowledge
from winnow.core.text import count_tokens
from winnow.core.types import Answer, Document, Label, Resources
from winnow.formats.studio.forms import Form
from winnow.kinds.base import Problem
from winnow.learning.fast import FastLearner
from winnow.learning.learner import Learner, Lesson
from winnow.learning.queueing import arrange
from winnow.learning.team import Team
from winnow.quality.evaluation import redraw
from winnow.selection.pools import distinct_texts
from winnow.settings import Settings
from winnow.simulation.curves import Suggestions
from winnow.simulation.truth import Truth, documents_of

WATCHED = 150  # the first tasks, whose suggestions are counted
Watcher = Callable[[Learner, Lesson, list[Document], list[Label]], None]  # also the pool, and the evaluation labels


def marks_up_to(last: int) -> list[int]:
    """0, 25, 50, 100, and so on."""
    return [0, *(mark for power in range(20) if (mark := 25 * 2**power) < last), last]


@dataclass
class Trace:
    marks: list[int] = field(default_factory=list)  # how many tasks were labelled, the evaluation tasks too
    scores: list[float] = field(default_factory=list)
    words: list[int] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)
    suggestions: Suggestions = field(default_factory=Suggestions)
    more_scores: list[list[float]] = field(default_factory=list)  # at each mark, of the controls after the first
    more_suggestions: list[Suggestions] = field(default_factory=list)


class ShippedLoop:
    """The `annotators`, or one, each have a task open and submit in turn. They wait for rounds and fast updates.

    The whole pool is encoded at once.
    """

    def __init__(
        self,
        problem: Problem,
        pool: Sequence[Label],
        settings: Settings,
        resources: Resources,
        knowledge: Knowledge,
        others: Sequence[Truth] = (),
        form: Form | None = None,
    ) -> None:
        self._truths, self._form = [Truth(problem, pool, knowledge=knowledge), *others], form
        self._settings, self._knowledge, self._progress = settings, knowledge, resources.progress
        self._new_team = lambda: Team([truth.problem for truth in self._truths], settings, resources)
        self._open = {document.id: document for document in distinct_texts(documents_of(self._truths))}
        self._truth = {label.id: label for label in pool}
        self._blind = redraw([], 0, list(self._open.values()), settings.evaluation_size, settings.seed)
        self._team, self._trace = self._new_team(), Trace(more_suggestions=[Suggestions() for _ in others])
        self._memories = [truth.problem.kind.new_memory(truth.problem, settings) for truth in self._truths]
        self._fast = FastLearner([None] * len(self._truths), [()] * len(self._truths), ())
        self._screens = settings.annotators or 1  # so many of the queue's first tasks are open
        self._queue: list[int] = []
        self._reasons: dict[int, str] = {}
        self._shown: dict[int, list[Answer]] = {}

    def run(self, test: Sequence[Label], marks: Sequence[int], watch: Watcher | None = None) -> Trace:
        """A score is that of a round on the labels so far, also between two rounds. `watch` is shown each of those."""
        trace, last = self._trace, min(marks[-1], len(self._open))
        # Then no round has any effect on what follows.
        is_idle = self._settings.strategy == "random" and self._settings.suggestions == "never"
        self._publish()
        for count in range(last + 1):
            is_round = count % self._settings.retrain_every == 0 and not is_idle
            if is_round:
                self._fit(self._team)
            if count in marks or count == last:
                team = self._team if is_round else self._fit(self._new_team(), is_shown=False)
                trace.marks.append(count)
                trace.scores.append(team.lead.scores(test, self._knowledge)["score"])
                trace.more_scores.append([*map(Truth.score, self._truths[1:], team.learners[1:])])
                trace.words.append(sum(count_tokens(self._truth[task].text) for task in trace.chosen))
                self._progress(f"{trace.scores[-1]:.1f} at {count:,} of {last:,} labels")
                if watch:
                    evaluation = [self._truth[task] for task in trace.chosen if task in self._blind]
                    watch(team.lead, self._lessons()[0], self._pool(), evaluation)
            if count < last:
                if is_round or not self._queue:
                    self._publish()
                self._label(self._queue.pop(0))
        return trace

    def _lessons(self) -> list[Lesson]:
        tasks = [task for task in self._trace.chosen if task not in self._blind]
        return [truth.lesson(tasks) for truth in self._truths]

    def _pool(self) -> list[Document]:
        blind = set(self._blind)
        return [document for task, document in self._open.items() if task not in blind]

    def _fit(self, team: Team, is_shown: bool = True) -> Team:
        for learner in () if is_shown else team.learners:
            learner.settings = learner.settings.changed(suggestions="never")
        team.fit(self._lessons(), self._pool())
        return team

    def _publish(self) -> None:
        """The tasks that are on the screens stay, with their suggestions."""
        pool, size, count = self._pool(), self._settings.queue_size, len(self._trace.chosen)
        front = self._queue[: self._screens]
        chosen = self._team.choose(self._lessons(), pool, size, self._form, front)
        is_last = len(chosen.picks) == len(pool)
        learners = [one if one.takes_updates else None for one in self._team.learners]
        picks = arrange(chosen, self._blind, self._reasons, front, self._open, count, size, is_last)
        self._queue, self._reasons = [pick.id for pick in picks], {pick.id: pick.reason for pick in picks}
        doubted = [self._open[pick.id] for pick in picks if pick.reason == "uncertain"]
        self._fast = FastLearner(learners, [lesson.labels for lesson in self._lessons()], doubted)
        self._suggest(self._queue[len(front) : self._screens + 1])

    def _label(self, task: int) -> None:
        """The next task is on the screen before Winnow has heard of this one."""
        each, trace, is_blind = [truth.labels([task]) for truth in self._truths], self._trace, task in self._blind
        shown = self._shown.get(task, [()] * len(each))
        for place, counted in enumerate([trace.suggestions, *trace.more_suggestions]):
            for label in each[place]:
                if len(trace.chosen) < WATCHED and not is_blind:
                    counted.count(shown[place], label.answer)
                self._memories[place].learn(label)
        trace.chosen.append(self._open.pop(task).id)
        self._fast.take([] if is_blind else each)
        if self._settings.strategy != "random":
            queue = [self._open[task] for task in self._queue]
            self._queue = self._fast.reorder(queue, {*self._queue[: self._screens], *self._blind})
        self._suggest(self._queue[self._screens : self._screens + 1])

    def _suggest(self, tasks: Sequence[int]) -> None:
        if len(self._trace.chosen) < WATCHED:
            documents = [self._open[task] for task in tasks if task not in self._blind]
            found = self._team.suggest(documents, [truth.knowledge for truth in self._truths], self._memories)
            self._shown |= {one.id: [p.answer for p in own] for one, own in zip(documents, found, strict=True)}
