"""Winnow inside the server of label-studio-ml: `init_app(model_class=WinnowBackend)`.

That server makes a new model object for most requests, and in 1.0.9 a new process for each event.
So this class holds nothing: it passes the request on to what `winnow serve` would run.
"""

from __future__ import annotations

import threading
import time
from functools import cache, partial
from typing import Any

import flask
from label_studio_ml.model import LabelStudioMLBase

from winnow.backend.client import LabelStudio
from winnow.backend.environment import Environment
from winnow.backend.protocol import Backend
from winnow.backend.scheduling import new_scheduler
from winnow.backend.state import ProjectFolder

__all__ = ["WinnowBackend"]

_UNHEARD_SECONDS = 5.0
_starting = threading.Lock()


@cache
def _backend(with_jobs: bool) -> Backend:
    environment = Environment.read()
    if not with_jobs:
        return Backend(environment, partial(_tell_server, environment))
    scheduler = new_scheduler(environment)
    scheduler.start()
    return Backend(environment, scheduler.notice, in_sdk=True)


def _tell_server(environment: Environment, project: int) -> None:
    mark = ProjectFolder(environment.state, project).mark("changed")
    try:
        unheard = time.time() > mark.stat().st_mtime + _UNHEARD_SECONDS
    except FileNotFoundError:
        mark.touch()
        return
    if unheard:  # a restarted server has no scheduler until its first /setup, which listing the backends causes
        LabelStudio.of(environment).get("/api/ml/", project=project)


class WinnowBackend(LabelStudioMLBase):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        serving = flask.has_request_context()
        with _starting:
            self._backend = _backend(with_jobs=serving)
        # Neither version hands a model all of /setup's body, or lets it choose the version in the answer.
        if serving and flask.request.path.endswith("/setup"):
            version = self._backend.setup(flask.request.get_json())
            flask.after_this_request(
                lambda sent: flask.jsonify(model_version=version) if sent.status_code == 200 else sent
            )

    def predict(self, tasks: list[dict[str, Any]], context: Any = None, **options: Any) -> list[Any]:
        return self._backend.predict(flask.request.get_json() | {"tasks": tasks})

    def process_event(self, event: str, data: dict[str, Any], *arguments: Any, **options: Any) -> dict[str, Any]:
        """Every event counts, also those that 1.0.9 does not train on."""
        self._backend.event(event, data.get("project"))
        return {}

    def fit(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        """The event and its data come by keyword in 1.0.9, and by position in 2.x."""
        event, data = (options["event"], options["data"]) if "event" in options else arguments[:2]
        return self.process_event(event, data)
