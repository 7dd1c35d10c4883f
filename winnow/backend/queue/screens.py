"""Which tasks people may have open. Label Studio's API hides its locks."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from winnow.backend.project.visit import Visit
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import IN_FLIGHT

_AT_WORK = timedelta(days=1)  # as long as Label Studio locks a task
_UNSEEN = 3  # people who opened a task through the API, which leaves no trace


def count(visit: Visit, annotators: int | None) -> int:
    """How many tasks can be open at once: a person holds one besides their drafts."""
    if annotators:
        return annotators
    accounts, since = visit.client.accounts(), visit.client.clock - _AT_WORK
    annotations = [a for task in visit.mirror.tasks(annotated=True) for a in task["annotations"]]
    at_work = {a["completed_by"] for a in annotations if datetime.fromisoformat(a["updated_at"]) > since}
    for account in accounts:  # asking for a task in the browser is activity, and so is being given an account
        active, joined = (datetime.fromisoformat(account[key]) for key in ("last_activity", "date_joined"))
        if active > max(since, joined + timedelta(seconds=1)):
            at_work.add(account["id"])
    return min(len(accounts), len(at_work) + _UNSEEN)


def exposed(visit: Visit, order: Sequence[int], screens: int, drafts: Collection[int]) -> set[int]:
    """The unfinished tasks of a queue that somebody may have open.

    People pass over a task that they have annotated, skipped or postponed (a draft), so those do not count among
    the first.
    """
    states = {task: state for task, state in visit.mirror.states(order).items() if not state.finished}
    passed = {task for task, state in states.items() if state.ever_annotated or task in drafts}
    first = [task for task in states if task not in passed][:screens]
    return {*passed, *first, *(states.keys() & visit.manifest.queue.early)}


def may_be_open(visit: Visit, screens: int) -> set[int]:
    """Now, or by the time that the queue has changed."""
    lineup, drafts = visit.folder.read(Lineup), visit.client.drafted(visit.id)
    first = exposed(visit, sorted(lineup.rows, key=lambda task: lineup.rows[task].score), screens + IN_FLIGHT, drafts)
    return {*drafts, *first, *unfinished(visit, [*visit.manifest.queue.early, *lineup.displaced])}


def unfinished(visit: Visit, tasks: Iterable[int]) -> set[int]:
    return {task for task, state in visit.mirror.states(tasks).items() if not state.finished}
