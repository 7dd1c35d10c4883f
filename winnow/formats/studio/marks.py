"""The mark on Winnow's own annotations. It lies in the annotation, so it needs no prediction and no state folder."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from winnow.formats.studio.sources import Json

WINNOW = "winnow"  # the key in a region's meta, and a label's origin
# For a result without regions. It is "WINN" in ASCII, far above the ids that imports leave in this field.
WINNOW_IMPORT_ID = 0x57494E4E
_ONE_SAVE = timedelta(seconds=0.25)  # between the two stamps of a new annotation, on a busy server


def marked(result: Sequence[Json], confidence: float | None) -> list[dict[str, Any]]:
    return [{**region, "meta": {WINNOW: {"confidence": confidence}}} for region in result]


def machine_annotation(result: Sequence[Json], confidence: float | None) -> dict[str, Any]:
    return {"result": marked(result, confidence), "lead_time": None, "updated_by": None, "import_id": WINNOW_IMPORT_ID}


def is_winnows(annotation: Json) -> bool:
    """Whether Winnow made it, and no person has saved it since."""
    if annotation.get("lead_time") is not None or annotation.get("ground_truth") or annotation.get("was_cancelled"):
        return False
    regions, was_posted = annotation.get("result") or [], annotation.get("import_id") == WINNOW_IMPORT_ID
    if not (regions or was_posted) or any(_mark(region) is None for region in regions):
        return False
    # Label Studio names the token's owner as the last editor of an annotation that was posted, and nobody after a copy.
    return annotation.get("updated_by") is None or (was_posted and _is_as_created(annotation))


def began_as_winnows(annotation: Json) -> bool:
    """As far as the mark has stayed: an edit that replaces every region takes it away."""
    return annotation.get("import_id") == WINNOW_IMPORT_ID or any(map(_mark, annotation.get("result") or []))


def marked_confidence(annotation: Json) -> float | None:
    marks = filter(None, map(_mark, annotation.get("result") or []))
    return next((mark["confidence"] for mark in marks if isinstance(mark.get("confidence"), float | int)), None)


def _mark(region: Any) -> Json | None:
    meta = region.get("meta") if isinstance(region, Mapping) else None
    return meta[WINNOW] if isinstance(meta, Mapping) and isinstance(meta.get(WINNOW), Mapping) else None


def _is_as_created(annotation: Json) -> bool:
    try:
        created, updated = (datetime.fromisoformat(annotation[key]) for key in ("created_at", "updated_at"))
        return updated - created < _ONE_SAVE
    except (KeyError, TypeError, ValueError):
        return False
