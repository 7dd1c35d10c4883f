"""An order in which a large file loads in Hugging Face `datasets`, which takes its columns' types from the head."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

# Strings that Arrow or pandas take for something else while a column holds no others.
_LOOKALIKES = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?)|(?P<whole>\s*[-+]?\d+\s*)|(?P<fraction>\s*[-+]?[\d.]+(e[-+]?\d+)?\s*)"
    r"|(?P<truth>true|false)|(?P<missing>|#?n/?a|nan|null|none)",
    re.IGNORECASE,
)


def telling_first(records: Sequence[Any], head: int) -> list[int]:
    """The records' places. One that is the first to show a field or a type moves up, unless it is in the `head`."""
    if len(records) <= head:
        return list(range(len(records)))
    first: dict[Hashable, int] = {}
    for place, record in enumerate(records):
        for shape in _shapes(record, ()):
            first.setdefault(shape, place)
    late = {place for place in first.values() if place >= head}
    return sorted(range(len(records)), key=lambda place: place not in late)


def _shapes(value: Any, path: tuple[str, ...]) -> Iterator[Hashable]:
    lookalike = _LOOKALIKES.fullmatch(value) if isinstance(value, str) and len(value) < 40 else None
    yield path, type(value).__name__, lookalike and lookalike.lastgroup
    if isinstance(value, Mapping):
        yield path, frozenset(value)
        for key, item in value.items():
            yield from _shapes(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _shapes(item, (*path, "[]"))
