"""Where a project stands, derived from its folder. Anybody who can read that can ask."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from winnow.backend.state.facts import ControlFacts, Event, Facts, Service, Status, Summary, Work
from winnow.backend.state.folder import ProjectFolder, cannot_write, projects_with, registered_projects
from winnow.backend.state.journal import unwritten
from winnow.backend.state.records import Advice, Manifest, PastRound
from winnow.backend.status.effort import work
from winnow.backend.studio import tab
from winnow.core.types import WinnowError
from winnow.quality.evaluation import EVERY
from winnow.quality.stopping import FEWEST_EVALUATED

Phase = Literal["starting", "cold start", "learning", "failed", "not running", "disconnected"]

_SILENT_SECONDS = 120  # several polls
_FULL_BYTES = 2**20
_STUCK_SECONDS = 600  # a deletion that waits less is usual on SQLite
_MANY_FIRST = 10


class Queued(BaseModel):
    task: int
    reason: str | None


class ControlReport(ControlFacts):
    trained_on: int
    suggestions: bool
    missing_labels: list[str]
    history: list[PastRound]


class Report(Facts, ControlReport):
    """Its fields are the keys of `winnow status --json`, and so are public."""

    project: int
    state: Phase
    activity: str | None
    error: str | None
    last_error: Event | None
    events: list[Event]
    notices: list[str]
    round: int
    evaluation_tasks: int
    version: str | None
    queue: list[Queued]
    work: Work
    controls: list[ControlReport]  # all that are served, the first too

    @property
    def last(self) -> PastRound | None:
        return self.history[-1] if self.history else None

    @property
    def each(self) -> list["Report"]:
        """For each control that has had a round: the report as it would be with that one first."""
        return [self, *(self.model_copy(update=dict(own)) for own in self.controls[1:] if own.history)]


def project_status(folder: ProjectFolder) -> Report:
    if not folder.path.exists():
        raise WinnowError(
            f"Winnow knows no project {folder.id} in {folder.state}. Connect it, or set WINNOW_STATE_DIR as it is "
            "for `winnow serve`."
        )
    status, manifest, served = folder.read(Status), folder.manifest(), folder.registered
    summary, last = status.summary, manifest.history[-1] if manifest.history else None
    refreshing = folder.is_locked  # a killed worker leaves its last activity behind, but not its lock
    service = Service.read_disposable(folder.state / Service.FILE) if served else Service()
    outside = _disk_problem(folder) or service.problem if served else None
    errors = [status.last_error, *(e for e in [service.last_error] if e and e.at > folder.registered_at)]
    state: Phase = "starting" if last is None else "learning" if last.trained else "cold start"
    if not served:
        state = "disconnected"
    elif not (outside or refreshing) and time.time() > _last_sign(folder, status) + _SILENT_SECONDS:
        state = "not running"
    elif outside or status.error:
        state = "failed"
    controls = [_of_control(own, summary, manifest) for own in (summary, *summary.others)]
    completed: dict[str, Any] = {"next": summary.next if served else [], "controls": controls * bool(summary.control)}
    return Report(
        **dict(summary) | dict(controls[0]) | completed,
        project=folder.id,
        state=state,
        activity=status.activity if refreshing else None,
        error=outside or status.error,
        last_error=max(filter(None, errors), key=lambda error: error.at, default=None),
        events=status.events,
        notices=list(_notices(summary, manifest)) if served else [],
        round=manifest.rounds,
        evaluation_tasks=len(manifest.evaluation),
        version=manifest.queue.version,
        queue=[Queued(task=task, reason=manifest.queue.reasons.get(task)) for task in summary.waiting if served],
        work=work(summary),
    )


def _of_control(facts: ControlFacts, summary: Summary, manifest: Manifest) -> ControlReport:
    if facts is summary:
        history = [PastRound(**past.model_dump(exclude={"others"})) for past in manifest.history]
    else:
        history = [past.others[facts.control] for past in manifest.history if facts.control in past.others]
    lacking = summary.without_text if facts is summary else {}
    completed: dict[str, Any] = {
        "not_learned": lacking
        | {note: sorted([*lacking.get(note, []), *ids]) for note, ids in facts.not_learned.items()},
        "advice": _advice(facts.advice, summary, manifest),
    }
    return ControlReport(
        **dict(facts) | completed,
        trained_on=history[-1].labels if history else 0,
        suggestions=any(last.suggestions for last in history[-1:]),
        missing_labels=[name for name, uses in facts.label_counts.items() if not (uses or name in facts.tick_counts)],
        history=history,
    )


def known_projects(state: Path) -> list[int]:
    return sorted({*registered_projects(state), *projects_with(Status.FILE, state)})


def all_statuses(state: Path) -> list[Report]:
    """Of every project that has been served, those that still are first."""
    folders = [ProjectFolder(state, number) for number in known_projects(state)]
    return [project_status(folder) for folder in sorted(folders, key=lambda folder: not folder.registered)]


def _last_sign(folder: ProjectFolder, status: Status) -> float:
    return folder.registered_at if status.refreshed_at is None else status.refreshed_at


def _disk_problem(folder: ProjectFolder) -> str | None:
    """What a refresh cannot report itself."""
    # Somebody else who looks on has other rights than the server.
    is_server = folder in unwritten or os.geteuid() in (0, folder.path.stat().st_uid)
    if is_server and not all(os.access(path, os.W_OK) for path in (folder.state, folder.path.parent, folder.path)):
        return cannot_write(folder.state, "it is read-only")
    if shutil.disk_usage(folder.state).free < _FULL_BYTES:
        remedy = "Make room, and Winnow goes on. Its features/ folders may be deleted."
        return f"The disk that holds {folder.state} is full. {remedy}"
    return None


def _advice(advice: Advice | None, summary: Summary, manifest: Manifest) -> Advice | None:
    if summary.finished:
        reason = "No task is left to label. Import more, or take the model away with `winnow export`."
        return Advice(stop=True, headline="Finished.", reason=reason)
    if not advice:
        return None
    if len(manifest.evaluation) >= FEWEST_EVALUATED or manifest.reading:
        return advice.model_copy(update={"headline": "You can stop." if advice.stop else "Keep labelling."})
    if summary.evaluation_size is not None and summary.evaluation_size < FEWEST_EVALUATED:
        reason = f"Telling when to stop takes the setting evaluation_size at {FEWEST_EVALUATED} or more."
        return Advice(stop=False, headline="Not measured.", reason=reason)
    reason = (
        f"Winnow can tell when to stop in a project with about {FEWEST_EVALUATED * EVERY} different texts to label, "
        "or more. Label as far as you need."
    )
    return Advice(stop=False, headline="Too small to measure progress.", reason=reason)


def bypass_notice(summary: Summary, manifest: Manifest) -> str | None:
    """What to do if annotators are not getting Winnow's order."""
    use_tab = f'open the tab "{tab.TITLE}" and choose Label Tasks As Displayed'
    if manifest.queue.sampling_refused:
        return (
            f"This Label Studio ignores the sampling mode that orders the queue. To follow Winnow's order, {use_tab}."
        )
    if summary.bypassed:
        return (
            "Most of the last annotations were not from Winnow's queue. Click Label All Tasks. If you do, this "
            f"Label Studio ignores the sampling mode: {use_tab}."
        )
    return None


def _notices(summary: Summary, manifest: Manifest) -> Iterator[str]:
    if notice := bypass_notice(summary, manifest):
        yield notice
    yield from summary.knowledge_problems
    yield from summary.omissions
    if summary.stand_in:
        yield (
            "Marian's model for this pair could not be downloaded, so t5-small translates in its place. "
            "The setting translator chooses another."
        )
    if manifest.queue.kept_first > _MANY_FIRST:
        yield (
            f"The first {manifest.queue.kept_first} tasks come from the order before, since that many people may have "
            "one open. If fewer label this project, give their number in the setting annotators."
        )
    if manifest.queue.stuck_since and time.time() > manifest.queue.stuck_since + _STUCK_SECONDS:
        yield "Label Studio has long been too busy to delete an old queue. Winnow keeps asking. PostgreSQL avoids this."
    if manifest.reading:
        yield "The tasks are still being read. Until then the queue comes from the first ones."
    if summary.reading_predictions:
        yield "The imported predictions are still being read. A round starts when all are there."
