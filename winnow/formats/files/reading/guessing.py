"""The control that a file's annotations imply, for when there is no labeling config."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from winnow.core.types import WinnowError
from winnow.formats.files.decoding import FileError
from winnow.formats.files.reading.columns import text_names
from winnow.formats.files.reading.names import first_named
from winnow.formats.studio.config import precedence
from winnow.formats.studio.controls import Control, Surroundings, check_count, composed
from winnow.formats.studio.hierarchy import meant, steps_of
from winnow.formats.studio.imported import chosen_rows
from winnow.formats.studio.results import named_labels
from winnow.formats.studio.sources import HyperText, Json, Paragraphs, Source, Text, offset, shown
from winnow.formats.studio.visibility import CHOICE_TYPES, Condition
from winnow.kinds import KINDS
from winnow.settings import suggest

_FREE_TEXTS = 200  # so many classes with one example each are no classes


class _SeenPaths(Control):
    """Nested Choices without their config. Nobody knows all of a parent's children, so a leaf never ticks it."""

    def value_for(self, names: Sequence[str], offered: Sequence[str] | None = None) -> dict[str, Any]:
        return {self.type: [steps_of(name) for name in names]}


def infer_control(path: Path, tasks: Sequence[Json], wanted: str | None, translates: bool) -> Control:
    """The control that most annotations use, by `precedence`. With no annotations, one without labels."""
    regions = [
        (task, region)
        for task in tasks
        for annotation in task["annotations"]
        if not annotation.get("was_cancelled")
        for region in annotation.get("result") or []
        if str(region.get("type")) in KINDS and isinstance(region.get("value"), Mapping)
    ]
    used = Counter((str(r.get("from_name")), str(r["type"]), str(r.get("to_name"))) for _, r in regions)
    fitting = [key for key, _ in used.most_common() if wanted is None or key[0].lower() == wanted.lower()]
    if used and not fitting:
        raise FileError(path, f"no annotation uses {wanted!r}. {suggest(str(wanted), {key[0] for key in used})}")
    stock = ("translation", "textarea", "text") if translates else ("label", "labels", "text")
    name, result_type, target = min(fitting, key=lambda key: precedence(key[1], translates), default=stock)
    values = [(task, r["value"]) for task, r in regions if (str(r.get("from_name")), r["type"]) == (name, result_type)]
    is_nested = result_type == "choices" and any(_has_paths(value) for _, value in values)
    named = [named_labels(value, result_type) for _, value in values]
    named = [meant(some, multiple=True) for some in named] if is_nested else named
    spellings = sorted({label for some in named for label in some})
    labels = tuple(sorted({composed(label): label for label in spellings}.values()))
    if result_type == "choices" and len(labels) == len(named) >= _FREE_TEXTS:
        raise FileError(path, f"each task has another value in {name!r}. For translations, give --set languages=en-de.")
    check_count(labels)
    refuse_respellings(path, labels)
    multiple = not KINDS[result_type].has_offsets and any(len(some) > 1 for some in named)
    source = _source(path, tasks, target, result_type, values)
    control = (_SeenPaths if is_nested else Control)(name, result_type, source, labels, multiple, labels)
    others = tuple(dict.fromkeys(key[0] for key in used if key[0] != name and KINDS[key[1]].has_labels))
    owners = tuple(key[0] for key in used if KINDS[key[1]].has_offsets and key[2] == target)
    is_per_region = result_type in CHOICE_TYPES and owners and all("start" in value for _, value in values)
    per_region = Condition(owners) if is_per_region else None
    return replace(control, nested=is_nested, around=Surroundings(unserved=others), per_region=per_region)


def predicted_control(
    path: Path, tasks: Sequence[Json], wanted: str | None, translates: bool, prelabels: str | None
) -> Control | None:
    """For a file that nobody has annotated. None if its predictions make no control: they never spoil a file."""
    if any(task["annotations"] for task in tasks):
        return None
    as_annotated = [
        {"data": task["data"], "annotations": [{"result": [r for r in row["result"] if isinstance(r, Mapping)]}]}
        for task in tasks
        for row in chosen_rows(task, prelabels)
        if isinstance(row.get("result"), list)
    ]
    with suppress(WinnowError):
        control = infer_control(path, as_annotated, wanted, translates)
        if control.labels and control.kind.has_labels != translates:
            return control
    return None


def refuse_respellings(path: Path, labels: Sequence[str]) -> None:
    """`Sports` and `sports.` are probably one class typed twice, and only a config can say otherwise."""
    first: dict[str, str] = {}
    for label in labels:
        other = first.setdefault(unicodedata.normalize("NFKC", label).casefold().strip(" .").removesuffix(".0"), label)
        if other != label:
            raise FileError(
                path, f"the labels {other!r} and {label!r} look alike. Spell them the same, or give --config."
            )


def _has_paths(value: Json) -> bool:
    return isinstance(chosen := value.get("choices"), list) and any(isinstance(one, list) for one in chosen)


def _source(
    path: Path, tasks: Sequence[Json], target: str, result_type: str, values: Sequence[tuple[Json, Json]]
) -> Source:
    """Spans say which tag showed their text. Otherwise it was a dialogue only if the tasks hold no other text."""
    marked, translates = [value for _, value in values if "startOffset" in value], not KINDS[result_type].has_labels
    in_turns = result_type == "paragraphlabels" or any(offset(value.get("start")) >= 0 for value in marked)
    in_page = not in_turns and (result_type == "hypertextlabels" or bool(marked))
    fields = list(dict.fromkeys(key for task in tasks for key, _ in _strings(task["data"])))
    dialogues = list(dict.fromkeys(key for task in tasks for key, value in task["data"].items() if _are_turns(value)))
    if (in_turns and not dialogues) or (in_page and not any(named_labels(value, result_type) for _, value in values)):
        raise FileError(path, "cannot tell how the HyperText or Paragraphs tag showed the text. Give --config.")
    if dialogues and (in_turns or not (in_page or fields)):
        return Paragraphs(target, first_named(dialogues, [target]) or dialogues[0])
    if in_page:
        return HyperText(target, first_named(fields, [target, "html"]) or _text_field(path, fields, target, [], False))
    return Text(target, _text_field(path, fields, target, values, translates))


def _are_turns(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(t, Mapping) and "text" in t for t in value)


def _text_field(
    path: Path, fields: Sequence[str], target: str, values: Sequence[tuple[Json, Json]], translates: bool
) -> str:
    sliced = Counter(
        key
        for task, value in values
        if isinstance(value.get("start"), int) and isinstance(value.get("end"), int)
        for key, text in _strings(task["data"])
        if text[value["start"] : value["end"]] == value.get("text")
    )
    usual = text_names(fields, translates)
    likely = [key for key, _ in sliced.most_common(1)]
    likely += [key for name in (target.lower(), *usual) for key in fields if key.lower() == name]
    likely += [key for name in usual for key in fields if key.lower().endswith(f".{name}")]
    if not likely and len(fields) != 1:
        found = ", ".join(fields) or "none"
        raise FileError(path, f"cannot tell which field is the text (found: {found}). Call it text, or give --config.")
    return (likely or fields)[0]


def _strings(data: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, list) and key.lower() == "text" and shown(value):
            yield prefix + key, shown(value)
        elif isinstance(value, Mapping) and prefix.count(".") < 3:
            yield from _strings(value, f"{prefix}{key}.")
