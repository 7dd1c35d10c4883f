"""Winnow inside the server of label-studio-ml: `init_app(model_class=WinnowBackend)`.

That server makes a new model object for most requests. So this class holds nothing: it passes the request on to what
`winnow serve` would run. Events are taken at the route, because 2.x drops most kinds before it makes a model, and
1.0.9 starts a process for each. Only a subclass that handles events itself gets them from the server.
"""

import base64
import threading
import time
from contextlib import suppress
from functools import cache, partial
from typing import Any

import flask
from label_studio_ml import api
from label_studio_ml.model import LabelStudioMLBase

from winnow.backend.environment import Environment
from winnow.backend.http import bodies
from winnow.backend.http.handlers import Backend
from winnow.backend.http.routes import is_signed_event, refuse
from winnow.backend.jobs.scheduler import new_scheduler
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.studio.client import LabelStudio
from winnow.core.terminal import make_log_printable
from winnow.core.types import WinnowError

__all__ = ["WinnowBackend"]

_UNHEARD_SECONDS = 5.0
_starting = threading.Lock()


def _backend() -> Backend:
    with _starting:
        return _started_backend(with_jobs=flask.has_request_context())


@cache
def _started_backend(with_jobs: bool) -> Backend:
    environment = Environment.read()
    if not with_jobs:
        return Backend(environment, partial(_tell_server, environment))
    scheduler = new_scheduler(environment)
    scheduler.start()
    return Backend(environment, scheduler.notice, in_sdk=not _takes_events())


def _tell_server(environment: Environment, project: int) -> None:
    mark = ProjectFolder(environment.state, project).mark("changed")
    try:
        unheard = time.time() > mark.stat().st_mtime + _UNHEARD_SECONDS
    except FileNotFoundError:
        mark.touch()
        return
    if unheard:  # a restarted server has no scheduler until its first /setup, which listing the backends causes
        LabelStudio.of(environment).backends.where(project=project)


class WinnowBackend(LabelStudioMLBase):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Neither version hands a model all of /setup's body, or lets it choose the version or the error in the answer.
        if flask.has_request_context() and flask.request.path.endswith("/setup"):
            try:
                answer = flask.jsonify(model_version=_backend().setup(flask.request.get_json()))
            except WinnowError as error:
                answer = refuse(error)
            flask.after_this_request(lambda sent: answer if sent.status_code == 200 else sent)

    def predict(self, tasks: list[dict[str, Any]], context: Any = None, **options: Any) -> list[Any]:
        return _backend().predict(flask.request.get_json() | {"tasks": tasks, "params": {"context": context}})

    def process_event(self, event: str, data: dict[str, Any], *arguments: Any, **options: Any) -> dict[str, Any]:
        """Every event counts, also those that 1.0.9 does not train on."""
        _backend().event(event, data.get("project"))
        return {}

    def fit(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        """The event and its data come by keyword in 1.0.9, and by position in 2.x."""
        event, data = (options["event"], options["data"]) if "event" in options else arguments[:2]
        return self.process_event(event, data)


def _takes_events() -> bool:
    served = getattr(api, "MODEL_CLASS", None) or api._manager.model_class  # 2.x, or 1.0.9
    return served.fit is WinnowBackend.fit and served.process_event is WinnowBackend.process_event


def _accept_signature() -> None:
    """2.x takes only the password, which must not stand in a webhook's headers for Label Studio's users to read."""
    if flask.request.headers.get("Authorization", "").startswith("Bearer "):
        with suppress(WinnowError):  # /setup says what the environment lacks
            if is_signed_event(environment := Environment.read()):
                login = base64.b64encode(":".join(environment.login or ()).encode()).decode()
                flask.request.environ["HTTP_AUTHORIZATION"] = f"Basic {login}"


def _webhook() -> Any:
    if not _takes_events():
        return _servers_webhook()
    try:
        _backend().event(*bodies.event(lambda count: flask.request.get_data()[:count]))  # the server has read it
    except WinnowError as error:
        return refuse(error)
    return flask.jsonify(status="accepted"), 201


make_log_printable()
api._server.before_request_funcs.setdefault(None, []).insert(0, _accept_signature)
_servers_webhook, api._server.view_functions["webhook"] = api._server.view_functions["webhook"], _webhook
