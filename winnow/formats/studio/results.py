"""A result in Label Studio's form as an answer, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from winnow.core.types import Answer, Region, Unusable
from winnow.formats.studio.controls import Control, named_labels
from winnow.formats.studio.sources import Json

__all__ = ["marks", "named_labels", "read_result", "write_result"]


def read_result(result: Sequence[Json], text: str, control: Control, notes: set[str]) -> Answer:
    typed = [region for region in result if isinstance(region, Mapping) and region.get("type") == control.type]
    if (tags := control.around.tags) is not None and any(str(region.get("from_name")) not in tags for region in typed):
        raise Unusable("made with a control that the config does not have")
    values = [region.get("value") for region in typed if region.get("from_name") == control.name]
    if not values and any(isinstance(region, Mapping) and region.get("from_name") == control.name for region in result):
        raise Unusable(f"the control's results are not of the type {control.type!r}")
    return control.kind.read([_region(value, text, control, notes) for value in values], text, control.problem, notes)


def write_result(answer: Answer, text: str, control: Control, data: Json | None = None) -> list[dict[str, Any]]:
    """With the task's `data`, a label that the task does not offer is left out."""
    offered, result = control.offered(data) if control.label_field and data is not None else None, []
    for region in control.kind.write(answer):
        if names := [name for name in region.names if offered is None or name in offered]:
            value = control.source.address(*region.where, text) if region.where else {}
            value |= control.value_for(names, offered)
            result.append(
                {"from_name": control.name, "to_name": control.source.name, "type": control.type, "value": value}
                | ({} if region.confidence is None else {"score": round(region.confidence, 4)})
            )
    return result


def marks(result: Sequence[Json], control: Control) -> set[tuple[Any, ...]]:
    """What a result says in the control, untidied: each label or translation, with its offsets if it has any."""
    values = [r.get("value") for r in result if isinstance(r, Mapping) and r.get("from_name") == control.name]
    return {
        (*control.source.place(value), name)
        for value in values
        if isinstance(value, Mapping)
        for name in control.named_in(value)
    }


def _region(value: Any, text: str, control: Control, notes: set[str]) -> Region:
    if not isinstance(value, Mapping):
        raise Unusable("a result without a value")
    names = control.named_in(value)
    if not control.kind.has_labels:
        return Region(tuple(names))
    known = tuple(name for name in map(control.spelling, names) if name in control.labels)
    if len(known) < len(names):
        notes.add("a label that the config does not offer (label left out)")
    if control.kind.has_offsets and not names:
        notes.add("a span without a label (span left out)")
    return Region(known, control.source.offsets(value, text) if control.kind.has_offsets and known else None)
