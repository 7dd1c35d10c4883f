"""What the status page and `winnow status` both say in words."""

import time

from winnow.backend.state.facts import Event, ImportedPredictions
from winnow.backend.status.report import Report
from winnow.core.metrics import FEWEST_TO_TELL
from winnow.formats.studio.imported import passed_over_notes
from winnow.formats.studio.versions import version_name

_NEWS_SECONDS = 24 * 3600
_VERSIONS = 5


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


def imported_use(imported: ImportedPredictions) -> str:
    if not imported.versions:
        return "None can be used."
    shares = [f"{version_name(version)} on {tasks:,}" for version, tasks in imported.versions.items()]
    several = "the versions " + ", ".join(shares[:_VERSIONS]) + ", and others" * (len(shares) > _VERSIONS)
    only = next(iter(imported.versions))
    source = several if len(shares) > 1 else f"the version {only!r}" if only else "a version without a name"
    return f"{imported.tasks:,} task(s) have one, from {source}."


def imported_quality(imported: ImportedPredictions, metric: str | None) -> str:
    if not imported.versions:
        return ""
    meaning = "Blind tasks are drawn at random, and labelled without a suggestion."
    if (blind := imported.blind) is None:
        return f"How often they are right is not known yet: no blind task that has one is labelled. {meaning}"
    if spans := blind.spans:
        return (
            f"On {blind.tasks:,} blind task(s), {spans.correct:,} of their {spans.predicted:,} spans were right, and "
            f"they found {spans.correct:,} of the {spans.expected:,} that people marked. {meaning}"
        )
    if blind.score is not None:
        return (
            f"On {blind.tasks:,} blind task(s), they score {metric} {blind.score:.1f} of 100 against what people "
            f"wrote, and {blind.right:,} were the same word for word. {meaning}"
        )
    return f"They were right on {blind.right:,} of {blind.tasks:,} blind tasks. {meaning}"


def imported_notes(imported: ImportedPredictions) -> list[str]:
    return passed_over_notes(imported.passed_over)
