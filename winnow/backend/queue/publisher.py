"""Putting a plan into Label Studio's queue, which serves the predictions of the project's model version.

The live version's rows change in place. A new version is imported only when all suggestions change at once.
"""

from contextlib import AbstractContextManager
from functools import cached_property

from winnow.backend.project.visit import Visit
from winnow.backend.queue import screens, withdrawal
from winnow.backend.queue.board import Board, at_board, waiting_rows
from winnow.backend.state.lineup import Lineup, Plan
from winnow.backend.state.records import IN_FLIGHT
from winnow.backend.studio.client import LabelStudioError
from winnow.backend.studio.mirror import TaskState
from winnow.core.text import text_digest
from winnow.formats.studio.forms import Form
from winnow.formats.studio.versions import queue_number

SAMPLING = "Uncertainty sampling"
# After a bulk import, Label Studio recounts every task that has a prediction: 13 s for 10,000, and for 100,000 longer
# than the client waits. Single rows take no recount.
MOST_FOR_BULK = 10_000


class Publisher:
    def __init__(self, visit: Visit, form: Form) -> None:
        self._visit, self._client, self._mirror, self._id = visit, visit.client, visit.mirror, visit.id
        self._folder, self._queue, self._form = visit.folder, visit.manifest.queue, form

    @cached_property
    def screens(self) -> int:
        return screens.count(self._visit, self._visit.settings.annotators)

    def recount_screens(self) -> None:
        """More people may have come during a long round."""
        vars(self).pop("screens", None)

    def is_intact(self) -> bool:
        """Whether the live version has its plan and its rows: people can delete predictions."""
        with self._board() as board:
            lineup = board.lineup
            if lineup.version is None and self._queue.version:
                self._adopt(board)
            count, known = self._client.versions(self._id).get(lineup.version or "", 0), set(lineup.rows)
            if not 0 <= count - len(lineup.rows) - lineup.strays <= len(lineup.doomed):
                board.reread()
            is_planned = lineup.plan == self._folder.read(Plan).name and lineup.version == self._queue.version
            has_rows = bool(lineup.rows) or not lineup.order
            return is_planned and has_rows and not self._mirror.states(known - lineup.rows.keys())

    def _adopt(self, board: Board) -> None:
        """A queue of state format 1, or one whose files are lost, is its own plan."""
        lineup = board.lineup
        lineup.version = lineup.plan = self._queue.version or ""
        found = board.reread()
        lineup.order = waiting_rows(lineup, self._mirror.states(found))[: self._longest]
        planned, blind = {task: found[task] for task in lineup.order}, sorted(self._visit.manifest.blind)
        self._folder.write(Plan(name=lineup.plan, suggestions=planned, blind=blind, screens=self.screens))

    def waiting(self) -> list[int]:
        """The tasks that nobody has annotated or skipped, as Label Studio would serve them now."""
        lineup = self._folder.read(Lineup)
        return waiting_rows(lineup, self._mirror.states(lineup.rows))

    def listed(self) -> list[int]:
        return self.waiting()[: self._longest]

    @property
    def _longest(self) -> int:
        return self._visit.settings.queue_size + self._queue.kept_first + IN_FLIGHT

    def planned(self) -> list[int]:
        """Those that are left of the plan."""
        states = self._mirror.states(self._folder.read(Lineup).order)
        return [task for task, state in states.items() if not state.annotated]

    def front(self) -> list[int]:
        """The tasks that may be open. They stay first, so that "open" always means "among the first"."""
        waiting = self.waiting()
        exposed = screens.exposed(self._visit, waiting, self.screens, self._client.drafted(self._id))
        return [task for task in waiting if task in exposed]

    def shared(self) -> list[int]:
        """The published tasks that wait for another annotator."""
        states = self._mirror.states(self._folder.read(Lineup).rows)
        unfinished = self._mirror.by_id(
            task for task, state in states.items() if state.annotated and not state.finished
        )
        return [task["id"] for task in unfinished if not all(a["was_cancelled"] for a in task["annotations"])]

    def outdated(self) -> set[int]:
        """The waiting tasks whose text has been edited, so that their suggestion belongs to another."""
        known = {task: own.text for task, own in self._folder.read(Plan).suggestions.items()}
        known |= {task: row.text for task, row in self._folder.read(Lineup).rows.items()}
        tasks = [task for task in self._mirror.by_id(known) if not task.get("annotations")]
        texts = {task["id"]: self._form.text_of(task["data"]) for task in tasks}
        return {task for task, text in texts.items() if known[task] not in ("", text_digest(text))}

    def publish(self, plan: Plan, basis: str) -> None:
        """`basis` is a digest of what would make every suggestion wrong if it changed."""
        manifest, queue, outdated = self._visit.manifest, self._queue, self.outdated()
        # Label Studio's own order is by id, and its locks last a day.
        if queue.version is None or queue.sampling_refused:
            queue.early = self._mirror.first_untouched(self.screens)
        self._visit.state.commit()  # the fast loop reads the config there, as soon as it sees the plan
        with self._board() as board:
            self._folder.write(plan)
            if plan.suggestions and (board.lineup.basis != basis or not board.lineup.rows):
                counts = self._client.versions(self._id)
                manifest.published = 1 + max([manifest.published, *map(queue_number, counts)])
                self._visit.state.commit()
                board.begin(f"winnow-{manifest.published}", basis, plan, sum(counts.values()) <= MOST_FOR_BULK)
            lineup = board.lineup
            lineup.plan, lineup.order, lineup.heard = plan.name, list(plan.suggestions), {}
            states = self._states(lineup)
            board.steer(plan, states, outdated=outdated)
            if lineup.version and lineup.version != queue.version:  # as soon as it has a head
                self.activate(lineup.version)
                queue.version = lineup.version
                self._visit.state.commit()
            board.steer(plan, states, fill_to=len(plan.suggestions))

    def keep_head(self) -> None:
        """The fast loop does this sooner, if it runs."""
        with self._board() as board:
            if (plan := self._folder.read(Plan)).name == board.lineup.plan:
                board.steer(plan, self._states(board.lineup))

    def clean_up(self) -> None:
        withdrawal.clean_up(self._visit, self._form, screens.may_be_open(self._visit, self.screens))

    def retake(self) -> None:
        """Label Studio drops the project's version when a backend is reconnected."""
        project, queue = self._visit.project, self._queue
        queue.sampling_refused &= project["sampling"] != SAMPLING
        # Asking again for a mode that is refused would fire a webhook, and so another refresh, for ever.
        sampled = project["sampling"] == SAMPLING or queue.sampling_refused
        if queue.version and not (project["model_version"] == queue.version and sampled):
            self.activate(queue.version)

    def activate(self, version: str) -> None:
        try:
            project = self._client.projects.update(self._id, {"model_version": version, "sampling": SAMPLING})
        except LabelStudioError as error:
            if error.status not in (400, 403):
                raise
            project = self._client.projects.update(self._id, {"model_version": version})
        self._queue.sampling_refused = project.get("sampling") != SAMPLING

    def _states(self, lineup: Lineup) -> dict[int, TaskState]:
        return self._mirror.states({*lineup.rows, *lineup.order})

    def _board(self) -> AbstractContextManager[Board]:
        return at_board(self._folder, self._client, self._form)
