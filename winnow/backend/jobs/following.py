"""One project's fast updates under one plan. All that they hold can be lost: the next round has it too."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from filelock import Timeout

from winnow.backend.environment import Environment
from winnow.backend.project.knowledge import stored_knowledge
from winnow.backend.project.remembering import in_order_of_edits, memory_of
from winnow.backend.queue.board import HEAD, at_board, suggestion, with_heard
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.lineup import Lineup, Plan, Suggestion
from winnow.backend.state.model_store import load_team
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import Mirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.text import text_digest
from winnow.core.types import Document, Prediction, silent
from winnow.formats.studio.authors import last_edit
from winnow.formats.studio.config import served_control
from winnow.formats.studio.results import read_result, write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.learning.fast import FastLearner

_OVERLAP = timedelta(seconds=2)  # a change is stamped before it is committed
_BOARD_SECONDS = 0.5  # other projects wait meanwhile
_NEAR = 2  # places behind those that may be open, which get the updated model's suggestion


class Follower:
    def __init__(self, environment: Environment, folder: ProjectFolder, plan: Plan) -> None:
        self._folder, self._plan, self._client = folder, plan, LabelStudio.of(environment, patient=False)
        self._mirror, self._settings = Mirror(folder.path, folder.id, self._client), folder.settings()
        self._tasks = {task["id"]: task for task in self._mirror.tasks(annotated=True)}
        queued = self._mirror.by_id(plan.suggestions)
        control = served_control(folder.manifest().label_config or "", self._settings)
        control = control.with_labels_of([*self._tasks.values(), *queued])
        self._control = control = control.fetching(UrlTexts(environment, self._client, folder.path))
        self._data = {task["id"]: task["data"] for task in queued}
        self._texts = {task: control.source.text_of(data) for task, data in self._data.items()}
        labels = in_order_of_edits(read_tasks(self._tasks.values(), control).labelled, self._tasks)
        self._memory = memory_of(labels, self._tasks, control, self._settings)
        team = None if plan.taught is None else load_team(folder, silent)
        self._learner = team.lead if team and team.lead.trained and team.lead.kind is control.kind else None
        imported = {self._texts.get(task, ""): control.kind.from_plain(own) for task, own in plan.imported.items()}
        self._knowledge = replace(stored_knowledge(folder, control, self._settings), imported=imported)
        self._blind, taught = set(plan.blind), set(plan.taught or self._tasks)
        self._fast = FastLearner(self._learner, [x for x in labels if x.id in taught], self._documents(plan.doubted))
        self._fast.take([x for x in labels if x.id not in taught and x.id not in self._blind])
        self._since = datetime.fromisoformat(plan.synced_at) if plan.synced_at else self._client.clock
        self._heard: dict[int, bool] = {}

    def update(self) -> bool:
        """False if a publisher has the board, so that it must be tried again."""
        plan, lineup = self._plan, self._folder.read(Lineup)
        if lineup.plan != plan.name:
            return False
        self._heard |= self._listen()
        states = with_heard(self._mirror.states(lineup.order), lineup.heard | self._heard)
        order = [task for task in lineup.order if task in states and not states[task].annotated]
        if self._settings.strategy != "random":
            order = self._fast.reorder(self._documents(order), {*order[: plan.screens], *self._blind})
        fresh = self._suggestions(order) if self._settings.suggestions != "never" else {}
        try:
            with at_board(self._folder, self._client, self._control, _BOARD_SECONDS) as board:
                manifest = self._folder.manifest()
                new_audit = manifest.blind.difference(manifest.evaluation, self._blind)
                if board.lineup.plan == plan.name and not new_audit and self._folder.registered:
                    board.lineup.order, board.lineup.heard = order, board.lineup.heard | self._heard
                    board.steer(plan, self._mirror.states({*board.lineup.rows, *order}), fresh)
        except Timeout:
            return False
        self._heard = {}
        return True

    def _listen(self) -> dict[int, bool]:
        """Returns whether each task is finished that has just been annotated."""
        latest = self._mirror.annotated_since(self._since - _OVERLAP)
        self._since = max([self._since, *(datetime.fromisoformat(task["updated_at"]) for task in latest)])
        new = {t["id"]: t for t in latest if last_edit(t) > last_edit(self._tasks.get(t["id"], {}))}
        self._tasks |= new
        labels = in_order_of_edits(read_tasks(new.values(), self._control).labelled, new)
        for task in new:
            self._memory.forget(task)
        for label in labels:
            self._memory.learn(label)
        self._fast.take([label for label in labels if label.id not in self._blind])
        return {task["id"]: task["is_labeled"] for task in latest}

    def _suggestions(self, order: Sequence[int]) -> dict[int, Suggestion]:
        """Further back only the memory has a say, since each change of the model's mind would cost a write."""
        plan, control, texts = self._plan, self._control, self._texts
        head = [
            task
            for task in order[: plan.screens + HEAD]
            if task not in self._blind and plan.suggestions[task].text in ("", text_digest(texts[task]))
        ]
        results = {task: plan.suggestions[task].result for task in head}
        planned = {t: read_result(own, texts[t], control, set()) if own else () for t, own in results.items()}
        found = {task: self._memory.recall(texts[task], Prediction(planned[task], 0.0)) for task in head}
        fresh = {task: plan.suggestions[task] for task in head}
        changed = {task: own for task, own in found.items() if own.answer != planned[task]}
        if self._learner:
            near = [task for task in order[: 2 * plan.screens + _NEAR] if task in head]
            suggested = self._learner.suggest([texts[task] for task in near], self._knowledge, self._memory)
            changed |= zip(near, suggested, strict=True)
        for task, own in changed.items():
            result = write_result(own.answer, texts[task], control, self._data[task])
            fresh[task] = suggestion(result, texts[task], control)
        return fresh

    def _documents(self, tasks: Sequence[int]) -> list[Document]:
        return [Document(task, self._texts[task]) for task in tasks if task in self._texts]
