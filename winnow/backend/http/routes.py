"""The routes. Except for /predict, none waits for a model, Redis or Label Studio."""

import hmac
import logging
import re
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, jsonify, redirect, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from winnow import __version__
from winnow.backend.environment import Environment
from winnow.backend.http import bodies
from winnow.backend.http.handlers import Backend, Busy
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status import page, prometheus
from winnow.backend.status.report import all_statuses, known_projects, project_status
from winnow.core.types import WinnowError

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 128 * 2**20  # "Retrieve predictions" sends the whole selection at once
_MAX_SETUP_BYTES = 4 * 2**20
_PAGE_HEADERS = {"Content-Security-Policy": page.POLICY, "Cache-Control": "no-store"}


def create_app(environment: Environment, notice: Callable[[int], None]) -> Flask:
    """`notice` is told the number of a project in which something may have changed."""
    app, backend = Flask(__name__), Backend(environment, notice)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def authenticate() -> Response | None:
        if _is_authorised(environment):
            return None
        response = _refusal(401, "Give the user and password in BASIC_AUTH_USER and BASIC_AUTH_PASS.")
        response.headers["WWW-Authenticate"] = 'Basic realm="Winnow"'
        return response

    @app.get("/")
    @app.get("/health")
    def health() -> Any:
        if request.path == "/" and request.headers.get("Accept", "").startswith("text/html,application/xhtml"):
            return redirect("status")  # a browser
        return jsonify(status="UP", model_class="Winnow", version=__version__)

    @app.get("/status")
    def status() -> Response:
        return _page(page.render(all_statuses(environment.state), environment.browser_url))

    @app.get("/status/")
    def status_with_a_slash() -> Any:
        return redirect("../status")  # relative, like every link, for a proxy that serves Winnow under a prefix

    @app.get("/status/<name>")
    def status_of_project(name: str) -> Response:
        if name not in map(str, known_projects(environment.state)):
            return _page(page.render_unknown(name), 404)
        report = project_status(ProjectFolder(environment.state, int(name)))
        return _page(page.render_project(report, environment.browser_url))

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(prometheus.render(all_statuses(environment.state)), content_type=prometheus.CONTENT_TYPE)

    @app.post("/setup")
    def setup() -> Response:
        if (request.content_length or 0) > _MAX_SETUP_BYTES:
            raise RequestEntityTooLarge("The labeling config and the extra parameters may have 4 MB together.")
        return jsonify(model_version=backend.setup(bodies.whole()))

    @app.post("/predict")
    def predict() -> Response:
        return jsonify(results=backend.predict(bodies.selection()))

    @app.post("/webhook")
    def webhook() -> Response:
        backend.event(*bodies.event(request.stream.read))
        return jsonify(status="accepted")

    app.register_error_handler(WinnowError, refuse)

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Response:
        return _refusal(error.code or 500, error.description or error.name)

    return app


def _page(html: str, code: int = 200) -> Response:
    return Response(html.encode("utf-8", "replace"), code, _PAGE_HEADERS, mimetype="text/html")


def refuse(error: WinnowError) -> Response:
    logger.warning("Refused %s: %s", request.path, error)
    return _refusal(503 if isinstance(error, Busy) else 400, str(error))


def is_signed_event(environment: Environment) -> bool:
    signature = environment.webhook_authorization
    return request.path == "/webhook" and bool(signature and _same(request.headers.get("Authorization", ""), signature))


def _is_authorised(environment: Environment) -> bool:
    if environment.login is None:
        return True
    given = request.authorization
    if given is not None and given.type == "basic":
        return _same(f"{given.username}:{given.password}", ":".join(environment.login))
    return is_signed_event(environment)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _refusal(code: int, message: str) -> Response:
    """Of a failed call Label Studio shows only the status line, so the reason goes there too."""
    response = jsonify(error=message)
    response.status = f"{code} {re.sub(r'[^ -~]|[<>]', '?', message)[:400]}"
    return response
