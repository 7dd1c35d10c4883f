"""The fast loop: a thread of the server that follows each Submit, whoever runs the rounds."""

import logging
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from typing import TYPE_CHECKING

from winnow.backend.environment import Environment
from winnow.backend.state.folder import ProjectFolder, registered_projects
from winnow.backend.state.lineup import Plan

if TYPE_CHECKING:
    from winnow.backend.jobs.following import Follower

logger = logging.getLogger(__name__)
_IN_MEMORY = 4  # projects; another takes a moment to load again
_LOOK_SECONDS = 0.25  # for a new plan, so that its model is loaded before the next Submit
# Label Studio answers annotators no faster than it answers Winnow. So when Submits come faster than updates, Winnow
# rests for a multiple of an update's time, and takes several together.
_REST, _LONGEST_REST = 3.0, 2.0


class FastLoop:
    def __init__(self, environment: Environment) -> None:
        self._environment, self._wake, self._heard = environment, threading.Event(), set[int]()
        self._followers: OrderedDict[int, Follower] = OrderedDict()
        self._plans = self._plan_stamps()
        self._failure = ""

    def start(self) -> None:
        threading.Thread(target=self._run, name="winnow-fast-loop", daemon=True).start()

    def notice(self, project: int) -> None:
        self._heard.add(project)
        self._wake.set()

    def step(self) -> None:
        """Update each project that has an event or a new plan."""
        self._wake.clear()
        known, self._plans = self._plans, self._plan_stamps()
        for project in {*known, *self._plans}:
            if known.get(project) != self._plans.get(project):
                self._followers.pop(project, None)
                self._heard.add(project)
        for project in list(self._heard):
            self._heard.discard(project)
            try:
                if project in self._plans and not self._follower(project).update():
                    self._heard.add(project)
            except Exception as error:  # a refresh meets whatever lasts, and reports it
                self._followers.pop(project, None)
                if self._failure != (failure := f"Project {project}: no fast update this time: {error}"):
                    logger.warning("%s", failure)
                self._failure = failure

    def _run(self) -> None:
        while True:
            self._wake.wait(_LOOK_SECONDS)
            started = time.monotonic()
            with suppress(OSError):  # of the state folder, which status reports
                self.step()
            spent = time.monotonic() - started
            time.sleep(min(_REST * spent, _LONGEST_REST) if self._wake.is_set() else 0)

    def _follower(self, project: int) -> "Follower":
        from winnow.backend.jobs.following import Follower  # so that the server answers at once

        if project not in self._followers:
            folder = ProjectFolder(self._environment.state, project)
            self._followers[project] = Follower(self._environment, folder, folder.read(Plan))
        self._followers.move_to_end(project)
        while len(self._followers) > _IN_MEMORY:
            self._followers.popitem(last=False)
        return self._followers[project]

    def _plan_stamps(self) -> dict[int, int]:
        state, stamps = self._environment.state, {}
        for project in registered_projects(state):
            with suppress(OSError):
                stamps[project] = (ProjectFolder(state, project).path / Plan.FILE).stat().st_mtime_ns
        return stamps
