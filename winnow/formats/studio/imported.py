"""Other people's predictions as answers to a control."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from winnow.core.types import Answer, Document, Label, Unusable
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import read_result
from winnow.formats.studio.sources import Json, NoText
from winnow.formats.studio.versions import is_imported

_LEFT_OUT = " (prediction left out)"
_MALFORMED = "no list of results"
_SILENT = "nothing is said of this control"
IDS_ONLY = (
    "only the prediction's number is there, as in Label Studio's usual export. Use the file that you imported, or a "
    'snapshot export with the serialization_options {"predictions": {"only_id": false}}'
)


@dataclass(frozen=True)
class Imported:
    answers: Mapping[str, Answer] = field(default_factory=dict)  # by text
    versions: Counter[str] = field(default_factory=Counter)  # on how many tasks each is used
    passed_over: Counter[str] = field(default_factory=Counter)  # predictions, whole or in part, by reason

    @property
    def notes(self) -> list[str]:
        return passed_over_notes(self.passed_over)


def passed_over_notes(passed_over: Mapping[str, int]) -> list[str]:
    return [f"Not learned from {count:,} imported prediction(s): {reason}." for reason, count in passed_over.items()]


def read_imported(
    tasks: Iterable[Json], control: Control, prelabels: str | None, answering: Collection[str] = ()
) -> Imported:
    """Each task's newest usable prediction.

    An empty one means "nothing applies" only if its version answers this control elsewhere. Where `tasks` are a part
    of the whole, `answering` names the versions that are known to.
    """
    passed_over, answering = Counter[str](), set(answering)
    offered: list[tuple[Document, list[Json]]] = []
    for task in tasks:
        for odd in (row for row in rows_of(task) if not isinstance(row, Mapping)):
            passed_over[IDS_ONLY if isinstance(odd, int) else _MALFORMED + _LEFT_OUT] += 1
        if rows := chosen_rows(task, prelabels):
            try:
                offered.append((Document(task["id"], control.source.read(task["data"])), rows))
            except NoText as reason:
                passed_over[f"{reason}{_LEFT_OUT}"] += len(rows)
    for document, rows in offered:
        for row in (row for row in rows if version_of(row) not in answering):
            with suppress(Unusable):
                _answer(row, document.text, control, set(), may_be_empty=False)
                answering.add(version_of(row))
    labels, versions = [], Counter[str]()
    for document, rows in offered:
        for row in rows:
            notes = set[str]()
            try:
                answer = _answer(row, document.text, control, notes, may_be_empty=version_of(row) in answering)
            except Unusable as reason:
                passed_over[f"{reason}{_LEFT_OUT}"] += 1
                continue
            labels.append(Label(document, answer))
            versions[version_of(row)] += 1
            passed_over.update(notes)
            break
    return Imported({label.text: label.answer for label in control.kind.tidied(labels)}, versions, passed_over)


def rows_of(task: Json) -> list[Any]:
    rows = task.get("predictions") or []
    return rows if isinstance(rows, list) else [None]


def chosen_rows(task: Json, prelabels: str | None) -> list[Json]:
    """Newest first. Of those without a date, the later in the list is the newer."""
    rows = [row for row in rows_of(task) if isinstance(row, Mapping) and is_imported(version_of(row), prelabels)]
    return sorted(rows, key=lambda row: str(row.get("created_at") or ""))[::-1]


def version_of(row: Json) -> str:
    return str(row.get("model_version") or "")


def _answer(row: Json, text: str, control: Control, notes: set[str], may_be_empty: bool) -> Answer:
    result = row.get("result")
    if not isinstance(result, list) or not all(isinstance(region, Mapping) for region in result):
        raise Unusable(_MALFORMED)
    speaks = any(region.get("from_name") == control.name for region in result)
    if not (speaks or may_be_empty):
        raise Unusable(_SILENT)
    answer = read_result(result, text, control, notes)
    if speaks and notes and not answer:  # it found something, so it must not teach that there is nothing
        raise Unusable("none of its labels or spans can be used")
    return answer
