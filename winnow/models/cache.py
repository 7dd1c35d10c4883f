"""Encoder features on disk, so that each text passes through the encoder once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from winnow.core import Array
from winnow.storage import open_cache
from winnow.text import digest

_KEYS_PER_QUERY = 500
_SCHEMA = """
    PRAGMA page_size = 16384;
    CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, width INTEGER, data BLOB);
"""


class FeatureCache:
    """Half-precision matrices by text, in one SQLite file that processes can share."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def missing(self, texts: Sequence[str]) -> list[str]:
        keys = {text: digest(text) for text in texts}
        stored = {key for (key,) in self._select("key", list(keys.values()))}
        return [text for text, key in keys.items() if key not in stored]

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        by_key = {digest(text): text for text in texts}
        return {
            by_key[key]: np.frombuffer(data, dtype=np.float16).reshape(-1, width)
            for key, width, data in self._select("key, width, data", list(by_key))
        }

    def put(self, features: Mapping[str, Array]) -> None:
        rows = [(digest(text), block.shape[1], block.astype(np.float16).tobytes()) for text, block in features.items()]
        with open_cache(self._path, _SCHEMA) as database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)

    def _select(self, columns: str, keys: Sequence[bytes]) -> Iterator[tuple]:
        remaining = iter(keys)
        with open_cache(self._path, _SCHEMA) as database:
            while chunk := list(islice(remaining, _KEYS_PER_QUERY)):
                marks = ",".join("?" * len(chunk))
                yield from database.execute(f"SELECT {columns} FROM features WHERE key IN ({marks})", chunk).fetchall()
