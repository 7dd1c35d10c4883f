"""Reading requests. An import's event and "Retrieve predictions" carry thousands of tasks, and few are needed."""

import itertools
import json
import re
import threading
from collections.abc import Callable
from typing import Any

from flask import request

from winnow.backend.environment import PROJECT_HEADER
from winnow.backend.http.handlers import EVERY_PROJECT, UNREAD_TASK, Busy
from winnow.core.types import WinnowError

_SMALL_BYTES = 2**20
_TASKS_READ = 5000  # more than one request gets predictions for
# Label Studio writes the action first. The project follows, unless tasks or annotations come between.
_EVENT_START = re.compile(r'\s*\{\s*"action":\s*"(\w+)"(?:,\s*"project":\s*\{\s*"id":\s*(\d+))?')
_reading_selection = threading.Lock()


def whole(object_hook: Callable[[dict[str, Any]], Any] | None = None) -> dict[str, Any]:
    try:
        text = request.get_data(cache=False).decode("utf-8-sig") if request.is_json else ""
        body = json.loads(text, object_hook=object_hook)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise WinnowError("The request's body must be a JSON object, sent as application/json.")
    return body


def event(read: Callable[[int], bytes]) -> tuple[Any, Any]:
    """Its action and its project. Of a large body, `read` is asked for the start alone."""
    named = request.headers.get(PROJECT_HEADER)
    if _is_small():
        body = whole()
        return body.get("action"), body.get("project") or named
    start = _EVENT_START.match(read(200).decode("latin-1"))
    action, project = start.groups() if start else (None, None)
    return action, project or named or EVERY_PROJECT


def selection() -> dict[str, Any]:
    """The body of /predict. Later tasks are dropped as they are parsed, which also gives other threads their turn."""
    if _is_small():
        return whole()
    if not _reading_selection.acquire(blocking=False):
        raise Busy("Winnow is reading another large selection. Try again shortly.")
    try:
        seen = itertools.count(1)
        return whole(lambda part: UNREAD_TASK if "id" in part and "data" in part and next(seen) > _TASKS_READ else part)
    finally:
        _reading_selection.release()


def _is_small() -> bool:
    return (request.content_length or 0) <= _SMALL_BYTES
