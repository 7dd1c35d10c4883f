"""The formats that hold only the served control's answer: CSV and CoNLL."""

import csv
import io
import json
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import regex

from winnow.core.text import Split, token_spans
from winnow.core.types import Span
from winnow.export.dataset.ordering import telling_first
from winnow.export.dataset.rows import Row, Written
from winnow.formats.files.finished import COLUMNS, guarded
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.results import marks, write_result
from winnow.formats.studio.sources import Text
from winnow.formats.studio.visibility import SPAN_TYPES
from winnow.models.tagging.nesting import outermost

_HEAD = 5000  # rows; `datasets` looks at 10,000
# No token may end a line, vanish as a byte order mark, or pass for the line that starts a document.
_PIECE = regex.compile(r"-(?=DOCSTART-)|[^\s\x01-\x1f\ufeff]+")


def table(rows: Sequence[Row], control: Control, split: Split) -> Written:
    records, changed = [], 0
    for row in rows:
        text = guarded(row.text)
        label = _cell(row, control, len(text) - len(row.text))
        changed += (text != row.text) + (guarded(label) != label)
        confidence = None if row.confidence is None else float(row.confidence)
        records.append(dict(zip(COLUMNS, (row.id, text, guarded(label), row.origin, confidence), strict=True)))
    file = io.StringIO()
    csv.writer(file).writerow(COLUMNS)
    # Quoted, since some readers drop the spaces that a bare cell starts with.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(records[i].values() for i in telling_first(records, _HEAD))
    guarding = (
        f"{changed:,} cell(s) have an apostrophe put in front, so that a spreadsheet does not run them as formulas. "
        + "Span offsets count it. " * control.kind.has_offsets
        + "Winnow takes it away when it reads the file, and other programs do not. For the exact texts, write .jsonl."
    )
    return Written(file.getvalue(), [guarding] * bool(changed) + _losses(rows, control, 0))


def conll(rows: Sequence[Row], control: Control, split: Split) -> Written:
    sentences, cut, lost, nested = [], 0, 0, 0
    for row in rows:
        given = sorted(Span(*r.where, name) for r in control.kind.write(row.answer) if r.where for name in r.names)
        spans = [((span.start, span.end), span.label) for span in outermost(given)]
        nested += len(given) - len(spans)
        whole = token_spans(row.text, split)
        cut += sum(any(_is_inside(edge, whole) for edge in where) for where, _ in spans)
        tokens = _cut_at(sorted({edge for where, _ in spans for edge in where}), whole, row.text)
        tags = ["O"] * len(tokens)
        for (start, end), name in spans:
            first, last = bisect_left(tokens, (start,)), bisect_left(tokens, (end,))
            if set(tags[first:last]) == {"O"}:
                label = regex.sub(r"[\t\r\n]", " ", name)
                tags[first:last] = [f"B-{label}", *[f"I-{label}"] * (last - first - 1)]
            else:
                lost += 1
        sentences.append("".join(f"{row.text[slice(*at)]}\t{tag}\n" for at, tag in zip(tokens, tags, strict=True)))
    own, blank = sum(row.origin == WINNOW for row in rows), sentences.count("")
    warnings = ["CoNLL cannot carry a label's origin or confidence, a task's id, or the spacing of its text."]
    if own:
        warnings[0] += (
            f" Winnow labelled {own:,} of these {len(rows):,} tasks, and even Winnow, reading this file, takes them "
            "for people's. To tell them apart, write .jsonl."
        )
    warnings += [
        f"{nested:,} span(s) lie in, on or across another and are left out, since CoNLL has one tag a token. To keep "
        "them, write .jsonl or .csv."
    ] * bool(nested)
    warnings += [f"{cut:,} span(s) start or end inside a word, which is cut into tokens there."] * bool(cut)
    warnings += [f"{blank:,} text(s) have only invisible characters, and are left out."] * bool(blank)
    return Written("".join(f"{lines}\n" for lines in sentences if lines), warnings + _losses(rows, control, lost))


def _cell(row: Row, control: Control, shift: int) -> str:
    """A bare name or translation where it reads back the same, and otherwise JSON as in Label Studio's own tables."""
    # With NUL replaced as it will be in the text's cell, which a span's own text must agree with.
    text = row.text.replace("\0", "\ufffd")
    plain = replace(control, type="labels" if control.type in SPAN_TYPES else control.type, source=Text("text", "text"))
    values = [region["value"] for region in write_result(row.answer, text, plain)]
    if control.kind.has_offsets:
        return _json([value | {edge: value[edge] + shift for edge in ("start", "end")} for value in values])
    names = [name for region in control.kind.write(row.answer) for name in region.names]
    if not control.kind.has_labels:
        return _json({"text": names}) if len(names) != 1 or names[0].startswith('{"text":') else names[0]
    if control.type != "choices" or control.nested or any(name != name.strip() for name in names):
        return _json(values)
    return _json(names) if control.multiple or len(names) != 1 or names[0].startswith(("[", "{")) else names[0]


def _json(content: Any) -> str:
    return json.dumps(content, ensure_ascii=False)


def _is_inside(edge: int, tokens: Sequence[tuple[int, int]]) -> bool:
    before = bisect_left(tokens, (edge,))
    return before > 0 and edge < tokens[before - 1][1]


def _cut_at(edges: Sequence[int], tokens: Sequence[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    return [
        piece.span()
        for start, end in tokens
        for left, right in pairwise([start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end])
        for piece in _PIECE.finditer(text, left, right)
    ]


def _losses(rows: Sequence[Row], control: Control, lost: int) -> list[str]:
    """What the results hold and the file does not, beside the `lost` spans of the answers."""
    if control.kind.has_labels:
        lost += sum(max(len(marks(r.result, control)) - len(control.kind.labels_of(r.answer)), 0) for r in rows)
    others = sum(any(region.get("from_name") != control.name for region in row.result) for row in rows)
    found = {
        f"{lost:,} label(s) are left out, since they mark only spaces or are not in the config.": lost,
        f"{others:,} task(s) also have relations or answers to other controls, which are left out.": others,
    }
    return [f"{loss} To keep them, write .jsonl." for loss, count in found.items() if count]
