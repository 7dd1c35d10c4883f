"""One folder a project. Everything that is written there, caches apart, goes through `ProjectFolder`."""

from __future__ import annotations

import fcntl
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout

from winnow.backend.state.attempts import StoredAnswers
from winnow.backend.state.facts import Status
from winnow.backend.state.lineup import Lineup, Plan
from winnow.backend.state.migration import upgraded_manifest
from winnow.backend.state.records import Findings, Link, Manifest, Offers, Pace, Record, Registration, Request
from winnow.core import storage
from winnow.core.types import Snapshot, WinnowError
from winnow.settings import KNOWLEDGE_FILES, LSTM, Settings, parse_settings

R = TypeVar("R", bound=Record)
# A webhook arrived; an event waits for the scheduler; a refresh waits for its turn; a subclass takes the events.
Mark = Literal["heard", "changed", "due", "in-sdk"]

_ROUND_WAIT = 600
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_FILE_NAME = re.compile(r"\w[\w. -]*")


class RoundRunning(WinnowError):
    pass


@dataclass(frozen=True)
class ProjectFolder:
    state: Path
    id: int

    @property
    def path(self) -> Path:
        return self.state / "projects" / str(self.id)

    @property
    def model_path(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def features(self) -> Path:
        return self.path / "features"

    def read(self, schema: type[R]) -> R:
        """A file that is missing or damaged reads as new."""
        return schema.read_disposable(self.path / schema.FILE)

    def write(self, record: Record) -> bool:
        """Returns whether the file has changed."""
        changed = record.write(self.path / record.FILE)
        if isinstance(record, Manifest):
            record.write(self.path / record.COPY)
        return changed

    def write_model(self, parts: Mapping[str, Snapshot]) -> None:
        storage.write_snapshots(self.model_path, parts)

    def stored_answers(self, attempt: int) -> StoredAnswers | None:
        """None if the file is missing or damaged."""
        path = self.path / f"answers-{attempt}.json"
        with suppress(FileNotFoundError, storage.DamagedFile):
            return _stored_answers(path, path.stat().st_mtime_ns)
        return None

    def store_answers(self, attempt: int, answers: StoredAnswers) -> None:
        """Those of the attempt before stay, since this one may yet fail to begin."""
        answers.write(self.path / f"answers-{attempt}.json")
        (self.path / f"answers-{attempt - 2}.json").unlink(missing_ok=True)

    def last_good(self, key: str) -> Path:
        """The copy of the last good file that this setting named."""
        return self.path / f"last-good-{key}.txt"

    def keep_last_good(self, key: str, text: str | None) -> None:
        path = self.last_good(key)
        if text is None:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != text.encode():
            storage.write_atomically(path, text.encode())

    @contextmanager
    def opened(self, wait: float = _ROUND_WAIT) -> Iterator[State]:
        """Under a lock that the system releases when its process dies, so that a killed worker blocks nobody."""
        try:
            with FileLock(self.path.with_suffix(".lock"), timeout=wait):
                state = State(self)
                try:
                    yield state
                finally:
                    state.commit()
        except Timeout:
            raise RoundRunning(f"A round of project {self.id} is still running. Try again when it has ended.") from None

    def queue_lock(self) -> FileLock:
        """For `Lineup` and `Plan`, which change also while a round has the other lock. That one is taken first."""
        return FileLock(self.path.with_suffix(".queue.lock"), timeout=_ROUND_WAIT)

    def forget_queue(self) -> None:
        with self.queue_lock():
            for schema in (Plan, Lineup):
                (self.path / schema.FILE).unlink(missing_ok=True)

    @property
    def is_locked(self) -> bool:
        """Asks without writing anything."""
        try:
            with self.path.with_suffix(".lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def source(self) -> ProjectFolder:
        """The project that this one's events concern."""
        return self if self.registered else ProjectFolder(self.state, self.read(Link).source or self.id)

    def register(self, settings: Settings) -> bool:
        """Returns whether that is news."""
        wanted = Registration(settings=settings.model_dump(exclude_unset=True), serves_all=self.would_serve_all)
        return wanted != self.read(Registration) and self.write(wanted)

    @property
    def serves_all(self) -> bool:
        """Where the setting control is unset. Once the settings are gone, the last round tells."""
        if (stored := self.read(Registration)).settings is not None:
            return stored.serves_all
        return any(last.others for last in self.manifest().history[-1:])

    @property
    def would_serve_all(self) -> bool:
        """If it were registered now."""
        return self.serves_all or not self.registered

    def unregister(self) -> None:
        (self.path / Registration.FILE).unlink(missing_ok=True)

    @property
    def registered(self) -> bool:
        return (self.path / Registration.FILE).exists()

    @property
    def registered_at(self) -> float:
        return (self.path / Registration.FILE).stat().st_mtime

    def settings(self) -> Settings:
        try:
            return parse_settings((Registration.read(self.path / Registration.FILE) or Registration()).settings)
        except storage.DamagedFile:
            raise WinnowError("The stored settings are damaged. Winnow takes them from Label Studio again.") from None

    def mark(self, name: Mark) -> Path:
        """An empty file by which Winnow's processes tell each other something."""
        return self.path / name

    def take_mark(self, name: Mark) -> bool:
        try:
            self.mark(name).unlink()
        except OSError:
            return False
        return True

    def request_training(self) -> None:
        self.write(Request(request=uuid.uuid4().hex))

    def training_request(self) -> str | None:
        return self.read(Request).request

    def manifest(self) -> Manifest:
        for name in (Manifest.FILE, Manifest.COPY):
            with suppress(storage.DamagedFile):
                return Manifest.read(self.path / name, lambda old: upgraded_manifest(old, self.path)) or Manifest()
        return Manifest()

    def damaged_files(self) -> list[str]:
        found = [self.model_path.name] if self.model_path.exists() and not storage.read_facts(self.model_path) else []
        schemas = (Manifest, Registration, Request, Offers, Findings, Pace, Status)
        for name, schema in {Manifest.COPY: Manifest, **{schema.FILE: schema for schema in schemas}}.items():
            try:
                schema.read(self.path / name)
            except storage.DamagedFile:
                found.append(name)
        return sorted(found)


class State:
    """A project's records in the hands of whoever holds its lock. They are written when that is given up."""

    def __init__(self, folder: ProjectFolder) -> None:
        self.folder = folder
        self._load()

    def _load(self) -> None:
        self.manifest, self.offers = self.folder.manifest(), self.folder.read(Offers)
        self.findings, self.pace = self.folder.read(Findings), self.folder.read(Pace)

    def commit(self) -> None:
        """Also called before a step that others see, or that a kill would leave unrecorded."""
        for record in (self.manifest, self.offers, self.findings, self.pace):
            self.folder.write(record)

    def claim(self, created_at: str) -> None:
        """Move aside whatever belonged to an earlier project with this number."""
        if self.manifest.created_at not in (None, created_at):
            archive = self.folder.state / "retired" / f"{self.folder.id}-{uuid.uuid4().hex[:8]}"
            archive.mkdir(parents=True)
            for file in self.folder.path.iterdir():
                if file.name != Registration.FILE:
                    file.rename(archive / file.name)
            self._load()
        self.manifest.created_at = created_at


@lru_cache(maxsize=2)
def _stored_answers(path: Path, written: int) -> StoredAnswers | None:
    return StoredAnswers.read(path)


def cannot_write(state: Path, cause: object) -> str:
    return f"Cannot write in {state} ({cause}). Make it writable, or make room on its disk, and Winnow goes on."


@contextmanager
def writing(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WinnowError(cannot_write(state, error.strerror)) from None


def registered_projects(state: Path) -> list[int]:
    return projects_with("settings.json", state)


def projects_with(file: str, state: Path) -> list[int]:
    names = (path.parent.name for path in state.glob(f"projects/*/{file}"))
    return sorted(int(name) for name in names if name.isdecimal())  # not somebody's copy, such as 1.bak


def is_bare_name(name: str) -> bool:
    return bool(_FILE_NAME.fullmatch(name))


def local_file(key: str, name: str, state: Path) -> Path:
    if not is_bare_name(name):
        raise WinnowError(
            f"The setting {key} cannot be a path. Run `winnow connect` with --set {key}=FILE, which takes the file "
            "along, or give the bare name of a file in the folder files/ of Winnow's state folder."
        )
    return state / "files" / name


def with_local_files(settings: Settings, state: Path) -> Settings:
    """Anyone who can edit a project can write its settings, so they name only what the operator put in files/."""
    files, changes = state / "files", {}
    for key in KNOWLEDGE_FILES:  # they stay names, and may be missing: the last good file stands in
        if name := getattr(settings, key):
            local_file(key, name, state)
    for key in ("pairs", "vectors", "parallel", "encoder", "translator"):
        name, is_model = getattr(settings, key), key in ("encoder", "translator")
        if name is None or (key, name) == ("translator", LSTM):
            continue
        if _FILE_NAME.fullmatch(name) and (files / name).exists():
            changes[key] = str(files / name)
        elif not is_model or not _HUB_NAME.fullmatch(name) or Path(name).exists():
            hub = "a model on the Hugging Face hub, or " if is_model else ""
            raise WinnowError(
                f"The setting {key} cannot be a path. Give {hub}the bare name of something in the folder "
                "files/ of Winnow's state folder."
            )
    return settings.changed(**changes)
