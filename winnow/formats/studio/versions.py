"""Whose predictions a model version holds."""

import re
from collections.abc import Collection

HELD = "winnow-held"
RETRIEVED = "winnow-retrieved-"  # then a round's number: answers to /predict, which no swap deletes
OFFERED = "winnow-offer-"  # then a random number: rows on their way to becoming annotations
PREDICTED = "winnow-export"  # no queue's version looks like this, so Winnow never deletes these rows
NONE = "none"  # as the setting prelabels
_OWN = re.compile(rf"winnow-\d+|{HELD}|{RETRIEVED}\d+|{OFFERED}\d+")
_EXPORTED = re.compile(rf"{PREDICTED}(-.*)?")
_LISTED = 10


def is_own_version(version: str | None) -> bool:
    """Whether the backend wrote it, and so may delete it."""
    return bool(_OWN.fullmatch(version or ""))


def queue_number(version: str | None) -> int:
    """0 for a version that is no queue."""
    found = re.fullmatch(r"winnow-(\d+)", version or "")
    return int(found[1]) if found else 0


def wants_none(prelabels: str | None) -> bool:
    return (prelabels or "").strip().lower() == NONE


def is_imported(version: str | None, prelabels: str | None) -> bool:
    """An exported model's version counts only by name, or a project's model would come to teach itself."""
    if wants_none(prelabels) or is_own_version(version):
        return False
    return version == prelabels if prelabels else not _EXPORTED.fullmatch(version or "")


def absence(prelabels: str | None, versions: Collection[str | None]) -> str | None:
    """What to say if the setting names none of these versions."""
    if not prelabels or wants_none(prelabels) or any(is_imported(version, prelabels) for version in versions):
        return None
    others = sorted({version or "" for version in versions if not is_own_version(version)})
    listed = ", ".join(map(version_name, others[:_LISTED])) + ", ..." * (len(others) > _LISTED)
    found = f"The versions are: {listed}." if others else "There are no imported predictions."
    return f"The setting prelabels asks for the version {prelabels!r}, and no imported prediction has it. {found}"


def version_name(version: str) -> str:
    return repr(version) if version else "one without a name"
