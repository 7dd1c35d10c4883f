"""Where a project stands: written by its refreshes, read by anyone."""

from __future__ import annotations

import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from winnow import storage
from winnow.backend import tab
from winnow.backend.offers import Offers
from winnow.backend.state import ProjectFolder, cannot_write, projects_with, registered_projects
from winnow.core import WinnowError
from winnow.evaluation import EVERY
from winnow.stopping import FEWEST_EVALUATED

logger = logging.getLogger(__name__)
_LOG_SECONDS = 5.0
_WRITE_SECONDS = 0.5
_SILENT_SECONDS = 120  # several polls
_EVENTS = 5
_FULL_BYTES = 2**20
_STUCK_SECONDS = 600  # a deletion that waits less is usual on SQLite
_MANY_FIRST = 10


class StatusFile:
    _unwritten: ClassVar[dict[ProjectFolder, dict[str, Any]]] = {}  # errors that kept themselves from being written

    def __init__(self, folder: ProjectFolder) -> None:
        self._folder, self._path = folder, folder.path / "status.json"
        self._written = self._logged = 0.0
        self.facts: dict[str, Any] = storage.read_disposable(self._path)
        self._writing = threading.Lock()

    @classmethod
    def fail_later(cls, folder: ProjectFolder, message: str) -> None:
        if folder not in cls._unwritten:
            logger.error("Project %d: %s", folder.id, message)
        cls._unwritten[folder] = {"last_error": {"at": time.time(), "message": message}}

    def update(self, **facts: Any) -> None:
        with self._writing:
            self.facts |= self._unwritten.get(self._folder, {}) | facts
            storage.write_json(self._path, self.facts)
            self._unwritten.pop(self._folder, None)
            self._written = time.monotonic()

    def progress(self, message: str) -> None:
        now = time.monotonic()
        new_stage = message.partition(":")[0] != (self.facts.get("activity") or "").partition(":")[0]
        if new_stage or now > self._written + _WRITE_SECONDS:
            self.update(activity=message)
        if now > self._logged + _LOG_SECONDS:
            logger.info("Project %d: %s", self._folder.id, message)
            self._logged = now

    def note(self, message: str) -> None:
        """Something that happened, and needs nothing from anybody."""
        events = self.facts.get("events", [])
        if not events or events[-1]["message"] != message:
            logger.warning("Project %d: %s", self._folder.id, message)
        others = [event for event in events if event["message"] != message]
        self.update(events=[*others, {"at": time.time(), "message": message}][-_EVENTS:])

    def fail(self, error: Exception) -> None:
        expected = isinstance(error, WinnowError)
        message = str(error) if expected else f"{type(error).__name__}: {error}. {_remedy(error)}"
        if message != self.facts.get("error"):
            logger.error("Project %d: %s", self._folder.id, message, exc_info=None if expected else error)
        self.update(error=message, last_error={"at": time.time(), "message": message})


def _remedy(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Free some memory, or lower the setting sample. Winnow will try again."
    if isinstance(error, OSError | sqlite3.Error):
        return "Check that the state folder can be written and that its disk has room. Winnow will try again."
    return "Winnow will try again. If this stays, run `winnow doctor`."


def report_service(state: Path, problem: str | None) -> None:
    """What keeps the server from starting any project's jobs, and what last did."""
    stored = storage.read_disposable(state / "service.json")
    if problem != stored.get("problem"):
        last = {"at": time.time(), "message": problem or stored["problem"]}
        storage.write_json(state / "service.json", {"problem": problem, "last_error": last})


def _outside_problem(folder: ProjectFolder) -> str | None:
    """What a refresh cannot report itself."""
    if not all(os.access(path, os.W_OK) for path in (folder.state, folder.path.parent, folder.path)):
        return cannot_write(folder.state, "it is read-only")
    if shutil.disk_usage(folder.state).free < _FULL_BYTES:
        return (
            f"The disk that holds {folder.state} is full. Make room, and Winnow goes on. Its features/ folders may be "
            "deleted."
        )
    return storage.read_disposable(folder.state / "service.json").get("problem")


def _last_error(folder: ProjectFolder, facts: dict[str, Any]) -> dict[str, Any] | None:
    shared = storage.read_disposable(folder.state / "service.json").get("last_error")
    concerned = shared and folder.registered and shared["at"] > folder.registered_at
    errors = [facts.get("last_error"), shared if concerned else None]
    return max(filter(None, errors), key=lambda error: error["at"], default=None)


def _advice(facts: dict[str, Any], reserved: int) -> dict[str, Any] | None:
    if facts.get("finished"):
        reason = "No task is left to label. Import more, or take the model away with `winnow export`."
        return {"stop": True, "headline": "Finished.", "reason": reason}
    if not (advice := facts.get("advice")):
        return None
    if reserved >= FEWEST_EVALUATED or facts.get("reading"):
        return advice | {"headline": "You can stop." if advice["stop"] else "Keep labelling."}
    if facts.get("evaluation_size", FEWEST_EVALUATED) < FEWEST_EVALUATED:
        reason = f"Telling when to stop takes the setting evaluation_size at {FEWEST_EVALUATED} or more."
        return {"stop": False, "headline": "Not measured.", "reason": reason}
    reason = (
        f"Winnow can tell when to stop in a project with about {FEWEST_EVALUATED * EVERY} different texts to label, "
        "or more. Label as far as you need."
    )
    return {"stop": False, "headline": "Too small to measure.", "reason": reason}


def project_status(folder: ProjectFolder) -> dict[str, Any]:
    if not folder.path.exists():
        raise WinnowError(
            f"Winnow knows no project {folder.id} in {folder.state}. Connect it, or set WINNOW_STATE_DIR as it is "
            "for `winnow serve`."
        )
    facts, manifest = StatusFile(folder).facts, folder.manifest()
    last = manifest.history[-1] if manifest.history else {}
    refreshing = folder.is_locked  # a killed worker leaves its last activity behind, but not its lock
    activity = facts.get("activity") if refreshing else None
    waiting = facts.get("waiting", []) if folder.registered else []
    outside = _outside_problem(folder) if folder.registered else None
    counts, ticks = facts.get("label_counts", {}), facts.get("tick_counts", {})
    if not folder.registered:
        state = "disconnected"
    elif outside:
        state = "failed"
    elif not refreshing and time.time() > facts.get("refreshed_at", folder.registered_at) + _SILENT_SECONDS:
        state = "not running"
    elif facts.get("error"):
        state = "failed"
    elif not last:
        state = "starting"
    else:
        state = "learning" if last["trained"] else "cold start"
    return {
        "project": folder.id,
        "title": facts.get("title"),
        "control": facts.get("control"),
        "state": state,
        "activity": activity,
        "error": outside or facts.get("error"),
        "last_error": _last_error(folder, facts),
        "events": facts.get("events", []),
        "notices": list(_notices(facts)) if folder.registered else [],
        "round": last.get("round", 0),
        "trained_on": last.get("labels", 0),
        "suggestions": last.get("suggestions", False),
        "suggestions_setting": facts.get("suggesting", "auto"),
        "prelabelling": facts.get("prelabelling", True),
        "tasks": facts.get("tasks", 0),
        "labelled": facts.get("labelled", 0),
        "skipped": facts.get("skipped", 0),
        "labels_until_round": facts.get("labels_until_round"),
        "label_counts": counts,
        "tick_counts": ticks,
        "missing_labels": [label for label, count in counts.items() if not count and label not in ticks],
        "evaluation_tasks": len(manifest.evaluation),
        "finished": facts.get("finished", False),
        "not_learned": facts.get("without_text", {}) | facts.get("not_learned", {}),
        "phrases": facts.get("phrases"),
        "version": manifest.queue.version,
        "queue": [{"task": task, "reason": manifest.queue.reasons.get(str(task))} for task in waiting],
        "metric": facts.get("metric"),
        "history": manifest.history,
        "advice": _advice(facts, len(manifest.evaluation)),
        "acceptance": facts.get("acceptance") or Offers().acceptance(),
        "next": facts.get("next", []) if folder.registered else [],
        "disputed": facts.get("disputed", []),
        "contradictions": facts.get("contradictions", []),
        "contradiction_count": facts.get("contradiction_count", 0),
    }


def all_statuses(state: Path) -> list[dict[str, Any]]:
    """Of every project that has been served, those that still are first."""
    numbers = {*registered_projects(state), *projects_with("status.json", state)}
    folders = [ProjectFolder(state, number) for number in sorted(numbers)]
    return [project_status(folder) for folder in sorted(folders, key=lambda folder: not folder.registered)]


def bypass_notice(facts: dict[str, Any]) -> str | None:
    """What to do if annotators are not getting Winnow's order."""
    use_tab = f'open the tab "{tab.TITLE}" and choose Label Tasks As Displayed'
    if facts.get("sampling_refused"):
        return (
            f"This Label Studio ignores the sampling mode that orders the queue. To follow Winnow's order, {use_tab}."
        )
    if facts.get("bypassed"):
        return (
            "Most of the last annotations were not from Winnow's queue. Click Label All Tasks. If you do, this "
            f"Label Studio ignores the sampling mode: {use_tab}."
        )
    return None


def _notices(facts: dict[str, Any]) -> Iterator[str]:
    if notice := bypass_notice(facts):
        yield notice
    if unread := facts.get("unread_texts"):
        yield f"The model reads only the text that its control points to (toName), and not: {', '.join(unread)}."
    if unserved := facts.get("unserved"):
        yield (
            f"Winnow serves the control {facts['control']!r} alone, and neither learns nor suggests: "
            f"{', '.join(unserved)}. The setting control chooses another."
        )
    if facts.get("stand_in"):
        yield (
            "Marian's model for this pair could not be downloaded, so t5-small translates in its place. "
            "The setting translator chooses another."
        )
    if facts.get("kept_first", 0) > _MANY_FIRST:
        yield (
            f"The first {facts['kept_first']} tasks come from the order before, since that many people may have one "
            "open. If fewer label this project, give their number in the setting annotators."
        )
    if time.time() > (facts.get("stuck_since") or time.time()) + _STUCK_SECONDS:
        yield "Label Studio has long been too busy to delete an old queue. Winnow keeps asking. PostgreSQL avoids this."
    if facts.get("reading"):
        yield "The pool is still being read. Until then the queue comes from its first tasks."
