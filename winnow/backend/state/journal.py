"""What a refresh is doing and what has befallen it, for status and for the log."""

import logging
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from winnow.backend.state.facts import Event, Service, Status
from winnow.backend.state.folder import ProjectFolder
from winnow.core.types import WinnowError

logger = logging.getLogger(__name__)
_LOG_SECONDS = 5.0
_WRITE_SECONDS = 0.5
_EVENTS = 5
unwritten: dict[ProjectFolder, Event] = {}  # errors that kept themselves from being written


class Journal:
    def __init__(self, folder: ProjectFolder) -> None:
        self._folder, self._writing = folder, threading.Lock()
        self._written = self._logged = 0.0
        self.status = folder.read(Status)
        self.status.last_error = unwritten.get(folder, self.status.last_error)

    def update(self, **changes: Any) -> None:
        with self._writing:
            self.status = self.status.model_copy(update=changes)
            self._folder.write(self.status)
            unwritten.pop(self._folder, None)
            self._written = time.monotonic()

    def progress(self, message: str) -> None:
        now = time.monotonic()
        new_stage = message.partition(":")[0] != (self.status.activity or "").partition(":")[0]
        if new_stage or now > self._written + _WRITE_SECONDS:
            self.update(activity=message)
        if now > self._logged + _LOG_SECONDS:
            logger.info("Project %d: %s", self._folder.id, message)
            self._logged = now

    def note(self, message: str) -> None:
        """Something that happened, and needs nothing from anybody."""
        events = self.status.events
        if not events or events[-1].message != message:
            logger.warning("Project %d: %s", self._folder.id, message)
        others = [event for event in events if event.message != message]
        self.update(events=[*others, Event(at=time.time(), message=message)][-_EVENTS:])

    def fail(self, error: Exception) -> None:
        expected = isinstance(error, WinnowError)
        message = str(error) if expected else f"{type(error).__name__}: {error}. {_remedy(error)}"
        if message != self.status.error:
            logger.error("Project %d: %s", self._folder.id, message, exc_info=None if expected else error)
        self.update(error=message, last_error=Event(at=time.time(), message=message))


def fail_later(folder: ProjectFolder, message: str) -> None:
    if folder not in unwritten:
        logger.error("Project %d: %s", folder.id, message)
    unwritten[folder] = Event(at=time.time(), message=message)


def report_service(state: Path, problem: str | None) -> None:
    stored = Service.read_disposable(state / Service.FILE)
    if problem != stored.problem:
        last = Event(at=time.time(), message=problem or stored.problem or "")
        Service(problem=problem, last_error=last).write(state / Service.FILE)


def _remedy(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Free some memory, or lower the setting sample. Winnow will try again."
    if isinstance(error, OSError | sqlite3.Error):
        return "Check that the state folder can be written and that its disk has room. Winnow will try again."
    return "Winnow will try again. If this stays, run `winnow doctor`."
