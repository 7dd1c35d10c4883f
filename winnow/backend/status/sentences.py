"""What the status page and `winnow status` both say in words."""

import time

from winnow.backend.state.facts import Event
from winnow.backend.status.report import Report
from winnow.core.metrics import FEWEST_TO_TELL

_NEWS_SECONDS = 24 * 3600


def recent_events(status: Report) -> list[Event]:
    return [event for event in status.events if time.time() < event.at + _NEWS_SECONDS]


def next_round(status: Report) -> str:
    if status.finished:
        return ""
    labels = status.labels_until_round
    return f"The next starts after {labels} more labels." if labels else "The next is due."


def why_unmeasured(status: Report) -> str | None:
    """None if the last round's score rests on enough tasks to be shown."""
    last = status.history[-1]
    if not last.trained:
        return "Too few tasks to tell: there is no model yet."
    if last.evaluated >= FEWEST_TO_TELL:
        return None
    if (drawn := status.evaluation_tasks) < FEWEST_TO_TELL:
        return f"Not measured: that takes {FEWEST_TO_TELL} random tasks, and this project has {drawn} set aside."
    return f"Too few tasks to tell: {last.evaluated} random tasks count so far, and it takes {FEWEST_TO_TELL}."


def why_unsuggested(status: Report) -> str | None:
    """None if annotators are shown suggestions."""
    if status.suggestions_setting == "never":
        return "Off, since the setting suggestions is never."
    if not status.prelabelling:
        return 'Hidden, until "Use predictions to prelabel tasks" is on in Settings > Annotation.'
    if not status.history[-1].trained:
        return "None, until there is a model."
    return None if status.suggestions else "Withheld, until they are mostly right."
