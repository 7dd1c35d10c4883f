"""Label Studio's requests to a backend, whichever server receives them."""

import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.http.interactive import OpenTasks
from winnow.backend.state.folder import ProjectFolder, registered_projects, with_local_files, writing
from winnow.core.types import WinnowError
from winnow.formats.studio.forms import served_form
from winnow.formats.studio.versions import RETRIEVED
from winnow.settings import parse_settings

PREDICT_SLOTS = 4  # the server has more threads than this, so /health and webhooks always find one
EVERY_PROJECT = object()  # in place of the project of an event that was too large to read
UNREAD_TASK: dict[str, Any] = {"data": {}}  # in place of the last tasks of a huge selection


class Busy(WinnowError):
    pass


class Backend:
    """`notice` is told the number of a project in which something may have changed."""

    def __init__(self, environment: Environment, notice: Callable[[int], None], in_sdk: bool = False) -> None:
        self._environment, self._notice, self._in_sdk = environment, notice, in_sdk
        self._slots, self._predicting = threading.BoundedSemaphore(PREDICT_SLOTS), threading.Lock()
        self._open_tasks = OpenTasks(environment)

    def setup(self, body: Mapping[str, Any]) -> str:
        """Returns the model's version."""
        folder, settings = self._folder(body.get("project")), parse_settings(body.get("extra_params"))
        with_local_files(settings, self._environment.state)
        served_form(str(body.get("schema") or ""), settings, folder.would_serve_all).check(settings)
        with writing(folder.state):
            news = folder.register(settings)
            if self._in_sdk:
                folder.mark("in-sdk").touch()
            else:
                folder.take_mark("in-sdk")
        # Listing a project's backends calls this route, and refreshes list them: only news may cause one.
        if news or folder.manifest().backend is None:
            self._notice(folder.id)
        return _retrieved_version(folder)

    def predict(self, body: Mapping[str, Any]) -> list[Any]:
        folder, tasks = self._folder(body.get("project")), body.get("tasks")
        if not isinstance(tasks, list) or not all(
            isinstance(t, dict) and isinstance(t.get("data"), dict) for t in tasks
        ):
            raise WinnowError('The request needs "tasks": a list of objects that have "data".')
        config = str(body.get("label_config") or "")
        if isinstance(params := body.get("params"), dict) and params.get("context"):
            return [{"result": self._open_tasks.additions(folder, config, task, params["context"])} for task in tasks]
        if not folder.model_path.exists():
            return [[] for _ in tasks]
        if not self._slots.acquire(blocking=False):
            raise Busy("Winnow is busy with other requests for predictions. Try again shortly.")
        try:
            with self._predicting:
                from winnow.backend.http.predict import retrieve  # loads the models

                read = [task for task in tasks if task is not UNREAD_TASK]
                entries = retrieve(self._environment, folder, read, config, _retrieved_version(folder))
                return entries + [[]] * (len(tasks) - len(read))
        finally:
            self._slots.release()

    def event(self, action: Any, project: Any) -> None:
        """Only a hint that something changed: labels are read from Label Studio, never from an event."""
        if project is EVERY_PROJECT:
            for number in registered_projects(self._environment.state):
                self._notice(number)
            return
        folder = self._folder(project).source()
        if folder.registered:
            with writing(folder.state):
                if action == "START_TRAINING":
                    folder.request_training()
                elif action == "PROJECT_UPDATED":  # the event that `winnow doctor` causes
                    folder.mark("heard").touch()
            self._notice(folder.id)

    def _folder(self, project: Any) -> ProjectFolder:
        """A project is an object in webhooks, and "id.creation-time" elsewhere."""
        number = str(project.get("id") if isinstance(project, dict) else project).partition(".")[0]
        if not re.fullmatch(r"[0-9]{1,18}", number):
            raise WinnowError("The request names no project.")
        return ProjectFolder(self._environment.state, int(number))


def _retrieved_version(folder: ProjectFolder) -> str:
    return f"{RETRIEVED}{folder.manifest().rounds}"
