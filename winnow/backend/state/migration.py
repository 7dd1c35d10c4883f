"""Opening a state folder of format 1. Its files are rewritten as a refresh changes them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from winnow.backend.state.records import Findings, Manifest
from winnow.core import storage
from winnow.core.text import digest
from winnow.core.types import Label
from winnow.formats.studio.controls import Control
from winnow.settings import Settings


def upgraded_manifest(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Format 1 kept some of it in status.json, which is the first file to be rewritten."""
    status: dict[str, Any] = {}
    with suppress(storage.DamagedFile):
        status = storage.read_json(folder / "status.json", Manifest.FORMAT) or {}
    moved = {key: status[key] for key in ("label_config", "reading", "tab_made") if key in status}
    queue = content.get("queue", {}) | {"sampling_refused": status.get("sampling_refused", False)}
    return content | moved | {"served": content.get("recipe"), "old_digests": True, "queue": queue}


def old_recipe(control: Control, settings: Settings) -> str:
    names = ("control", "type", "target", "field", "labels", "multiple", "titles")
    spelled = ", ".join(f"{name}={value!r}" for name, value in zip(names, control.identity, strict=True))
    return digest(f"Layout({spelled}) {settings.model_dump_json(exclude_unset=True)}").hex()


def adopt_digests(manifest: Manifest, findings: Findings, answered: Iterable[Label], new: Mapping[int, str]) -> None:
    """Format 1's were of Python's reprs. One that is not recognised here costs a round, and no more."""
    renamed = {digest(repr((e.text, e.answer))).hex()[:12]: new[e.id] for e in answered}
    manifest.learned = {task: renamed.get(old, old) for task, old in manifest.learned.items()}
    findings.disputes = [(task, renamed.get(old, old), said, sure) for task, old, said, sure in findings.disputes]
    manifest.old_digests = False
