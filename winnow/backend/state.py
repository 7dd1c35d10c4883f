"""One folder a project. Each file has one kind of writer, and is replaced atomically."""

from __future__ import annotations

import fcntl
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from winnow import storage
from winnow.core import WinnowError
from winnow.settings import LSTM, Settings, parse_settings

_ROUND_WAIT = 600
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_FILE_NAME = re.compile(r"\w[\w. -]*")
# A webhook arrived; an event waits for the scheduler; a refresh waits for its turn; a subclass takes the events.
Mark = Literal["heard", "changed", "due", "in-sdk"]


@dataclass
class Queue:
    """What has been published, and so what must be cleaned up."""

    version: str | None = None  # the one that annotators are served from
    orders: dict[str, list[int]] = field(default_factory=dict)  # the task ids of each version
    reasons: dict[str, str] = field(default_factory=dict)  # why each task of `version` is there
    held: list[dict[str, Any]] = field(default_factory=list)  # rows that may be on a screen: id, task, since
    early: list[int] = field(default_factory=list)  # tasks that may have been locked before Winnow came
    kept_first: int = 0  # tasks at the head of `version` that are there because they may be open
    refill_at: int = 0  # waiting tasks
    exhausted_at: list[int] | None = None  # the pool's extent when it had no more to give

    def run_dry(self) -> None:
        """Note that annotators are no longer served from `version`, so that the next refresh publishes."""
        self.version, self.exhausted_at = None, None

    @property
    def order(self) -> list[int]:
        return self.orders.get(self.version or "", [])


@dataclass
class Draw:
    """What the evaluation tasks stand for."""

    newest: int  # the highest task at the last draw
    covered: int  # how many they were drawn from
    most: int  # the setting evaluation_size
    early: list[int] = field(default_factory=list)  # those that were annotated before it


@dataclass
class Manifest:
    """Written by refreshes, under the project's lock."""

    created_at: str | None = None  # tells this project from an earlier one with its number
    earlier: dict[str, str] | None = None  # the project's settings before Winnow changed them
    backend: dict[str, Any] | None = None  # Winnow's entry in the project: id, url, title
    recipe: str | None = None  # a digest of the settings and layout behind the model
    request: str | None = None  # the last Start Training that was answered
    learned: dict[str, str] = field(default_factory=dict)  # a digest of each task's annotation at the last round
    evaluation: list[int] = field(default_factory=list)
    draw: Draw | None = None
    copies: list[list[int]] = field(default_factory=list)  # task, annotation and prediction of each bulk copy
    history: list[dict[str, Any]] = field(default_factory=list)
    encoding: bool = False  # whether some of the pool waits for the encoder
    phrase_project: int | None = None
    phrases_exhausted_at: list[int] | None = None  # the pool's extent when it had no more phrases to give
    published: int = 0  # the last version's number; never reused, since a deletion by name may still be on its way
    queue: Queue = field(default_factory=Queue)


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

    def lock(self, wait: float) -> FileLock:
        """The system releases it when its process dies, so a killed worker blocks nobody."""
        return FileLock(self.path.with_suffix(".lock"), timeout=wait)

    @property
    def is_locked(self) -> bool:
        """Asks without writing anything."""
        try:
            with self.path.with_suffix(".lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @contextmanager
    def between_rounds(self) -> Iterator[None]:
        """For commands that change what refreshes own."""
        try:
            with self.lock(_ROUND_WAIT):
                yield
        except Timeout:
            raise WinnowError(f"A round of project {self.id} is still running. Try again when it has ended.") from None

    def link_to(self, source: ProjectFolder) -> None:
        """Mark this as the phrase project of `source`."""
        storage.write_json(self.path / "link.json", {"source": source.id})

    def source(self) -> ProjectFolder:
        """The project that this one's events concern."""
        link = None if self.registered else storage.read_disposable(self.path / "link.json")
        return ProjectFolder(self.state, link["source"]) if link else self

    def register(self, settings: Settings) -> bool:
        """Returns whether that is news."""
        content = {"settings": settings.model_dump(exclude_unset=True)}
        if storage.read_disposable(self.path / "settings.json") == content:
            return False
        storage.write_json(self.path / "settings.json", content)
        return True

    def unregister(self) -> None:
        (self.path / "settings.json").unlink(missing_ok=True)

    @property
    def registered(self) -> bool:
        return (self.path / "settings.json").exists()

    @property
    def registered_at(self) -> float:
        return (self.path / "settings.json").stat().st_mtime

    def settings(self) -> Settings:
        try:
            return parse_settings((storage.read_json(self.path / "settings.json") or {}).get("settings"))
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
        """A file, not a job: requests merge, and outlive a restart or a flushed Redis."""
        storage.write_json(self.path / "request.json", {"request": uuid.uuid4().hex})

    def training_request(self) -> str | None:
        return storage.read_disposable(self.path / "request.json").get("request")

    def manifest(self) -> Manifest:
        try:
            content = storage.read_json(self.path / "manifest.json") or {}
        except storage.DamagedFile:
            content = storage.read_disposable(self.path / "manifest.copy.json")
        queue, draw = Queue(**content.pop("queue", {})), content.pop("draw", None)
        return Manifest(**content, queue=queue, draw=draw and Draw(**draw))

    def save(self, manifest: Manifest) -> None:
        """Twice, since the project's earlier settings and its evaluation tasks cannot be found out again."""
        content = vars(manifest) | {"queue": vars(manifest.queue), "draw": manifest.draw and vars(manifest.draw)}
        for name in ("manifest.json", "manifest.copy.json"):
            storage.write_json(self.path / name, content)

    def damaged_files(self) -> list[str]:
        found = [self.model_path] if self.model_path.exists() and not storage.read_facts(self.model_path) else []
        found += [path for path in self.path.glob("*.json") if not storage.is_whole_json(path)]
        return sorted(path.name for path in found)

    def manifest_of(self, created_at: str) -> Manifest:
        """The manifest, after moving aside whatever belonged to an earlier project with this number."""
        manifest = self.manifest()
        if manifest.created_at not in (None, created_at):
            archive = self.state / "retired" / f"{self.id}-{uuid.uuid4().hex[:8]}"
            archive.mkdir(parents=True)
            for file in self.path.iterdir():
                if file.name != "settings.json":
                    file.rename(archive / file.name)
            manifest = Manifest()
        manifest.created_at = created_at
        return manifest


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


def with_local_files(settings: Settings, state: Path) -> Settings:
    """Anyone who can edit a project can write its settings, so they name only what the operator put in files/."""
    files, changes = state / "files", {}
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
