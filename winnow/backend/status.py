"""Where a project stands: written by its refreshes, read by anyone."""

from __future__ import annotations

import logging
import time
from typing import Any

from filelock import Timeout

from winnow import storage
from winnow.backend.state import ProjectFolder
from winnow.core import WinnowError

logger = logging.getLogger(__name__)
_LOG_SECONDS = 5.0
_WRITE_SECONDS = 0.5
_SILENT_SECONDS = 120  # several polls


class StatusFile:
    def __init__(self, folder: ProjectFolder) -> None:
        self._folder, self._path = folder, folder.path / "status.json"
        self._written = self._logged = 0.0
        try:
            self.facts: dict[str, Any] = storage.read_json(self._path) or {}
        except storage.DamagedFile:
            self.facts = {}

    def update(self, **facts: Any) -> None:
        self.facts |= facts
        storage.write_json(self._path, self.facts)
        self._written = time.monotonic()

    def progress(self, message: str) -> None:
        now = time.monotonic()
        new_stage = message.partition(":")[0] != (self.facts.get("activity") or "").partition(":")[0]
        if new_stage or now > self._written + _WRITE_SECONDS:
            self.update(activity=message)
        if now > self._logged + _LOG_SECONDS:
            logger.info("Project %d: %s", self._folder.id, message)
            self._logged = now

    def fail(self, error: Exception) -> None:
        expected = isinstance(error, WinnowError)
        message = str(error) if expected else f"{type(error).__name__}: {error}. Winnow will try again."
        if message != self.facts.get("error"):
            logger.error("Project %d: %s", self._folder.id, message, exc_info=None if expected else error)
        self.update(error=message)


def project_status(folder: ProjectFolder) -> dict[str, Any]:
    if not folder.path.exists():
        raise WinnowError(
            f"Winnow knows no project {folder.id} in {folder.state}. Connect it, or set WINNOW_STATE_DIR as it is "
            "for `winnow serve`."
        )
    facts, manifest = StatusFile(folder).facts, folder.manifest()
    last = manifest.history[-1] if manifest.history else {}
    refreshing = _is_refreshing(folder)
    activity = facts.get("activity") if refreshing else None
    waiting = facts.get("waiting", []) if folder.registered else []
    if not folder.registered:
        state = "disconnected"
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
        "error": facts.get("error"),
        "round": last.get("round", 0),
        "trained_on": last.get("labels", 0),
        "suggestions": last.get("suggestions", False),
        "prelabelling": facts.get("prelabelling", True),
        "tasks": facts.get("tasks", 0),
        "labelled": facts.get("labelled", 0),
        "labels_until_round": facts.get("labels_until_round"),
        "label_counts": facts.get("label_counts", {}),
        "missing_labels": [label for label, count in facts.get("label_counts", {}).items() if not count],
        "not_learned": facts.get("without_text", {}) | facts.get("not_learned", {}),
        "phrases": facts.get("phrases"),
        "version": manifest.queue.version,
        "queue": [{"task": task, "reason": manifest.queue.reasons.get(str(task))} for task in waiting],
        "metric": facts.get("metric"),
        "history": manifest.history,
    }


def _is_refreshing(folder: ProjectFolder) -> bool:
    """A killed worker leaves its last activity behind, but not its lock."""
    try:
        with folder.lock(0):
            return False
    except Timeout:
        return True
