"""A local copy of the predictions that others have put into a project. It can always be rebuilt.

Writing one prediction stamps its task, but a bulk import or deletion stamps nothing. So the stamped tasks are read
first, and all are read again only if the versions' counts then differ from Label Studio's.
"""

import json
import sqlite3
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from winnow import __version__
from winnow.backend.studio.client import LabelStudio, VersionCount, condition, has_version, stamp
from winnow.backend.studio.mirror import Mirror
from winnow.core.storage import open_cache
from winnow.core.text import json_digest
from winnow.core.types import Answer
from winnow.formats.studio.controls import Control
from winnow.formats.studio.imported import Imported, read_imported
from winnow.formats.studio.versions import absence, is_imported, wants_none

_OVERLAP = timedelta(seconds=6)  # a change is stamped before it is committed
_PAGE = 500  # about a second's work for Label Studio
_FIRST_SECONDS, _MORE_SECONDS = 3.0, 10.0
_KEPT = ("model_version", "created_at", "result")
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS rows (id INTEGER PRIMARY KEY, task, version, created, checksum, body);
    CREATE INDEX IF NOT EXISTS by_task ON rows (task);
    CREATE INDEX IF NOT EXISTS by_version ON rows (version, created, checksum);
    CREATE TABLE IF NOT EXISTS place (id INTEGER PRIMARY KEY, body);
    CREATE TABLE IF NOT EXISTS answers (id INTEGER PRIMARY KEY, made_of, body);
"""


class _Place(BaseModel):
    """How far a pass over the tasks has come. A long one takes several refreshes."""

    since: str | None = None  # it reads the tasks that were stamped later; None is all
    started: str | None = None
    after: int | None = None  # the last task that was read; None between passes
    whole_at: str | None = None  # a digest of the counts, if a pass over all tasks has begun under them: one must do


class PredictionMirror:
    def __init__(self, folder: Path, project: int, client: LabelStudio, tasks: Mirror, prelabels: str | None) -> None:
        self._path, self._project, self._client = folder / "predictions.v1.sqlite", project, client
        self._tasks, self._prelabels = tasks, prelabels
        self._versions: list[VersionCount] = []
        self.complete = True
        self.digest: str | None = None  # of what is here; None for nothing
        self.problem: str | None = None

    def sync(self) -> bool:
        """For a few seconds; the rest is left to `read_more`. Returns whether anything changed."""
        counts = [] if wants_none(self._prelabels) else self._client.version_counts(self._project)
        self._versions = [count for count in counts if is_imported(count.version, self._prelabels)]
        self.problem = absence(self._prelabels, [count.version for count in counts])
        if not self._versions:
            self._path.unlink(missing_ok=True)
            self.complete, self.digest = True, None
            return False
        return self._read(_FIRST_SECONDS)

    def read_more(self) -> None:
        self._read(_MORE_SECONDS)

    def answers(self, control: Control, place: int = 0) -> Imported:
        """Kept until something changes: working out 100,000 takes many seconds, and each refill needs them."""
        if not self._versions:
            return Imported()
        kind, tags = control.kind, sorted(control.around.tags or ())
        made_of = json_digest([__version__, self.digest, self._tasks.extent(), control.identity, tags])
        with self._open() as database:
            stored = database.execute("SELECT body FROM answers WHERE made_of = ?", [made_of]).fetchone()
        if stored:
            plain, versions, passed_over = json.loads(stored[0])
            answers = {text: kind.from_plain(answer) for text, answer in plain.items()}
            return Imported(answers, Counter(versions), Counter(passed_over))
        found = read_imported(self._with_rows(), control, self._prelabels)
        if not control.source.by_url:  # such a text may yet arrive
            plain = {text: kind.to_plain(answer) for text, answer in found.answers.items()}
            body = json.dumps([plain, found.versions, found.passed_over])
            with self._open() as database:
                database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", [1 + place, made_of, body])
        return found

    def answers_of(self, tasks: Collection[int], control: Control, answering: Collection[str]) -> Mapping[str, Answer]:
        """For a few tasks, by text. `answering` are the versions that `answers` has found in use."""
        rows = self._with_rows(tasks) if self._versions else []
        return read_imported(rows, control, self._prelabels, answering).answers

    def _with_rows(self, ids: Collection[int] | None = None) -> list[dict[str, Any]]:
        rows, query = defaultdict(list), "SELECT task, body FROM rows {} ORDER BY task, id"
        with self._open() as database:
            where = "" if ids is None else f"WHERE task IN ({','.join(f'{task:d}' for task in ids)})"
            for task, body in database.execute(query.format(where)):
                rows[task].append(json.loads(body))
        return [task | {"predictions": rows[task["id"]]} for task in self._tasks.by_id(rows)]

    def _read(self, seconds: float) -> bool:
        deadline, counts = time.monotonic() + seconds, json_digest(self._versions)
        with self._open() as database:
            stored = database.execute("SELECT body FROM place").fetchone()
            place = _Place.model_validate_json(stored[0]) if stored else _Place(whole_at=counts)
            before = self._digest(database)
            self._drop_deleted(database)
            if place.whole_at != counts:
                place.whole_at = None
            if place.after is not None:
                self._go_on(database, place, deadline)
            if place.after is None:  # also straight after a long pass, for what was written meanwhile
                self._go_on(database, place, deadline)
            if place.after is None and place.whole_at is None and not self._agrees(database):
                place = _Place(whole_at=counts)
                self._go_on(database, place, deadline)
            database.execute("INSERT OR REPLACE INTO place VALUES (1, ?)", [place.model_dump_json()])
            self.complete, self.digest = place.after is None, self._digest(database)
        return self.digest != before

    def _go_on(self, database: sqlite3.Connection, place: _Place, deadline: float) -> None:
        """With the pass that is under way, or else with a new one."""
        if place.after is None:
            place.after, place.started = 0, stamp(self._client.clock - _OVERLAP)
        names = [count.version for count in self._versions]
        where = [has_version(names), condition("id", "greater", "Number", place.after)]
        where += [condition("updated_at", "greater", "Datetime", place.since)] if place.since else []
        for page in self._client.tasks(self._project, "id,predictions", where, annotations=True, page_size=_PAGE):
            if place.since:
                database.executemany("DELETE FROM rows WHERE task = ?", [(task["id"],) for task in page])
            else:
                database.execute("DELETE FROM rows WHERE task > ? AND task <= ?", [place.after, page[-1]["id"]])
            self._store(
                database, [row for task in page for row in task["predictions"] if row["model_version"] in names]
            )
            place.after = page[-1]["id"]
            if len(page) == _PAGE and time.monotonic() > deadline:
                return
        if not place.since:
            database.execute("DELETE FROM rows WHERE task > ?", [place.after])
        place.since, place.after = place.started, None

    def _drop_deleted(self, database: sqlite3.Connection) -> None:
        """Versions and tasks that have gone, which takes no reading."""
        theirs = {count.version: count.rows for count in self._versions}
        ours = dict(database.execute("SELECT version, count(version) FROM rows GROUP BY version"))
        database.executemany("DELETE FROM rows WHERE version IS ?", [(name,) for name in ours.keys() - theirs.keys()])
        if any(ours.get(name, 0) > count for name, count in theirs.items()) and self._tasks.complete:
            tasks = {task for (task,) in database.execute("SELECT task FROM rows")}
            gone = tasks - self._tasks.states(tasks).keys()
            database.executemany("DELETE FROM rows WHERE task = ?", [(task,) for task in gone])

    def _agrees(self, database: sqlite3.Connection) -> bool:
        """Leaving aside what was written after Label Studio counted."""
        query = "SELECT count(version), max(created) FROM rows WHERE version IS ? AND created <= ?"
        return all(
            database.execute(query, [version, latest]).fetchone() == (count, latest)
            for version, count, latest in self._versions
        )

    @staticmethod
    def _store(database: sqlite3.Connection, rows: Sequence[dict[str, Any]]) -> None:
        for row in rows:
            body = json.dumps({key: row[key] for key in _KEPT})
            values = row["id"], row["task"], row["model_version"], row["created_at"], zlib.crc32(body.encode()), body
            database.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?)", values)

    @staticmethod
    def _digest(database: sqlite3.Connection) -> str | None:
        count, checksums = database.execute("SELECT count(*), sum(checksum) FROM rows").fetchone()
        return f"{count}-{checksums:x}" if count else None

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_cache(self._path, _SCHEMA)
