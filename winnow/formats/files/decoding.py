"""Reading a text file however it was saved."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import chardet

from winnow.core.types import WinnowError

_LARGEST_UNPACKED = 2**30
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Damaged UTF-8 and other code pages also decode as Windows-1252, but into long runs of accents.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc3\xe2][\x80-\xbf]")
_LINE_END = re.compile(r"\r\n|\r|\n")


class FileError(WinnowError):
    def __init__(self, path: Path, message: str, line: int | None = None) -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {message}")


class Record(dict[str, Any]):
    """A row or an object that knows its line, for errors."""

    def __init__(self, items: Iterable[tuple[str, Any]], line: int) -> None:
        super().__init__(items)
        self.line = line


def read_text(path: Path) -> str:
    """Gzipped or not; UTF-8, UTF-16, UTF-32 or Windows-1252. Line ends are left as they are."""
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = _unpacked(path, data)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise FileError(path, "the gzip file is cut off or damaged. Copy it again.") from None
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror}). Check the path.") from None
    if data.startswith(b"PK\x03\x04"):
        raise FileError(path, "this is a zip archive or a spreadsheet. Unpack it, or save it as CSV.")
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise FileError(path, "this is Parquet, which Winnow does not read. Save it as JSON Lines.")
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        text = "\0"
    if "\0" in text or (found["encoding"] == "cp1252" and _NOT_WESTERN.search(data)):
        raise FileError(path, "this is not text in a known encoding. Save it as UTF-8.")
    return text


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, this leaves form feeds and Unicode separators inside their line."""
    return _LINE_END.split(text)


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _unpacked(path: Path, packed: bytes) -> bytes:
    data = bytearray()
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
        while block := file.read(2**20):
            data += block
            if len(data) > _LARGEST_UNPACKED:
                raise FileError(path, "the gzip file unpacks to more than 1 GB. Split it.")
    return bytes(data)
