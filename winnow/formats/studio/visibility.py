"""When the editor shows a control: `visibleWhen` and `perRegion`, judged by what a result holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from winnow.formats.studio.sources import Json

SPAN_TYPES = ("labels", "hypertextlabels", "paragraphlabels")
CHOICE_TYPES = ("choices", "taxonomy")


@dataclass(frozen=True)
class Condition:
    """That a result has, or with `negated` lacks, one of these values in one of these controls."""

    controls: tuple[str, ...]
    values: frozenset[str] | None = None  # as results spell them, and of a path its last step; None is any
    negated: bool = False

    def holds(self, result: Sequence[Json], region: Json | None = None) -> bool:
        """With a `region`, what was said of other regions does not count."""
        parts = [part for part in result if isinstance(part, Mapping) and _concerns(part, region)]
        return any(map(self.matches, parts)) != self.negated

    def matches(self, part: Json) -> bool:
        value = part.get("value")
        chosen = value.get(str(part.get("type"))) if isinstance(value, Mapping) else None
        if part.get("from_name") not in self.controls or not isinstance(chosen, list):
            return False
        return any(self.values is None or _last_step(one) in self.values for one in chosen)


def _concerns(part: Json, region: Json | None) -> bool:
    if region is None or not isinstance(value := part.get("value"), Mapping) or "start" not in value:
        return True
    return part is region or (part.get("id") is not None and part.get("id") == region.get("id"))


def _last_step(chosen: Any) -> str:
    return str(chosen[-1] if isinstance(chosen, list) and chosen else chosen)
