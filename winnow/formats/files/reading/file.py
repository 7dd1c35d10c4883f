"""A file as its readers see it, with what they are asked for."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from winnow.formats.files import conll, tables
from winnow.formats.files.decoding import FileError, Record, extension, split_lines
from winnow.formats.files.reading.names import BOOK_KEEPING, KNOWN, TAGS, TOKENS, first_named
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Json


@dataclass(frozen=True)
class File:
    """`read_dataset` describes the options."""

    path: Path
    text: str
    control: Control | None
    wanted: str | None
    column: int | None
    translates: bool
    texts_only: bool
    prelabels: str | None
    merge_runs: bool
    needs_pool: bool
    rewritten: list[Json] | None = None  # the records, once a reader has put its tool's form into the plain one

    @property
    def name(self) -> str | None:
        """Of the control to read, if it is known."""
        return self.control.name if self.control else self.wanted

    @property
    def suffix(self) -> str:
        return extension(self.path)

    @property
    def takes_labels(self) -> bool:
        return not (self.texts_only or self.translates)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def items(self) -> list[Any] | None:
        """Those of a JSON list or of JSON Lines, or one JSON object. None for any other file."""
        start = "".join(self.text.lstrip()[:200].split())
        is_json = self.suffix in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', '[{"', '[["'))
        return self._json() if is_json and self.suffix not in conll.EXTENSIONS else None

    @cached_property
    def records(self) -> list[Json]:
        """The objects of a JSON file, where a bare string is a text, or the rows of a table. Otherwise none."""
        if self.rewritten is not None:
            return self.rewritten
        if self.items is not None:
            for number, item in enumerate(self.items, 1):
                if not isinstance(item, str | dict):
                    raise self.error(f'item {number} is not a task. Write it as {{"text": "..."}}.')
            records = _spelt_alike([{"text": item} if isinstance(item, str) else item for item in self.items])
        elif header := self._header():
            records = list(tables.read_table(self.path, self.text, header))
        else:
            return []
        if not records:
            raise self.error("the file holds no tasks.")
        return records

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(key for record in self.records for key in record))

    def field(self, *names: str) -> str | None:
        """The first of these that the records have, as they spell it."""
        return first_named(self.fields, names)

    def line_of(self, position: int) -> int | None:
        return record.line if isinstance(record := self.records[position], Record) else None

    def error(self, message: str, line: int | None = None) -> FileError:
        return FileError(self.path, message, line)

    def _header(self) -> tuple[int, str] | None:
        if self.suffix in conll.EXTENSIONS:
            return None
        own = (self.control.source.field, *self.control.data_keys, self.control.name) if self.control else ()
        # Prose and CoNLL may hold the word "text" too, so there a header must name a second column.
        is_table = self.suffix in tables.EXTENSIONS and not conll.looks_like_conll(split_lines(self.text[:100_000]))
        of_texts = tables.find_header(self.text, {*KNOWN, *map(str.lower, own)}, maybe_prose=not is_table)
        of_tokens = tables.find_header(self.text, {*TOKENS, *TAGS}, maybe_prose=not is_table)
        names = tables.names_in(self.lines[of_tokens[0]], of_tokens[1]) if of_tokens else []
        if not of_tokens or not (first_named(names, TOKENS) and first_named(names, TAGS)):
            return of_texts
        return min(of_tokens, of_texts or of_tokens)  # a token below the header may be the word "text"

    def _json(self) -> list[Any]:
        try:
            content = json.loads(self.text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise self.error(f"invalid JSON ({error.msg}). Export the file again.", error.lineno) from None
            content = [self._json_line(line, number) for number, line in enumerate(self.lines, 1) if line.strip()]
        except ValueError:
            raise self.error("a number has thousands of digits. Write it as a string.") from None
        except RecursionError:
            raise self.error("the JSON is nested too deeply to be a list of tasks.") from None
        return content if isinstance(content, list) else [content]

    def _json_line(self, line: str, number: int) -> Any:
        try:
            content = json.loads(line)
        except (ValueError, RecursionError):
            raise self.error("invalid JSON. Each line must hold one JSON object.", number) from None
        return Record(content.items(), number) if isinstance(content, dict) else content


def changed(record: Json, items: Json) -> Json:
    """With other items, and still on its line."""
    return Record(items.items(), record.line) if isinstance(record, Record) else items


def _spelt_alike(records: list[Json]) -> list[Json]:
    """`Label` in some records and `label` in others are one field. In one record they are two."""
    keys = [key for key, _ in Counter(key for record in records for key in record).most_common()]
    spelling = {key.lower(): key for key in reversed(keys)}
    if "annotation_id" in spelling:
        spelling |= {name: name for name in BOOK_KEEPING}
    if all(spelling[key.lower()] == key for key in keys):
        return records
    twice = {name for record in records for name, count in Counter(map(str.lower, record)).items() if count > 1}
    respelt = {key: key if key.lower() in twice else spelling[key.lower()] for key in keys}
    return [changed(record, {respelt[key]: value for key, value in record.items()}) for record in records]
