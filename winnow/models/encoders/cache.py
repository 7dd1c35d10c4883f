"""Encoder features on disk, so that each text passes through the encoder once."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, TypeAlias

import numpy as np

from winnow.core.storage import open_cache
from winnow.core.text import text_key
from winnow.core.types import Array, WinnowError

Precision: TypeAlias = Literal["float32", "int8"]  # of the arithmetic that made the features

_KEYS_PER_QUERY = 500
_SCHEMA = """
    PRAGMA page_size = 16384;
    CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, width INTEGER, data BLOB);
"""


def _bound() -> float:
    try:
        return float(os.environ.get("WINNOW_CACHE_GB") or 4) * 1e9
    except ValueError:
        raise WinnowError("Set WINNOW_CACHE_GB to a number, such as 4.") from None


def _bytes_used(database: Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


class FeatureCache:
    """Half-precision matrices by text, in one SQLite file that processes can share. The oldest make room."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def missing(self, texts: Sequence[str]) -> list[str]:
        keys = {text: text_key(text) for text in texts}
        stored = {key for (key,) in self._select("key", list(keys.values()))}
        return [text for text, key in keys.items() if key not in stored]

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        by_key = {text_key(text): text for text in texts}
        return {
            by_key[key]: np.frombuffer(data, dtype=np.float16).reshape(-1, width)
            for key, width, data in self._select("key, width, data", list(by_key))
        }

    def put(self, features: Mapping[str, Array]) -> None:
        rows = [
            (text_key(text), block.shape[1], np.ascontiguousarray(block, np.float16).data)
            for text, block in features.items()
        ]
        with open_cache(self._path, _SCHEMA) as database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
            oldest = "DELETE FROM features WHERE rowid IN (SELECT rowid FROM features ORDER BY rowid LIMIT 20)"
            while _bytes_used(database) > _bound() and database.execute(oldest).rowcount:
                pass

    def _select(self, columns: str, keys: Sequence[bytes]) -> Iterator[tuple]:
        remaining = iter(keys)
        with open_cache(self._path, _SCHEMA) as database:
            while chunk := list(islice(remaining, _KEYS_PER_QUERY)):
                marks = ",".join("?" * len(chunk))
                yield from database.execute(f"SELECT {columns} FROM features WHERE key IN ({marks})", chunk).fetchall()
