"""The formats that hold each task's whole result: JSON Lines, and Label Studio's JSON."""

import json
import re
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from winnow.core.text import Split
from winnow.export.dataset.ordering import telling_first
from winnow.export.dataset.rows import Row, Written
from winnow.formats.files.finished import without_marks
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW, WINNOW_IMPORT_ID, machine_annotation
from winnow.formats.studio.sources import Text

_HEAD = 2**21  # characters of up to four bytes; `datasets` looks at 10 MB
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")  # JSON leaves them bare, and str.splitlines cuts at them
# Not `completed_by`: an import is refused if it names somebody who has no account there.
_OF_A_PERSON = ("id", "lead_time", "created_at", "updated_at")


def json_lines(rows: Sequence[Row], controls: Sequence[Control], split: Split) -> Written:
    records = [{"id": row.id, "text": row.text, "result": without_marks(row.result), **_whose(row)} for row in rows]
    # Their texts are not those in `text`, or their places are not offsets in it.
    paths, warnings = controls[0].source.paths, []
    if apart := [own for own in controls if not isinstance(own.source, Text) or own.source.paths != paths]:
        records = [record | {"data": dict(row.data)} for record, row in zip(records, rows, strict=True)]
        warnings = ["The spans' offsets are places in `data`. For offsets in `text`, write .csv or .conll."]
        warnings *= any(control.kind.has_offsets for control in apart)
    lines = [_line(record) + "\n" for record in records]
    head = bisect(list(accumulate(map(len, lines))), _HEAD)
    return Written("".join(lines[place] for place in telling_first(records, head)), warnings)


def studio_tasks(rows: Sequence[Row], controls: Sequence[Control], split: Split) -> Written:
    tasks = (
        {"id": row.id, "data": dict(row.data), "meta": _whose(row), "annotations": [_annotation(row)]} for row in rows
    )
    warning = "The tasks hold the addresses of their texts, as in the project. For the texts themselves, write .jsonl."
    return Written(
        "[\n" + ",\n".join(map(_line, tasks)) + "\n]\n", [warning] * any(own.source.by_url for own in controls)
    )


def _annotation(row: Row) -> dict[str, Any]:
    """An import makes ground truth of whatever does not say otherwise, and stores `id` as `import_id`."""
    if row.origin == WINNOW:
        own = machine_annotation(row.result, _whose(row)["confidence"])
        return {"id": WINNOW_IMPORT_ID, **own, "ground_truth": False}
    given = row.annotation or {}
    # An import forgets who edited last, so marks that outlived a correction would make it Winnow's again.
    return {key: given[key] for key in _OF_A_PERSON if key in given} | {
        "result": without_marks(row.result),
        "ground_truth": bool(given.get("ground_truth")),
    }


def _whose(row: Row) -> dict[str, Any]:
    return {"origin": row.origin, "confidence": None if row.confidence is None else float(row.confidence)}


def _line(record: dict[str, Any]) -> str:
    return _LINE_SEPARATOR.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(record, ensure_ascii=False))
