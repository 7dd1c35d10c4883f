"""A local copy of a project's tasks, so that a refresh reads only what changed. It can always be rebuilt."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from winnow.backend.client import LabelStudio, condition
from winnow.backend.state import ProjectFolder
from winnow.core import Progress, silent
from winnow.storage import FORMAT_VERSION, open_cache

# A change is stamped before it is committed, so each sync reads a little of the past again.
_OVERLAP = timedelta(seconds=6)
_TASK = "id,data,is_labeled,total_annotations,cancelled_annotations"
# `include` also filters the fields of each annotation.
_ANNOTATED_TASK = "id,data,is_labeled,annotations,result,was_cancelled,ground_truth,updated_at,completed_by"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY, finished, annotated, ever_annotated, body);
    CREATE INDEX IF NOT EXISTS by_annotated ON tasks (annotated);
    CREATE TABLE IF NOT EXISTS synced (since);
"""


@dataclass(frozen=True)
class TaskState:
    finished: bool
    annotated: bool  # a skip counts
    ever_annotated: bool


class Mirror:
    def __init__(self, folder: ProjectFolder, client: LabelStudio, progress: Progress = silent) -> None:
        self._path, self._project = folder.path / f"tasks.v{FORMAT_VERSION}.sqlite", folder.id
        self._client, self._progress = client, progress

    def sync(self) -> None:
        total = self._client.count_tasks(self._project)
        started = self._client.clock - _OVERLAP
        with self._open() as database:
            since = database.execute("SELECT since FROM synced").fetchone()
            self._read(database, [condition("updated_at", "greater", "Datetime", since[0])] if since else [], total)
            if since and self._count(database) != total:
                self._reconcile(database)
            database.execute("DELETE FROM synced")
            database.execute("INSERT INTO synced VALUES (?)", [started.strftime("%Y-%m-%dT%H:%M:%S.%fZ")])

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

    def first_untouched(self, count: int) -> list[int]:
        with self._open() as database:
            rows = database.execute("SELECT id FROM tasks WHERE NOT annotated ORDER BY id LIMIT ?", [count])
            return [task for (task,) in rows]

    def extent(self) -> list[int]:
        """How many tasks there are, and the highest id: it changes when tasks come or go."""
        with self._open() as database:
            return list(database.execute("SELECT count(*), coalesce(max(id), 0) FROM tasks").fetchone())

    def _read(self, database: sqlite3.Connection, where: Sequence[dict[str, Any]], total: int) -> None:
        """Tasks first, which is quick, and then annotations for the tasks that have some."""
        counters, read = set(), 0
        for page in self._client.tasks(self._project, _TASK, where):
            counters |= {name for task in page for name in ("total_annotations", "cancelled_annotations") if task[name]}
            self._store(database, [t for t in page if not t["total_annotations"] and not t["cancelled_annotations"]])
            read += len(page)
            if len(page) > 100:
                self._progress(f"Reading tasks: {read:,} of {total:,}")
        for counter in counters:
            some = [*where, condition(counter, "greater", "Number", 0)]
            for page in self._client.tasks(self._project, _ANNOTATED_TASK, some, annotations=True):
                self._store(database, page)

    def _reconcile(self, database: sqlite3.Connection) -> None:
        """A deleted task leaves no trace, and a slow import commits long after its stamps."""
        existing = {task["id"] for page in self._client.tasks(self._project, "id") for task in page}
        known = {task for (task,) in database.execute("SELECT id FROM tasks")}
        database.executemany("DELETE FROM tasks WHERE id = ?", [(task,) for task in known - existing])
        if unknown := existing - known:
            self._read(database, [condition("id", "greater", "Number", min(unknown) - 1)], len(existing))

    @staticmethod
    def _store(database: sqlite3.Connection, tasks: Sequence[dict[str, Any]]) -> None:
        database.executemany(
            """INSERT INTO tasks VALUES (:id, :finished, :annotated, :annotated, :body) ON CONFLICT (id) DO UPDATE
            SET finished = :finished, annotated = :annotated, body = :body,
                ever_annotated = ever_annotated OR :annotated""",
            [
                {
                    "id": t["id"],
                    "finished": t["is_labeled"],
                    "annotated": bool(t.get("annotations")),
                    "body": json.dumps(t),
                }
                for t in tasks
            ],
        )

    @staticmethod
    def _count(database: sqlite3.Connection) -> int:
        return database.execute("SELECT count(*) FROM tasks").fetchone()[0]

    def _lookup(self, columns: str, ids: Iterable[int]) -> list[tuple]:
        with self._open() as database:
            rows = (
                database.execute(f"SELECT id, {columns} FROM tasks WHERE id = ?", [task]).fetchone() for task in ids
            )
            return [row for row in rows if row]

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_cache(self._path, _SCHEMA)
