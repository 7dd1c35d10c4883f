"""A local copy of a project's tasks, so that a refresh reads only what changed. It can always be rebuilt."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from winnow.backend.studio.client import LabelStudio, condition, stamp
from winnow.core.storage import open_cache
from winnow.core.types import Progress, WinnowError, silent
from winnow.formats.studio.marks import is_winnows

# A change is stamped before it is committed, so each sync reads a little of the past again.
_OVERLAP = timedelta(seconds=6)
_AUDITED = timedelta(hours=1)
_TASK = "id,data,is_labeled,total_annotations,cancelled_annotations"
_FIRST_TASKS = 6000  # enough for a first queue
_MORE_TASKS = 20_000
_COMPARED_IDS = 2000
_LATEST = 100
_COUNTERS = ("total_annotations", "cancelled_annotations")
# `include` also filters the fields of each annotation.
_ANNOTATED_TASK = (
    "id,data,is_labeled,annotations,result,was_cancelled,ground_truth,created_at,updated_at,completed_by,"
    "lead_time,updated_by,parent_prediction,parent_annotation,import_id"
)
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY, finished, annotated, ever_annotated, body);
    CREATE INDEX IF NOT EXISTS by_annotated ON tasks (annotated);
    CREATE TABLE IF NOT EXISTS synced (since);
    CREATE TABLE IF NOT EXISTS unread (after);
    CREATE TABLE IF NOT EXISTS audited (gap);
    CREATE TABLE IF NOT EXISTS reread (occasion);
"""


@dataclass(frozen=True)
class TaskState:
    finished: bool
    annotated: bool  # a skip counts
    ever_annotated: bool  # but not by Winnow


class Mirror:
    def __init__(self, folder: Path, project: int, client: LabelStudio, progress: Progress = silent) -> None:
        self._path, self._project = folder / "tasks.v1.sqlite", project
        self._client, self._progress = client, progress

    def sync(self, hurry: bool = False, occasion: str | None = None) -> bool:
        """Returns whether anything changed. In a `hurry`, most of a large import is left to `read_more`.

        Renaming a label and merging duplicates change annotations without a stamp. So all annotations are read
        again when tasks have vanished, and once for each new `occasion`.
        """
        total = self._client.count_tasks(self._project)
        started = self._client.clock - _OVERLAP
        with self._open() as database:
            since = database.execute("SELECT since FROM synced").fetchone()
            changed = [condition("updated_at", "greater", "Datetime", since[0])] if since else []
            self._read(database, changed, total, _FIRST_TASKS if hurry else None)
            known = self._count(database)
            if since and known != total:
                after = self._unread_after(database)
                self._reconcile(database, 0, None if after is None else after + 1)
            is_new = occasion and (occasion,) != database.execute("SELECT occasion FROM reread").fetchone()
            if since and (is_new or self._count(database) < known):
                self._read_annotated(database, [], _COUNTERS)
            any_change = database.total_changes > 0
            if is_new:
                database.execute("DELETE FROM reread")
                database.execute("INSERT INTO reread VALUES (?)", [occasion])
            database.execute("DELETE FROM synced")
            database.execute("INSERT INTO synced VALUES (?)", [stamp(started)])
        return any_change

    def audit(self) -> None:
        """Read the last hour again if the counts disagree: a busy Label Studio can commit after the overlap."""
        untouched = self._client.count_tasks(
            self._project, [condition(name, "equal", "Number", 0) for name in _COUNTERS]
        )
        with self._open() as database:
            gap = self._count(database, "NOT annotated") - untouched
            # A gap that reading did not close lies in Label Studio's own counters.
            if gap and (gap,) != database.execute("SELECT gap FROM audited").fetchone():
                since = stamp(self._client.clock - _AUDITED)
                self._read(database, [condition("updated_at", "greater", "Datetime", since)], self._count(database))
                gap = self._count(database, "NOT annotated") - untouched
            database.execute("DELETE FROM audited")
            database.execute("INSERT INTO audited VALUES (?)", [gap])

    def annotated_since(self, moment: datetime) -> list[dict[str, Any]]:
        """One request, which stores nothing. After a burst, some are left out."""
        where = [condition("updated_at", "greater", "Datetime", stamp(moment))]
        where += [condition("total_annotations", "greater", "Number", 0)]
        pages = self._client.tasks(self._project, _ANNOTATED_TASK, where, annotations=True, page_size=_LATEST)
        return next(pages, [])

    def sync_whole(self) -> None:
        while not self.complete:
            self.read_more()
        self.sync()

    @property
    def complete(self) -> bool:
        with self._open() as database:
            return self._unread_after(database) is None

    def read_more(self) -> None:
        total = self._client.count_tasks(self._project)
        with self._open() as database:
            after = self._unread_after(database)
            database.execute("DELETE FROM unread")
            self._read(database, [condition("id", "greater", "Number", after or 0)], total, _MORE_TASKS)

    def tasks(self, annotated: bool) -> list[dict[str, Any]]:
        with self._open() as database:
            rows = database.execute("SELECT body FROM tasks WHERE annotated = ? ORDER BY id", [annotated])
            return [json.loads(body) for (body,) in rows]

    def by_id(self, ids: Iterable[int]) -> list[dict[str, Any]]:
        """In the order given, without those that no longer exist."""
        return [json.loads(body) for _, body in self._lookup("body", ids)]

    def states(self, ids: Iterable[int]) -> dict[int, TaskState]:
        """In the order given, without those that no longer exist."""
        rows = self._lookup("finished, annotated, ever_annotated", ids)
        return {task: TaskState(*map(bool, flags)) for task, *flags in rows}

    def untouched(self) -> list[int]:
        with self._open() as database:
            return [task for (task,) in database.execute("SELECT id FROM tasks WHERE annotated = 0")]

    def first_untouched(self, count: int) -> list[int]:
        with self._open() as database:
            rows = database.execute("SELECT id FROM tasks WHERE NOT annotated ORDER BY id LIMIT ?", [count])
            return [task for (task,) in rows]

    def count_after(self, task: int) -> int:
        with self._open() as database:
            return self._count(database, f"id > {task:d}")

    def extent(self) -> list[int]:
        """How many tasks there are, and the highest id: it changes when tasks come or go."""
        with self._open() as database:
            return list(database.execute("SELECT count(*), coalesce(max(id), 0) FROM tasks").fetchone())

    def _read(
        self, database: sqlite3.Connection, where: Sequence[dict[str, Any]], total: int, most: int | None = None
    ) -> None:
        """About `most` tasks first, which is quick, and then the annotations of all tasks that have some."""
        counters, read = set(), 0
        for page in self._client.tasks(self._project, _TASK, where):
            counters |= {name for task in page for name in _COUNTERS if task[name]}
            self._store(database, [task for task in page if not any(task[name] for name in _COUNTERS)])
            read += len(page)
            if len(page) > 100:
                self._progress(f"Reading tasks: {self._count(database):,} of {total:,}")
            if most and read >= most and total - self._count(database) > most / 4:
                database.execute("INSERT INTO unread VALUES (?)", [page[-1]["id"]])
                counters = set(_COUNTERS)
                break
        self._read_annotated(database, where, counters)

    def _read_annotated(
        self, database: sqlite3.Connection, where: Sequence[dict[str, Any]], counters: Iterable[str]
    ) -> None:
        for counter in counters:
            some = [*where, condition(counter, "greater", "Number", 0)]
            for page in self._client.tasks(self._project, _ANNOTATED_TASK, some, annotations=True):
                self._store(database, page)

    def _reconcile(self, database: sqlite3.Connection, after: int, before: int | None) -> None:
        """A deleted task leaves no trace, and a slow import commits long after its stamps. Halving finds them."""
        within = [condition("id", "greater", "Number", after)]
        within += [condition("id", "less", "Number", before)] if before else []
        rows = database.execute("SELECT id FROM tasks WHERE id > ? AND id < ? ORDER BY id", [after, before or 2**62])
        known = [task for (task,) in rows]
        total = self._client.count_tasks(self._project, within)
        if total == len(known):
            return
        if len(known) > _COMPARED_IDS and total:
            middle = known[len(known) // 2]
            self._reconcile(database, after, middle)
            self._reconcile(database, middle - 1, before)
            return
        existing = {task["id"] for page in self._client.tasks(self._project, "id", within) for task in page}
        database.executemany("DELETE FROM tasks WHERE id = ?", [(task,) for task in set(known) - existing])
        if unknown := existing - set(known):
            missed = [condition("id", "greater", "Number", min(unknown) - 1), *within[1:]]
            self._read(database, missed, self._count(database) + len(unknown))

    @staticmethod
    def _unread_after(database: sqlite3.Connection) -> int | None:
        return database.execute("SELECT min(after) FROM unread").fetchone()[0]

    @staticmethod
    def _store(database: sqlite3.Connection, tasks: Sequence[dict[str, Any]]) -> None:
        database.executemany(
            """INSERT INTO tasks VALUES (:id, :finished, :annotated, :by_others, :body) ON CONFLICT (id) DO UPDATE
            SET finished = :finished, annotated = :annotated, body = :body,
                ever_annotated = ever_annotated OR :by_others
            WHERE body != :body""",
            [
                {
                    "id": t["id"],
                    "finished": t["is_labeled"],
                    "annotated": bool(t.get("annotations")),
                    "by_others": not all(map(is_winnows, t.get("annotations") or [])),
                    "body": json.dumps(t),
                }
                for t in tasks
            ],
        )

    @staticmethod
    def _count(database: sqlite3.Connection, where: str = "") -> int:
        return database.execute(f"SELECT count(*) FROM tasks {where and 'WHERE'} {where}").fetchone()[0]

    def _lookup(self, columns: str, ids: Iterable[int]) -> list[tuple]:
        with self._open() as database:
            if database.execute("SELECT since FROM synced").fetchone() is None:  # or every task would seem deleted
                raise WinnowError(f"The cache {self._path} was emptied during a round. The next try rebuilds it.")
            rows = (
                database.execute(f"SELECT id, {columns} FROM tasks WHERE id = ?", [task]).fetchone() for task in ids
            )
            return [row for row in rows if row]

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_cache(self._path, _SCHEMA)
