"""When each project gets its next refresh."""

from __future__ import annotations

import logging
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from winnow.backend.environment import Environment
from winnow.backend.jobs import Jobs, RedisJobs, ThreadJobs
from winnow.backend.journal import report_service
from winnow.backend.state import ProjectFolder, registered_projects
from winnow.core import WinnowError

logger = logging.getLogger(__name__)

_GAP_SECONDS = 2.0  # between refreshes that events cause: each asks Label Studio a few questions
_CHECK_SECONDS = 3.0
_POLL_SECONDS = 30.0  # Label Studio never repeats a webhook that was lost


class Scheduler:
    """Turns events and the passing of time into jobs, on its own thread: a webhook never waits for Redis."""

    def __init__(self, jobs: Jobs, state: Path) -> None:
        self._jobs, self._state = jobs, state
        self._changed: set[int] = set()
        self._last: dict[int, float] = {}

    def start(self) -> None:
        threading.Thread(target=self._run, name="winnow-scheduler", daemon=True).start()

    def notice(self, project: int) -> None:
        self._changed.add(project)

    def _run(self) -> None:
        problem: str | None = None
        checked = 0.0
        while True:
            try:
                if time.monotonic() > checked + _CHECK_SECONDS:
                    checked, earlier, problem = time.monotonic(), problem, self._jobs.problem()
                    if problem and problem != earlier:
                        logger.warning("%s", problem)
                    if earlier and not problem:
                        self._last.clear()
                    with suppress(OSError):  # status finds that out by itself
                        report_service(self._state, problem)
                for project in registered_projects(self._state):
                    self._enqueue_if_due(project)
            except Exception as error:  # nothing would start this thread again
                logger.error("Cannot queue a refresh, and will try again: %s", error)
                time.sleep(1)
            time.sleep(0.25)

    def _enqueue_if_due(self, project: int) -> None:
        folder = ProjectFolder(self._state, project)
        changed = project in self._changed or folder.mark("changed").exists()  # by another process
        wait = _GAP_SECONDS if changed else _POLL_SECONDS
        if project not in self._last or time.monotonic() > self._last[project] + wait:
            self._changed.discard(project)
            folder.take_mark("changed")
            with suppress(OSError):
                folder.mark("due").touch()
            self._last[project] = time.monotonic()
            self._jobs.enqueue(project)


def new_scheduler(environment: Environment) -> Scheduler:
    try:
        environment.state.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WinnowError(f"Cannot create {environment.state} ({error.strerror}). Set WINNOW_STATE_DIR.") from None
    if environment.redis_url:
        return Scheduler(RedisJobs(environment.redis_url), environment.state)
    sys.setswitchinterval(0.0005)  # a Submit waits for its webhook, which must not wait for the round's thread
    return Scheduler(ThreadJobs(environment), environment.state)
