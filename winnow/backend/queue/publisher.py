"""Putting an order into Label Studio's queue without ever making a Submit fail.

Label Studio serves the lowest-scored prediction of the project's model version, and rejects a
Submit whose prediction has been deleted. So each order is imported as a new version, and rows that
may be on someone's screen are moved to a holding version before their own is deleted.
"""

import logging
import re
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from winnow.backend.project.visit import Visit
from winnow.backend.state.records import IN_FLIGHT, Held
from winnow.backend.studio.client import LabelStudioError, has_version
from winnow.core.types import Pick
from winnow.formats.studio.versions import HELD, is_own_version
from winnow.formats.studio.versions import RETRIEVED as RETRIEVED

logger = logging.getLogger(__name__)

SAMPLING = "Uncertainty sampling"
_QUEUE_VERSION = re.compile(r"winnow-(\d+)")
_AT_WORK = timedelta(days=1)  # as long as Label Studio locks a task
_UNSEEN = 3  # people who opened a task through the API, which leaves no trace
_HELD_SECONDS = 7 * 24 * 3600
# After a bulk import, Label Studio recounts every task that has a prediction: 13 s for 10,000, and for 100,000 longer
# than the client waits. Single rows take no recount.
MOST_FOR_BULK, _HEAD = 10_000, 20
_LARGEST_DELETE = 600  # rows; a larger one can hold SQLite's lock for longer than a Submit waits
# On SQLite a deletion fails at once if anybody else is writing. Label Studio then tries again by itself, with pauses
# that grow to minutes, and the queue would run dry meanwhile. So clean-ups wait briefly, and look again next time.
_DELETE_SECONDS, _RELEASE_SECONDS = 3.0, 10.0


def _number(version: str | None) -> int:
    """0 for a version that is no queue."""
    found = _QUEUE_VERSION.fullmatch(version or "")
    return int(found[1]) if found else 0


def _held(row: Mapping[str, Any]) -> Held:
    return Held(id=row["id"], task=row["task"], since=time.time())


class Publisher:
    def __init__(self, visit: Visit, annotators: int | None) -> None:
        self._visit, self._client, self._mirror, self._id = visit, visit.client, visit.mirror, visit.id
        self._manifest, self._queue, self._annotators = visit.manifest, visit.manifest.queue, annotators

    @cached_property
    def screens(self) -> int:
        """How many tasks can be open at once. The API hides locks, but a person holds one besides their drafts."""
        if self._annotators:
            return self._annotators
        accounts, since = self._client.accounts(), self._client.clock - _AT_WORK
        annotations = [a for task in self._mirror.tasks(annotated=True) for a in task["annotations"]]
        at_work = {a["completed_by"] for a in annotations if datetime.fromisoformat(a["updated_at"]) > since}
        for account in accounts:  # asking for a task in the browser is activity, and so is being given an account
            active, joined = (datetime.fromisoformat(account[key]) for key in ("last_activity", "date_joined"))
            if active > max(since, joined + timedelta(seconds=1)):
                at_work.add(account["id"])
        return min(len(accounts), len(at_work) + _UNSEEN)

    def recount_screens(self) -> None:
        """More people may have come during a long round."""
        vars(self).pop("screens", None)

    def is_intact(self) -> bool:
        """Whether the live version still has all its rows: people can delete predictions."""
        return self.versions().get(self._queue.version or "", 0) >= len(self._mirror.states(self._queue.order))

    def versions(self) -> dict[str, int]:
        """Winnow's own versions in the project, with their numbers of rows."""
        counts = self._client.versions(self._id)
        return {version: count for version, count in counts.items() if is_own_version(version)}

    def waiting(self) -> list[int]:
        """The published tasks that nobody has annotated or skipped, in order."""
        return [task for task, state in self._mirror.states(self._queue.order).items() if not state.annotated]

    def around(self) -> tuple[list[int], list[int]]:
        """What the next version must start and end with.

        Tasks that may be open stay first, so that "open" always means "among the first". At the end
        come those that may be opened during the swap, and those that wait for a second annotator.
        """
        waiting, reach = self.waiting(), self.screens + IN_FLIGHT
        exposed = self._exposed(self._queue.order, self.screens, self._client.drafted(self._id))
        return [task for task in waiting if task in exposed], waiting[:reach] + self.shared()[:reach]

    def may_be_open(self) -> set[int]:
        """Now, or by the time that another queue is live."""
        drafts = self._client.drafted(self._id)
        exposed = self._exposed(self._queue.order, self.screens + IN_FLIGHT, drafts)
        return {*drafts, *exposed, *self._queue.early, *(row.task for row in self._queue.held)}

    def shared(self) -> list[int]:
        """The published tasks that wait for another annotator."""
        states = self._mirror.states(self._queue.order)
        unfinished = self._mirror.by_id(
            task for task, state in states.items() if state.annotated and not state.finished
        )
        return [task["id"] for task in unfinished if not all(a["was_cancelled"] for a in task["annotations"])]

    @property
    def failed_before(self) -> bool:
        """Whether an order was imported, or may have been, and never went live."""
        return any(_number(version) > _number(self._queue.version) for version in self._queue.orders)

    @property
    def has_leftovers(self) -> bool:
        """Whether there is more than the live version and the one before, and rows that somebody may need."""
        expired = any(time.time() > row.since + _HELD_SECONDS for row in self._queue.held)
        return expired or len(self._queue.orders) > 2

    def publish(self, picks: Sequence[Pick], results: Mapping[int, list[dict[str, Any]]]) -> bool:
        """Make this the order that annotators get. Returns False, and swaps nothing, if rows were refused."""
        counts = self._client.versions(self._id)
        self._manifest.published = 1 + max([self._manifest.published, *map(_number, [*counts, *self._queue.orders])])
        version = f"winnow-{self._manifest.published}"
        # Label Studio's own order is by id, and its locks last a day.
        if not self._queue.orders or self._queue.sampling_refused:
            self._queue.early = self._mirror.first_untouched(self.screens)
        self._queue.orders[version] = [pick.id for pick in picks]
        self._visit.state.commit()
        scale = max(1000, len(picks))
        rows = [
            {"task": pick.id, "result": results.get(pick.id, []), "score": rank / scale, "model_version": version}
            for rank, pick in enumerate(picks, 1)
        ]
        if sum(counts.values()) > MOST_FOR_BULK:
            taken = self._add_singly(rows, version)
        else:
            taken = self._client.import_predictions(self._id, rows) == len(rows)
        if not taken:
            return False
        self.activate(version)
        self._queue.version, self._queue.reasons = version, {pick.id: pick.reason for pick in picks}
        self._visit.state.commit()
        return True

    def _add_singly(self, rows: Sequence[dict[str, Any]], version: str) -> bool:
        """A first queue goes live as soon as it has a head, since annotators have nothing better until then."""
        for place, row in enumerate(rows, 1):
            if not self._client.add_prediction(row):
                return False
            if place == _HEAD and self._queue.version is None:
                self.activate(version)
        return True

    def retake(self) -> None:
        """Label Studio drops the project's version when a backend is reconnected."""
        project, queue = self._visit.project, self._queue
        queue.sampling_refused &= project["sampling"] != SAMPLING
        # Asking again for a mode that is refused would fire a webhook, and so another refresh, for ever.
        sampled = project["sampling"] == SAMPLING or queue.sampling_refused
        if queue.version and not (project["model_version"] == queue.version and sampled):
            self.activate(queue.version)

    def activate(self, version: str) -> None:
        try:
            project = self._client.projects.update(self._id, {"model_version": version, "sampling": SAMPLING})
        except LabelStudioError as error:
            if error.status not in (400, 403):
                raise
            project = self._client.projects.update(self._id, {"model_version": version})
        self._queue.sampling_refused = project.get("sampling") != SAMPLING

    def clean_up(self) -> None:
        """Delete all but the last two queues, and held rows that nobody can need."""
        if not self._mirror.complete:  # a task that is not read yet would seem deleted, and lose its row
            return
        versions = self.versions()
        keep = self._in_use(versions)
        if versions.get(HELD, 0) > len(self._queue.held):  # held by a job that was killed before it could note them
            known = {row.id for row in self._queue.held}
            self._queue.held += [_held(row) for row in self._rows(HELD) if row["id"] not in known]
        old = [name for name in versions if _number(name) and name not in keep]
        # Label Studio is probably still at those that it was asked for before, so they come last.
        asked = {name for name in old if self._queue.orders.get(name) == []}
        remaining = self.withdraw(sorted(old, key=asked.__contains__), self.screens, patience=_DELETE_SECONDS)
        stuck = not asked.isdisjoint(remaining)  # a first wait is usual in a large project
        self._queue.stuck_since = self._queue.stuck_since or time.time() if stuck else None
        self._queue.orders = {name: order for name, order in self._queue.orders.items() if name in {*keep, *remaining}}
        if remaining:
            logger.info("Project %d: Label Studio is busy, so %s will go later", self._id, ", ".join(remaining))
        else:
            self._release_unneeded()

    def _in_use(self, versions: Collection[str]) -> set[str | None]:
        """The live queue, and the one before, any of whose tasks may have been opened from the table."""
        live = self._queue.version
        earlier = [name for name in versions if 0 < _number(name) < _number(live)]
        used = {live, max(earlier, key=_number, default=None)}
        if self.failed_before or not live:  # a switch that seemed to fail can have taken effect
            used.add(self._client.project(self._id)["model_version"])
        return used

    def _release_unneeded(self) -> None:
        states = self._mirror.states(row.task for row in self._queue.held)
        deadline = time.monotonic() + _RELEASE_SECONDS
        for row in list(self._queue.held):
            unfinished = row.task in states and not states[row.task].finished
            if (unfinished and time.time() < row.since + _HELD_SECONDS) or time.monotonic() > deadline:
                continue
            if self._client.predictions.delete(row.id, patience=_DELETE_SECONDS):
                self._queue.held.remove(row)

    def withdraw(
        self, versions: Sequence[str], screens: int, also_open: Collection[int] = (), patience: float | None = None
    ) -> Sequence[str]:
        """Delete versions, first holding each row that may be on a screen.

        It stops at a deletion that outlasts `patience`, and returns the versions that may remain.
        """
        drafts, orders = self._client.drafted(self._id) if versions else set(), self._queue.orders
        for place, version in enumerate(versions):
            order = orders[version] if version in orders else self._order_in_label_studio(version)
            for task in self._exposed(order, screens, drafts) | (set(order) & {*drafts, *also_open}):
                self._hold(task, version)
            self._visit.state.commit()
            if not self._delete_version(version, len(order), patience):
                if len(order) <= _LARGEST_DELETE:
                    orders[version] = []  # nothing in it is left to hold
                return versions[place:]
        return []

    def release(self, except_for: Collection[int]) -> None:
        """Delete held rows, whether or not the state folder knows them."""
        for row in self._rows(HELD):
            if row["task"] not in except_for:
                self._client.predictions.delete(row["id"])

    def _delete_version(self, version: str, rows: int, patience: float | None) -> bool:
        if rows > _LARGEST_DELETE:
            for row in self._rows(version):
                if not self._client.predictions.delete(row["id"], patience=patience):
                    return False
        return self._client.delete_version(self._id, version, patience)

    def _exposed(self, order: Sequence[int], screens: int, drafts: Collection[int]) -> set[int]:
        """The unfinished tasks of a version that somebody may have open.

        People pass over a task that they have annotated, skipped or postponed (a draft), so those
        do not count among the first.
        """
        if not screens:
            return set()
        unfinished = {task: state for task, state in self._mirror.states(order).items() if not state.finished}
        passed = {task for task, state in unfinished.items() if state.ever_annotated or task in drafts}
        first = [task for task in unfinished if task not in passed][:screens]
        suspected = {*self._queue.early, *(row.task for row in self._queue.held)}
        return {*passed, *first, *(suspected & unfinished.keys())}

    def _hold(self, task: int, version: str) -> None:
        for row in self._client.predictions.where(task=task):
            if row["model_version"] == version:
                self._client.predictions.update(row["id"], {"model_version": HELD})
                self._queue.held.append(_held(row))

    def _order_in_label_studio(self, version: str) -> list[int]:
        """For a version that the state folder does not know."""
        return [row["task"] for row in sorted(self._rows(version), key=lambda row: row["score"] or 0)]

    def _rows(self, version: str) -> list[dict[str, Any]]:
        """By way of their tasks: Label Studio lists predictions only all at once, other people's too."""
        pages = self._client.tasks(self._id, "id,predictions", [has_version([version])], annotations=True)
        rows = {row["id"]: row for page in pages for task in page for row in task["predictions"]}
        return [row for row in rows.values() if row["model_version"] == version]
