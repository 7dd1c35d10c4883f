"""One project's fast updates under one plan. All that they hold can be lost: the next round has it too."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from filelock import Timeout

from winnow.backend.environment import Environment
from winnow.backend.project.knowledge import stored_knowledge
from winnow.backend.project.remembering import in_order_of_edits, memories_of
from winnow.backend.project.serving import project_form
from winnow.backend.queue.board import HEAD, at_board, suggestion, with_heard
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.lineup import Lineup, Plan, Suggestion
from winnow.backend.state.model_store import load_team
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import Mirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.knowledge import Knowledge
from winnow.core.text import text_digest
from winnow.core.types import Answer, Document, Prediction, silent
from winnow.formats.studio.authors import last_edit
from winnow.formats.studio.forms import Form
from winnow.formats.studio.tasks import read_for_all
from winnow.learning.fast import FastLearner
from winnow.learning.learner import Learner
from winnow.learning.team import Team

_OVERLAP = timedelta(seconds=2)  # a change is stamped before it is committed
_BOARD_SECONDS = 0.5  # other projects wait meanwhile
_NEAR = 2  # places behind those that may be open, which get the updated model's suggestion


class Follower:
    def __init__(self, environment: Environment, folder: ProjectFolder, plan: Plan) -> None:
        self._folder, self._plan, self._client = folder, plan, LabelStudio.of(environment, patient=False)
        self._mirror, self._settings = Mirror(folder.path, folder.id, self._client), folder.settings()
        self._tasks = {task["id"]: task for task in self._mirror.tasks(annotated=True)}
        queued = self._mirror.by_id(plan.suggestions)
        form = project_form(folder, folder.manifest().label_config or "", self._settings)
        form = form.with_labels_of([*self._tasks.values(), *queued])
        self._form = form = form.fetching(UrlTexts(environment, self._client, folder.path))
        self._data = {task["id"]: task["data"] for task in queued}
        self._queued = {task: form.document(task, data) for task, data in self._data.items()}
        annotated = read_for_all(self._tasks.values(), form)
        self._memories = memories_of(annotated, self._tasks, form, self._settings)
        team = None if plan.taught is None else load_team(folder, silent)
        self._is_for_other_controls = team is not None and team.settings.control != self._settings.control
        self._learners = _updatable(team, form)
        self._knowledge = [self._knowledge_of(place) for place in range(len(form.controls))]
        each = [in_order_of_edits(own.labelled, self._tasks) for own in annotated]
        self._blind, taught = set(plan.blind), set(plan.taught or self._tasks)
        known = [[x for x in labels if x.id in taught] for labels in each]
        self._fast = FastLearner(self._learners, known, self._documents(plan.doubted))
        self._fast.take([[x for x in labels if x.id not in taught and x.id not in self._blind] for labels in each])
        self._since = datetime.fromisoformat(plan.synced_at) if plan.synced_at else self._client.clock
        self._heard: dict[int, bool] = {}

    def update(self) -> bool:
        """False if a publisher has the board, so that it must be tried again."""
        plan, lineup = self._plan, self._folder.read(Lineup)
        if self._is_for_other_controls:  # the round that the new setting started will make another plan
            return True
        if lineup.plan != plan.name:
            return False
        self._heard |= self._listen()
        states = with_heard(self._mirror.states(lineup.order), lineup.heard | self._heard)
        order = [task for task in lineup.order if task in states and not states[task].annotated]
        if self._settings.strategy != "random":
            order = self._fast.reorder(self._documents(order), {*order[: plan.screens], *self._blind})
        fresh = self._suggestions(order) if self._settings.suggestions != "never" else {}
        try:
            with at_board(self._folder, self._client, self._form, _BOARD_SECONDS) as board:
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
        each = [in_order_of_edits(own.labelled, new) for own in read_for_all(new.values(), self._form, are_new=True)]
        for memory, labels in zip(self._memories, each, strict=True):
            for task in new:
                memory.forget(task)
            for label in labels:
                memory.learn(label)
        self._fast.take([[label for label in labels if label.id not in self._blind] for labels in each])
        return {task["id"]: task["is_labeled"] for task in latest}

    def _suggestions(self, order: Sequence[int]) -> dict[int, Suggestion]:
        """Further back only the memory has a say, since each change of the model's mind would cost a write."""
        plan, form, queued = self._plan, self._form, self._queued
        head = [
            task
            for task in order[: plan.screens + HEAD]
            if task not in self._blind and plan.suggestions[task].text in ("", text_digest(queued[task].text))
        ]
        fresh, nothing = {task: plan.suggestions[task] for task in head}, [()] * len(form.controls)
        planned = {t: form.read(own.result, queued[t], set()) if own.result else nothing for t, own in fresh.items()}
        near = [task for task in order[: 2 * plan.screens + _NEAR] if task in head and any(self._learners)]
        found: dict[int, list[Answer]] = {task: [] for task in head}
        for place, (learner, memory) in enumerate(zip(self._learners, self._memories, strict=True)):
            texts = {task: queued[task].read_by(place).text for task in head}
            own = {task: memory.recall(texts[task], Prediction(planned[task][place], 0.0)) for task in head}
            if learner:
                own |= zip(near, learner.suggest([texts[t] for t in near], self._knowledge[place], memory), strict=True)
            for task in head:
                found[task].append(own[task].answer)
        for task in (task for task in head if task in near or found[task] != planned[task]):
            fresh[task] = suggestion(form.write(found[task], queued[task], self._data[task]), queued[task].text, form)
        return fresh

    def _knowledge_of(self, place: int) -> Knowledge:
        control, stored = self._form.controls[place], [self._plan.imported, *self._plan.more_imported]
        imported = {
            self._queued[task].read_by(place).text: control.kind.from_plain(plain)
            for own in stored[place : place + 1]
            for task, plain in own.items()
            if task in self._queued
        }
        known = stored_knowledge(self._folder, control, self._settings, self._form.vocabulary)
        return replace(known, imported=imported)

    def _documents(self, tasks: Sequence[int]) -> list[Document]:
        return [self._queued[task] for task in tasks if task in self._queued]


def _updatable(team: Team | None, form: Form) -> list[Learner | None]:
    if team is None or [own.kind for own in team.problems] != [control.kind for control in form.controls]:
        return [None] * len(form.controls)
    return [learner if learner.takes_updates else None for learner in team.learners]
