"""The routes that Label Studio calls. Except for /predict, none waits for a model, Redis or Label Studio."""

from __future__ import annotations

import hmac
import logging
import re
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from winnow import __version__
from winnow.backend.environment import Environment
from winnow.backend.publishing import RETRIEVED
from winnow.backend.state import ProjectFolder, with_local_files
from winnow.core import WinnowError
from winnow.formats.config import served_layout
from winnow.settings import parse_settings

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 128 * 2**20
PREDICT_SLOTS = 4  # the server has more threads than this, so /health and webhooks always find one


def create_app(environment: Environment, notice: Callable[[int], None]) -> Flask:
    """`notice` is told the number of a project in which something may have changed."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    slots, predicting = threading.BoundedSemaphore(PREDICT_SLOTS), threading.Lock()

    def folder_of(project: Any) -> ProjectFolder:
        """A project is an object in webhooks, and "id.creation-time" elsewhere."""
        number = str(project.get("id") if isinstance(project, dict) else project).partition(".")[0]
        if not re.fullmatch(r"[0-9]{1,18}", number):
            raise WinnowError("The request names no project.")
        return ProjectFolder(environment.state, int(number))

    @app.before_request
    def authenticate() -> Response | None:
        if _is_authorised(environment):
            return None
        response = _refusal(401, "Give the user and password in BASIC_AUTH_USER and BASIC_AUTH_PASS.")
        response.headers["WWW-Authenticate"] = 'Basic realm="Winnow"'
        return response

    @app.get("/")
    @app.get("/health")
    def health() -> Response:
        return jsonify(status="UP", model_class="Winnow", version=__version__)

    @app.post("/setup")
    def setup() -> Response:
        body = _body()
        folder, settings = folder_of(body.get("project")), parse_settings(body.get("extra_params"))
        with_local_files(settings, environment.state)
        settings.check(served_layout(str(body.get("schema") or ""), settings).problem.kind)
        # Listing a project's backends calls this route, and refreshes list them: only news may cause one.
        if folder.register(settings) or folder.manifest().backend is None:
            notice(folder.id)
        return jsonify(model_version=_retrieved_version(folder))

    @app.post("/predict")
    def predict() -> Response:
        body = _body()
        folder, tasks = folder_of(body.get("project")), body.get("tasks")
        if not isinstance(tasks, list) or not all(
            isinstance(t, dict) and isinstance(t.get("data"), dict) for t in tasks
        ):
            raise WinnowError('The request needs "tasks": a list of objects that have "data".')
        if not any(entry["trained"] for entry in folder.manifest().history[-1:]) or not folder.model_path.exists():
            return jsonify(results=[[] for _ in tasks])
        if not slots.acquire(blocking=False):
            raise ServiceUnavailable("Winnow is busy with other requests for predictions. Try again shortly.")
        try:
            with predicting:
                from winnow.backend.retrieval import retrieve  # loads the models

                return jsonify(results=retrieve(folder, tasks, body.get("label_config"), _retrieved_version(folder)))
        finally:
            slots.release()

    @app.post("/webhook")
    def webhook() -> tuple[Response, int]:
        """Only a hint that something changed: labels are read from Label Studio, never from this body."""
        body = _body()
        folder = folder_of(body.get("project")).source()
        if folder.registered:
            if body.get("action") == "START_TRAINING":
                folder.request_training()
            notice(folder.id)
        return jsonify(status="accepted"), 200

    @app.errorhandler(WinnowError)
    def refuse(error: WinnowError) -> Response:
        logger.warning("Refused %s: %s", request.path, error)
        return _refusal(400, str(error))

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Response:
        return _refusal(error.code or 500, error.description or error.name)

    return app


def _body() -> dict[str, Any]:
    try:
        body = request.get_json(silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise WinnowError("The request's body must be a JSON object, sent as application/json.")
    return body


def _retrieved_version(folder: ProjectFolder) -> str:
    history = folder.manifest().history
    return f"{RETRIEVED}{history[-1]['round'] if history else 0}"


def _is_authorised(environment: Environment) -> bool:
    if environment.login is None:
        return True
    given = request.authorization
    if given is not None and given.type == "basic":
        return _same(f"{given.username}:{given.password}", ":".join(environment.login))
    header = request.headers.get("Authorization", "")
    return request.path == "/webhook" and _same(header, environment.webhook_authorization or "")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _refusal(code: int, message: str) -> Response:
    """Of a failed call Label Studio shows only the status line, so the reason goes there too."""
    response = jsonify(error=message)
    response.status = f"{code} {re.sub(r'[^ -~]|[<>]', '?', message)[:400]}"
    return response
