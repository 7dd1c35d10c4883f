"""Prodigy's JSON Lines. A row shows what was proposed, and its `answer` says what the annotator made of that."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from winnow.formats.files.forms import rows
from winnow.formats.files.reading import cells, columns
from winnow.formats.files.reading.assembly import LEFT_OUT, SAME, Dataset, annotation, from_tasks
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.guessing import refuse_respellings
from winnow.formats.files.reading.names import lowered
from winnow.formats.studio.controls import composed
from winnow.formats.studio.sources import Json
from winnow.settings import suggest

_ANSWERS = ("accept", "reject", "ignore")
_VIEWS = {"spans": ("ner", "ner_manual", "spans", "spans_manual"), "accept": ("choice",), "label": ("classification",)}
_OF_PRODIGY = ("answer", "options", "_view_id", "_input_hash")
_KEYS = (*_OF_PRODIGY, "id", "text", "tokens", *_VIEWS)
_IGNORED = "ignored in Prodigy (task set aside)"
_REJECTED = "rejected in Prodigy, which does not say what is right (task set aside)"


def fits(file: File) -> bool:
    """A table may have a class `accept` in a column `answer`, but then no field that it answers."""
    if not file.takes_labels or (file.name or "").lower() == "answer" or not file.field(*_VIEWS, "_view_id"):
        return False
    column = file.field("answer") or ""
    if answers := [answer for record in file.records if (answer := _word(record.get(column)))]:
        return 2 * sum(answer in _ANSWERS for answer in answers) >= len(answers)
    return bool(file.field("accept") and file.field("options"))


def read(file: File) -> Dataset:
    records = [lowered(record, _KEYS) for record in file.records]
    key, has_answers = _answered_field(file, records), any(_word(record.get("answer")) for record in records)
    tasks, verdicts = [], defaultdict[str, dict[str, bool]](dict)
    first, pieced = dict[str, dict[str, Any]](), dict[str, dict[str, Any]]()  # by text
    for position, record in enumerate(records):
        answer = _word(record.get("answer")) if has_answers else "accept" * bool(record.get(key))
        if answer and answer not in _ANSWERS:
            message = f"record {position + 1} has the answer {answer[:20]!r}. Prodigy's are accept, reject and ignore."
            raise file.error(message, file.line_of(position))
        data = columns.task_data(file, record, {*_KEYS} - {"text"})
        task = {"id": record.get("id", position + 1), "data": data, "annotations": []}
        if answer == "ignore":
            task |= _set_aside(_IGNORED)
        elif not answer or not _asks(record, key):
            pass
        elif key == "label":  # a row for each class that a text was asked about
            text = str(record.get("text", position))
            label = composed(str(record[key]).strip())
            verdicts[text][file.control.spelling(label) if file.control else label] = answer == "accept"
            if first.setdefault(text, task) is not task:
                continue
        elif answer == "reject":
            task |= _set_aside(_REJECTED)
        else:
            made = annotation(file, key, cells.read(file, position, key, _accepted(file, record, key)))
            if _is_of_one_span(record) and (joint := pieced.setdefault(str(record.get("text")), made)) is not made:
                joint["result"] += made["result"]
                continue
            # Each annotator of a text has a row, and the later rows were saved later.
            task |= {
                "annotations": [made | {"updated_at": f"{position:012}"}],
                SAME: str(record.get("_input_hash") or ""),
            }
        tasks.append(task)
    asked = {label for some in verdicts.values() for label in some}
    if not file.control:
        refuse_respellings(file.path, sorted(asked))
    for text, task in first.items():
        task |= _judged(file, verdicts[text], asked)
    multiple = any(not any(some.values()) and some.keys() == asked for some in verdicts.values())
    multiple |= any(isinstance(c := r.get("config"), Mapping) and c.get("choice_style") == "multiple" for r in records)
    dataset = from_tasks(file, tasks, multiple)
    dataset = dataset.remarking(*rows.unread(file, dataset, file.field(key), besides=_OF_PRODIGY))
    if key == "spans" and pieced:
        return dataset.remarking("Some rows answer yes or no to one span. A text's accepted ones count as all it has.")
    return dataset


def _is_of_one_span(record: Json) -> bool:
    return _word(record.get("_view_id")) in ("ner", "spans")


def _answered_field(file: File, records: list[dict[str, Any]]) -> str:
    if (name := (file.name or "").lower()) in _VIEWS and file.field(name) and not file.control:
        return name
    if file.wanted and not file.control:
        present = [key for key in _VIEWS if file.field(key)]
        raise file.error(f"Prodigy's rows have no labels in {file.wanted!r}. {suggest(file.wanted, present)}")
    views = {_word(record.get("_view_id")) for record in records}
    used = [key for key in _VIEWS if any(record.get(key) for record in records)]
    found = [key for key, own in _VIEWS.items() if views & {*own}] + used + [key for key in _VIEWS if file.field(key)]
    fitting = [key for key in found if not file.control or file.control.kind.has_offsets == (key == "spans")]
    return next(iter(fitting + found), "spans")


def _asks(record: Json, key: str) -> bool:
    """An accepted text without entities may lack `spans`, but so does one that was asked for its class."""
    if key == "label":
        return not cells.is_blank(record.get(key))
    view = _word(record.get("_view_id"))
    if any(view in views for views in _VIEWS.values()):
        return view in _VIEWS[key]
    if view and "tokens" not in record:  # such as text_input
        return key in record
    return key in record or (key == "spans" and not any(record.get(other) for other in ("accept", "options", "label")))


def _accepted(file: File, record: Json, key: str) -> Any:
    """A span may have an answer of its own. A config may know an option by its text, and not by its id."""
    if not isinstance(parts := cells.decoded(record.get(key)), list):
        return parts
    if key == "spans":
        return [
            p for p in parts if not (isinstance(p, Mapping) and _word(lowered(p, _KEYS).get("answer")) in _ANSWERS[1:])
        ]
    options, offered = cells.decoded(record.get("options")), file.control.labels if file.control else ()
    titles = (
        {str(o.get("id")): o.get("text") for o in options if isinstance(o, Mapping)}
        if isinstance(options, list)
        else {}
    )
    return [titles[str(p)] if str(p) not in offered and titles.get(str(p)) in offered else p for p in parts]


def _judged(file: File, verdicts: Mapping[str, bool], asked: set[str]) -> dict[str, Any]:
    """Rejections alone give an answer only if they leave no class, or the last of a config's exclusive ones."""
    classes = [label for label, is_accepted in verdicts.items() if is_accepted]
    left = [label for label in (file.control.labels if file.control else asked) if label not in verdicts]
    if not classes and left:
        if not file.control or file.control.multiple or len(left) > 1 or not verdicts.keys() <= {*file.control.labels}:
            return _set_aside(_REJECTED)
        classes = left
    return {"annotations": [annotation(file, "label", [("choices", {"choices": classes})])]}


def _set_aside(why: str) -> dict[str, Any]:
    return {"annotations": [{"was_cancelled": True}], LEFT_OUT: why}


def _word(cell: Any) -> str:
    return "" if cells.is_blank(cell) else str(cell).strip().lower()
