"""Which annotations are a person's answer to a control."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from winnow.formats.studio.marks import is_winnows
from winnow.formats.studio.sources import Json

_IMPORTING = timedelta(minutes=1)  # between a task and the annotations that were imported with it
_CHANCE = 0.05


def submitted_by_people(task: Json) -> list[Json]:
    """Ground truth first, and then the latest edit."""
    submitted = [
        a for a in task.get("annotations") or [] if not (a.get("was_cancelled") or is_winnows(a) or is_copy(a, task))
    ]
    return sorted(submitted, key=lambda a: (bool(a.get("ground_truth")), _edited(a)), reverse=True)


def is_copy(annotation: Json, task: Json) -> bool:
    """Whether "Create Annotations From Predictions" made it, and nobody has updated it since."""
    if (
        annotation.get("lead_time", 0) is not None
        or annotation.get("updated_by", 0) is not None
        or is_winnows(annotation)
    ):
        return False
    if annotation.get("parent_prediction"):
        return True
    # That link goes when the prediction is deleted. What else bears no person's mark was imported or propagated.
    if any(annotation.get(mark) for mark in ("ground_truth", "import_id", "parent_annotation", "was_cancelled")):
        return False
    try:
        made, imported = (datetime.fromisoformat(record["created_at"]) for record in (annotation, task))
        return made > imported + _IMPORTING
    except (KeyError, TypeError, ValueError):
        return False


def made_before(control: str, tasks: Iterable[Json]) -> list[Json]:
    """The annotations from before a control was added to the config, which look as if nothing applied.

    Label Studio does not record when that was. They answer other controls before anybody has used this one, and
    are too many for that to be chance.
    """
    annotations = sorted((a for task in tasks for a in submitted_by_people(task)), key=_edited)
    used = [{str(r.get("from_name")) for r in a.get("result") or [] if isinstance(r, Mapping)} for a in annotations]
    first = next((place for place, names in enumerate(used) if control in names), len(used))
    count = max((place + 1 for place in range(first) if used[place]), default=0)
    unused = (1 + sum(control not in names for names in used[first:])) / (2 + len(used) - first)
    return annotations[:count] if first == len(used) or unused**count < _CHANCE else []


def last_edit(task: Json) -> str:
    """A stamp that sorts by time. Empty without an annotation."""
    return max(map(_edited, task.get("annotations") or []), default="")


def _edited(annotation: Json) -> str:
    return str(annotation.get("updated_at") or "")
