"""The formats that hold only the served controls' answers: CSV and CoNLL."""

import csv
import io
import json
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import regex

from winnow.core.text import Split, token_spans
from winnow.core.types import Span
from winnow.export.dataset.ordering import telling_first
from winnow.export.dataset.rows import Row, Written
from winnow.formats.files.finished import COLUMNS, column_of, guarded
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.results import marks, write_result
from winnow.formats.studio.sources import Text
from winnow.formats.studio.visibility import SPAN_TYPES
from winnow.models.tagging.nesting import outermost

_HEAD = 5000  # rows; `datasets` looks at 10,000
# No token may end a line, vanish as a byte order mark, or pass for the line that starts a document.
_PIECE = regex.compile(r"-(?=DOCSTART-)|[^\s\x01-\x1f\ufeff]+")


def table(rows: Sequence[Row], controls: Sequence[Control], split: Split) -> Written:
    records, changed = [], 0
    apart = [any(row.of(place).text != row.text for row in rows) for place in range(len(controls))]
    for row in rows:
        confidence = None if row.confidence is None else float(row.confidence)
        record: dict[str, Any] = dict(zip(COLUMNS, (row.id, "", "", row.origin, confidence), strict=True))
        for place, control in enumerate(controls):
            own, name = row.of(place), control.name if place else None
            cells = {"text": own.text} if apart[place] or not place else {}
            cells["label"] = _cell(own, control, len(guarded(own.text)) - len(own.text))
            record |= {column_of(column, name): guarded(cell) for column, cell in cells.items()}
            changed += sum(guarded(cell) != cell for cell in cells.values())
        records.append(record)
    file = io.StringIO()
    csv.writer(file).writerow(map(guarded, records[0]))
    # Quoted, since some readers drop the spaces that a bare cell starts with.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(records[i].values() for i in telling_first(records, _HEAD))
    guarding = (
        f"{changed:,} cell(s) have an apostrophe put in front, so that a spreadsheet does not run them as formulas. "
        + "Span offsets count it. " * any(control.kind.has_offsets for control in controls)
        + "Winnow takes it away when it reads the file, and other programs do not. For the exact texts, write .jsonl."
    )
    return Written(file.getvalue(), [guarding] * bool(changed) + _losses(rows, dict(enumerate(controls)), 0))


def conll(rows: Sequence[Row], controls: Sequence[Control], split: Split) -> Written:
    """A column of tags for each control of spans that every sentence answers. The first control's is the last."""
    first, *others = [place for place, control in enumerate(controls) if control.kind.has_offsets]
    unasked, rows = len(rows), [row for row in rows if row.of(first).answer is not None]
    unasked, sentences, cut, lost, nested = unasked - len(rows), [], 0, 0, 0
    places = [*(place for place in others if all(_lines_up(row, first, place, controls[place]) for row in rows)), first]
    for row in rows:
        text = row.of(first).text
        each = [controls[place].kind.write(row.of(place).answer or ()) for place in places]
        given = [sorted(Span(*r.where, name) for r in regions if r.where for name in r.names) for regions in each]
        layers = [[((span.start, span.end), span.label) for span in outermost(spans)] for spans in given]
        nested += sum(map(len, given)) - sum(map(len, layers))
        whole, stretches = token_spans(text, split), [where for spans in layers for where, _ in spans]
        cut += sum(any(_is_inside(edge, whole) for edge in where) for where in stretches)
        tokens = _cut_at(sorted({edge for where in stretches for edge in where}), whole, text)
        columns = [[text[slice(*at)] for at in tokens]]
        for spans in layers:
            columns.append(tags := ["O"] * len(tokens))
            for (start, end), name in spans:
                head, last = bisect_left(tokens, (start,)), bisect_left(tokens, (end,))
                if set(tags[head:last]) == {"O"}:
                    label = regex.sub(r"[\t\r\n]", " ", name)
                    tags[head:last] = [f"B-{label}", *[f"I-{label}"] * (last - head - 1)]
                else:
                    lost += 1
        sentences.append("".join("\t".join(cells) + "\n" for cells in zip(*columns, strict=True)))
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
    warnings += [f"{unasked:,} task(s) do not answer {controls[first].name!r}, and are left out."] * bool(unasked)
    warnings += [f"The columns are: token, {', '.join(controls[place].name for place in places)}."] * (len(places) > 1)
    warnings += _losses(rows, {place: controls[place] for place in places}, lost)
    return Written("".join(f"{lines}\n" for lines in sentences if lines), warnings)


def _lines_up(row: Row, first: int, place: int, control: Control) -> bool:
    """Tags cannot say "not asked". Where a text has no span to ask about, there is nothing to say."""
    return row.of(place).text == row.of(first).text and (row.of(place).answer is not None or bool(control.per_region))


def _cell(row: Row, control: Control, shift: int) -> str:
    """A bare name or translation where it reads back the same, and otherwise JSON as in Label Studio's own tables."""
    if row.answer is None:
        return ""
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


def _losses(rows: Sequence[Row], written: Mapping[int, Control], lost: int) -> list[str]:
    """What the results hold and the file does not, beside the `lost` spans of the answers."""
    for place, control in written.items():
        for row in rows if control.kind.has_labels else ():
            lost += max(len(marks(row.result, control)) - len(control.kind.labels_of(row.of(place).answer or ())), 0)
    names = [control.name for control in written.values()]
    others = sum(any(region.get("from_name") not in names for region in row.result) for row in rows)
    found = {
        f"{lost:,} label(s) are left out, since they mark only spaces or are not in the config.": lost,
        f"{others:,} task(s) also have relations or answers to other controls, which are left out.": others,
    }
    return [f"{loss} To keep them, write .jsonl." for loss, count in found.items() if count]
