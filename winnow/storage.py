"""Files that are replaced whole or not at all, and that carry a format version. No pickle."""

from __future__ import annotations

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from winnow.core import Snapshot, WinnowError

FORMAT_VERSION = 1
_DRAFT_SECONDS = 600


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


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT_VERSION, **content}).encode())


def read_json(path: Path) -> dict[str, Any] | None:
    """None if the file does not exist."""
    try:
        return _unwrapped(json.loads(path.read_bytes()), path)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamagedFile(path) from error


def read_disposable(path: Path) -> dict[str, Any]:
    """For a file whose loss costs nothing that matters. Empty if it is missing or damaged."""
    try:
        return read_json(path) or {}
    except DamagedFile:
        return {}


def is_whole_json(path: Path) -> bool:
    try:
        read_json(path)
    except DamagedFile:
        return False
    return True


def write_snapshots(path: Path, parts: Mapping[str, Snapshot]) -> None:
    arrays = {
        f"{part}/{name}": np.asarray(array, order="C")
        for part, snapshot in parts.items()
        for name, array in snapshot.arrays.items()
    }
    header = {"format": FORMAT_VERSION, "parts": {part: dict(snapshot.facts) for part, snapshot in parts.items()}}
    write_atomically(path, safetensors.numpy.save(arrays, metadata={"winnow": json.dumps(header)}))


def read_snapshots(path: Path) -> dict[str, Snapshot] | None:
    """None if the file does not exist."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = _unwrapped(json.loads(file.metadata()["winnow"]), path)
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
            return _unwrapped(json.loads(file.metadata()["winnow"]), path)["parts"]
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


def _unwrapped(content: Any, path: Path) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DamagedFile(path)
    if content.pop("format") > FORMAT_VERSION:
        raise WinnowError(f"{path} was written by a newer Winnow. Upgrade Winnow, or use another WINNOW_STATE_DIR.")
    return content
