"""The backend as a process: routes, scheduler and jobs on a production WSGI server."""

import logging
from collections.abc import Callable

import flask
import waitress

from winnow.backend.environment import Environment
from winnow.backend.http.handlers import PREDICT_SLOTS
from winnow.backend.http.routes import MAX_REQUEST_BYTES, create_app
from winnow.backend.jobs.scheduler import new_scheduler
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import WinnowError

logger = logging.getLogger(__name__)


def listen(environment: Environment, host: str, port: int) -> Callable[[], None]:
    """Take the port and start the jobs. The function that is returned answers requests for ever."""
    if not hasattr(flask.Flask, "get"):
        raise WinnowError(
            "`winnow serve` needs Flask 3, which label-studio-ml has replaced. Give it its own environment."
        )
    scheduler = new_scheduler(environment)
    app = create_app(environment, scheduler.notice)
    try:
        server = waitress.create_server(
            app, host=host, port=port, threads=PREDICT_SLOTS + 8, max_request_body_size=MAX_REQUEST_BYTES
        )
    except (OSError, ValueError) as error:
        raise WinnowError(f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host.") from None
    scheduler.start()
    return server.run


def check_token(environment: Environment) -> None:
    """A wrong token stops the start. A Label Studio that is not up yet does not."""
    try:
        LabelStudio.of(environment, patient=False).whoami()
    except LabelStudioError as error:
        if error.status in (400, 401):
            raise
        logger.warning("%s Winnow will keep trying.", error)
