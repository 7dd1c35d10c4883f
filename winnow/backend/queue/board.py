"""The live version's rows, which change in place. The round and the fast loop take turns at them.

Label Studio serves the lowest score first, and a row that is patched still submits. Only the head is kept in the
planned order. The rows behind it are left from earlier plans, and keep annotators going if Winnow stops.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.lineup import Lineup, Plan, Row, Suggestion
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import TaskState
from winnow.core.text import text_digest
from winnow.formats.studio.forms import Form
from winnow.selection.placing import placed

HEAD = 30  # places, besides those that may be open
_RACED, _DISPLACED = 2, 20  # places that may be opened while they are patched; and how many such tasks are remembered
_EARLIER = 4
_NOTHING = Suggestion()


def suggestion(result: list[dict[str, Any]], text: str, form: Form) -> Suggestion:
    return Suggestion(result=result, said=form.said(result), text=text_digest(text))


def with_heard(states: Mapping[int, TaskState], heard: Mapping[int, bool]) -> dict[int, TaskState]:
    return {**states, **{task: TaskState(is_finished, True, True) for task, is_finished in heard.items()}}


def waiting_rows(lineup: Lineup, states: Mapping[int, TaskState]) -> list[int]:
    """The tasks that nobody has annotated or skipped, as Label Studio would serve them."""
    waiting = (task for task in lineup.rows if task in states and not states[task].annotated)
    return sorted(waiting, key=lambda task: lineup.rows[task].score)


@contextmanager
def at_board(folder: ProjectFolder, client: LabelStudio, form: Form, wait: float | None = None) -> Iterator["Board"]:
    with folder.queue_lock().acquire(wait):
        board = Board(folder, client, form)
        if board.lineup.is_unsure:
            board.reread()
        yield board
        folder.write(board.lineup)


class Board:
    def __init__(self, folder: ProjectFolder, client: LabelStudio, form: Form) -> None:
        self._folder, self._client, self._form = folder, client, form
        self.lineup = folder.read(Lineup)

    def reread(self) -> dict[int, Suggestion]:
        """Returns what the rows suggest, in their order."""
        lineup, known, found = self.lineup, self.lineup.rows, dict[int, Suggestion]()
        rows = self._client.rows(self._folder.id, lineup.version or "")
        lineup.doomed = {row["id"]: row["task"] for row in rows if row["id"] in lineup.doomed}
        lineup.rows = {}
        for row in rows:
            if (task := row["task"]) not in found and row["id"] not in lineup.doomed:
                found[task] = Suggestion(result=row["result"], said=self._form.said(row["result"]))
                now = {"id": row["id"], "score": row["score"] or 0, "said": found[task].said}
                lineup.rows[task] = known[task].model_copy(update=now) if task in known else Row(**now)
        lineup.strays, lineup.is_unsure = len(rows) - len(lineup.rows) - len(lineup.doomed), False
        return found

    def begin(self, version: str, basis: str, plan: Plan, in_bulk: bool) -> None:
        """A new version. The one before stays as it is, for the tasks that are open."""
        old, self.lineup = self.lineup, Lineup(version=version, basis=basis)
        self.lineup.former, self.lineup.displaced = list(old.rows), old.displaced
        if in_bulk:
            scale, planned = max(1000, len(plan.suggestions)), plan.suggestions.items()
            rows = [
                {"task": task, "result": own.result, "score": rank / scale, "model_version": version}
                for rank, (task, own) in enumerate(planned, 1)
            ]
            self._doubt()
            self._client.import_predictions(self._folder.id, rows)
            self.reread()
            for task, row in self.lineup.rows.items():
                row.text, row.plan = plan.suggestions[task].text, plan.name
            for task in list(plan.suggestions)[: plan.screens]:
                if task in old.rows and task in self.lineup.rows:
                    self.lineup.rows[task].earlier = _with(old.rows[task])

    def steer(
        self,
        plan: Plan,
        states: Mapping[int, TaskState],
        fresh: Mapping[int, Suggestion] | None = None,
        outdated: Collection[int] = (),
        fill_to: int = 0,
    ) -> None:
        """Bring the head to `lineup.order`, with `fresh` suggestions or else the plan's.

        `states` are those of the order's tasks and the rows'. Rows are added at the back until `fill_to` wait.
        """
        lineup, rows, blind = self.lineup, self.lineup.rows, set(plan.blind)
        lineup.heard = {
            task: done for task, done in lineup.heard.items() if task in states and not states[task].annotated
        }
        states = with_heard(states, lineup.heard)
        gone = set(lineup.doomed.values())  # beside a new row, the editor would take the one that is about to go
        lineup.order = [t for t in lineup.order if t in states and not states[t].annotated and t not in gone]
        head, before = lineup.order[: plan.screens + HEAD], waiting_rows(lineup, states)
        behind = [task for task in before if task not in head]
        added = [task for task in lineup.order[len(head) :] if task not in rows]
        passed = [task for task in rows if task in states and states[task].annotated and not states[task].finished]
        order = [*head, *behind, *added[: max(0, fill_to - len(head) - len(behind))]]
        order += sorted(passed, key=lambda task: rows[task].score)
        scores = placed({task: rows[task].score for task in order if task in rows}, order, len(head))
        exposed = before[: plan.screens + _RACED]
        moved_back = [task for task in exposed if task not in head[: plan.screens + _RACED]]
        lineup.displaced = list(dict.fromkeys([*lineup.displaced, *moved_back]))[-_DISPLACED:]
        for task in order:
            row, wanted = rows.get(task), (fresh or {}).get(task)
            if task in blind or states[task].annotated:  # a second annotator must not see what the first has taught
                wanted = _NOTHING
            elif wanted is None and (row is None or task in outdated or (task in head and row.plan != plan.name)):
                wanted = plan.suggestions.get(task, _NOTHING)
            if row is None:
                self._add(task, scores[task], wanted or _NOTHING, plan)
            else:
                self._patch(task, scores.get(task), wanted, plan, is_exposed=task in before[: plan.screens])
        lineup.is_unsure = False

    def _add(self, task: int, score: float, wanted: Suggestion, plan: Plan) -> None:
        self._doubt()
        row = {"task": task, "result": wanted.result, "score": score, "model_version": self.lineup.version}
        if number := self._client.add_prediction(row):
            self.lineup.rows[task] = Row(id=number, score=score, said=wanted.said, text=wanted.text, plan=plan.name)

    def _patch(self, task: int, score: float | None, wanted: Suggestion | None, plan: Plan, is_exposed: bool) -> None:
        row = self.lineup.rows[task]
        changes: dict[str, Any] = {} if score is None else {"score": score}
        if wanted and (wanted.said != row.said or (wanted.said and wanted.text != row.text)):
            changes |= {"task": task, "result": wanted.result}
        if changes:
            self._doubt()
            self._client.predictions.update(row.id, changes)
        row.score = score or row.score
        if wanted:
            row.earlier = _with(row) if (is_exposed or wanted is _NOTHING) and "result" in changes else row.earlier
            row.said, row.text, row.plan = wanted.said, wanted.text, plan.name

    def _doubt(self) -> None:
        """Before a write, since a kill would hide it."""
        if not self.lineup.is_unsure:
            self.lineup.is_unsure = True
            self._folder.write(self.lineup)


def _with(row: Row) -> list[str]:
    return [*row.earlier, row.said][-_EARLIER:]
