"""What needs the lead's attention, the most pressing first."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from winnow.backend.state.facts import Annotator
from winnow.backend.status.report import Report
from winnow.backend.status.sentences import counted, listed, named, share


class Concern(NamedTuple):
    topic: str  # the page has details for some
    tone: Literal["error", "good", "notice", "review"]
    message: str
    about: Report | None = None  # as it is for the control that the details are of


def concerns(status: Report) -> list[Concern]:
    found = list(_troubles(status))
    if status.last and status.state != "disconnected":
        found += [*_decisions(status), *(one for own in status.each for one in _of_control(own))]
    return found


def _troubles(status: Report) -> Iterator[Concern]:
    if status.error:
        yield Concern("error", "error", status.error)
    elif status.state == "not running":
        remedy = "`winnow serve` must be running and, with REDIS_URL, `winnow worker`."
        yield Concern("error", "error", f"Winnow has not looked at this project for minutes. {remedy}")
    for notice in status.notices:
        yield Concern("notice", "notice", notice)


def _decisions(status: Report) -> Iterator[Concern]:
    attempt, advice = status.autolabel, status.autolabel_advice
    if attempt and attempt.state in ("ready", "refused"):
        yield Concern("autolabel", "good" if attempt.state == "ready" else "notice", attempt.message)
    if advice and advice.now and not (attempt and attempt.state in ("ready", "auditing")):
        yield Concern("autolabel", "good", advice.message)


def _of_control(status: Report) -> Iterator[Concern]:
    return (one._replace(message=named(status) + one.message, about=status) for one in _reviews(status))


def _reviews(status: Report) -> Iterator[Concern]:
    for one in status.annotators:
        if one.stands_out:
            yield Concern("annotators", "notice", _stands_out(one, status))
    if count := status.disputed_count or len(status.disputed):
        most = max(status.annotators, key=lambda one: one.disputed, default=None)
        whose = ""
        if most and len(status.annotators) > 1 and 2 * most.disputed > count:
            whose = f" {most.name} made {'it' if count == 1 else f'{most.disputed:,} of them'}."
        yield Concern("disputes", "review", f"The model disputes {counted(count, 'annotation')}.{whose}")
    if count := status.contradiction_count:
        yield Concern("contradictions", "review", f"Annotations contradict each other on {counted(count, 'text')}.")
    if count := len(status.rejected_terms):
        message = f"Terms that people keep rejecting: {count}. Correct or remove them in the terms file."
        yield Concern("terms", "review", message)
    if status.missing_labels and status.labelled:
        yield Concern("missing", "review", f"No example yet of: {listed(status.missing_labels)}")
    if count := len({task for tasks in status.not_learned.values() for task in tasks}):
        yield Concern("unlearned", "review", f"The model could not learn everything from {counted(count, 'task')}.")


def _stands_out(one: Annotator, status: Report) -> str:
    others = [other for other in status.annotators if other is not one]
    facts = []
    if one.disputed:
        theirs, tasks = sum(other.disputed for other in others), sum(other.tasks for other in others)
        facts.append(f"disputes {one.disputed:,} of their {one.tasks:,} tasks, and {theirs:,} of the others' {tasks:,}")
    if one.with_model.compared and (compared := sum(other.with_model.compared for other in others)):
        own, rest = share(one.with_model.same, one.with_model.compared), sum(o.with_model.same for o in others)
        facts.append(f"agrees with {own} of their answers, and {share(rest, compared)} of the others'")
    return (
        f"{one.name} stands out. The model {'. It '.join(facts)}. "
        "They may read the instructions differently, or have had harder tasks."
    )
