"""Files that are replaced whole or not at all, and that carry a format version. No pickle."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from winnow.core.types import Snapshot, WinnowError

Upgrade: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]

_DRAFT_SECONDS = 600
_SNAPSHOT_FORMAT = 2


class DamagedFile(WinnowError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Delete it; annotations live in Label Studio and are not affected.")


def state_folder() -> Path:
    return Path(os.environ.get("WINNOW_STATE_DIR") or "~/.winnow").expanduser().absolute()


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """A process that is killed while writing leaves its draft behind."""
    for draft in folder.glob(".*." + "[0-9a-f]" * 32):
        with suppress(FileNotFoundError):
            if time.time() > draft.stat().st_mtime + _DRAFT_SECONDS:
                draft.unlink()


def write_json(path: Path, content: Mapping[str, Any], version: int = 1) -> bool:
    """Returns whether the file has changed."""
    data = json.dumps({"format": version, **content}).encode()
    with suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return False
    write_atomically(path, data)
    return True


def read_json(path: Path, version: int = 1, upgrade: Upgrade = dict) -> dict[str, Any] | None:
    """None if the file does not exist. What an earlier version wrote goes through `upgrade`."""
    try:
        return _unwrapped(json.loads(path.read_bytes()), path, version, upgrade)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamagedFile(path) from error


class Stored(BaseModel):
    """The schema of a JSON file."""

    FORMAT: ClassVar[int] = 1

    @classmethod
    def read(cls, path: Path, upgrade: Upgrade = dict) -> Self | None:
        content = read_json(path, cls.FORMAT, upgrade)
        try:
            return None if content is None else cls.model_validate(content)
        except ValidationError as error:
            raise DamagedFile(path) from error

    @classmethod
    def read_disposable(cls, path: Path) -> Self:
        """For a file whose loss costs nothing that matters. A new one if it is missing or damaged."""
        with suppress(DamagedFile):
            return cls.read(path) or cls()
        return cls()

    def write(self, path: Path) -> bool:
        return write_json(path, self.model_dump(), self.FORMAT)


def write_snapshots(path: Path, parts: Mapping[str, Snapshot]) -> None:
    """A part that an earlier Winnow would misread has a `format` among its facts, and the file takes the highest."""
    arrays = {
        f"{part}/{name}": np.asarray(array, order="C")
        for part, snapshot in parts.items()
        for name, array in snapshot.arrays.items()
    }
    version = max((snapshot.facts.get("format", 1) for snapshot in parts.values()), default=1)
    header = {"format": version, "parts": {part: dict(snapshot.facts) for part, snapshot in parts.items()}}
    write_atomically(path, safetensors.numpy.save(arrays, metadata={"winnow": json.dumps(header)}))


def read_snapshots(path: Path) -> dict[str, Snapshot] | None:
    """None if the file does not exist."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = _unwrapped(json.loads(file.metadata()["winnow"]), path, _SNAPSHOT_FORMAT)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except FileNotFoundError:
        return None
    except (safetensors.SafetensorError, ValueError, TypeError, KeyError) as error:
        raise DamagedFile(path) from error
    return {
        part: Snapshot({name.split("/", 1)[1]: a for name, a in arrays.items() if name.startswith(f"{part}/")}, facts)
        for part, facts in header["parts"].items()
    }


def read_facts(path: Path) -> dict[str, Any] | None:
    """Each snapshot's facts, without reading its arrays. None if the file is missing or cut off."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            return _unwrapped(json.loads(file.metadata()["winnow"]), path, _SNAPSHOT_FORMAT)["parts"]
    except (FileNotFoundError, DamagedFile, safetensors.SafetensorError, ValueError, TypeError, KeyError):
        return None


@contextmanager
def open_cache(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """One transaction on an SQLite file that holds only what can be made again. A damaged one is dropped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.executescript(schema)
            yield database
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        path.unlink(missing_ok=True)
        raise WinnowError(f"The cache {path} was damaged and has been dropped. The next try rebuilds it.") from error


def _unwrapped(content: Any, path: Path, version: int = 1, upgrade: Upgrade = dict) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DamagedFile(path)
    if (written := content.pop("format")) > version:
        raise WinnowError(f"{path} was written by a newer Winnow. Upgrade Winnow, or use another WINNOW_STATE_DIR.")
    return content if written == version else upgrade(content)
