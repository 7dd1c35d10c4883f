"""A model as a folder that needs nothing else: no Label Studio, no state folder, no download."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from winnow.core import Kind, Model, Prediction, Progress, Resources, Snapshot, WinnowError, silent, storage
from winnow.formats.studio.controls import Layout
from winnow.models.catalogue import build_model
from winnow.models.encoders import hub
from winnow.settings import Settings, parse_settings

DESCRIPTION, WEIGHTS, PRETRAINED = "winnow.json", "model.safetensors", "pretrained"
_KEPT_SETTINGS = {"model", "split", "languages", "prefix", "beam"}
_CHUNK = 512


class Description(storage.Stored):
    """The schema of winnow.json."""

    class Layout(BaseModel):
        control: str
        type: str
        target: str
        field: str
        labels: tuple[str, ...]
        multiple: bool
        titles: tuple[str, ...]
        label_field: str | None
        listed: tuple[str, ...]
        by_url: bool

    layout: Layout
    settings: dict[str, Any]
    pretrained: bool


@dataclass(frozen=True)
class Portable:
    layout: Layout
    model: Model

    def predict(self, texts: Sequence[str], progress: Progress = silent) -> list[Prediction]:
        predictions: list[Prediction] = []
        for first in range(0, len(texts), _CHUNK):
            progress(f"Predicting: {first:,} of {len(texts):,}")
            predictions += self.model.predict(texts[first : first + _CHUNK])
        return [p if text.strip() else Prediction((), 0.0) for p, text in zip(predictions, texts, strict=True)]


def save(folder: Path, layout: Layout, settings: Settings, model: Model, progress: Progress) -> None:
    if model.pretrained and (source := hub.fetch(model.pretrained, progress)) != folder / PRETRAINED:
        progress("Copying the pretrained model")
        shutil.copytree(source, folder / PRETRAINED, ignore=shutil.ignore_patterns(".*"))
    snapshot = model.snapshot()
    if model.pretrained and layout.problem.kind is Kind.TRANSLATION:  # its name may be a path on this machine
        snapshot = Snapshot(snapshot.arrays, {**snapshot.facts, "engine": {"name": PRETRAINED}})
    storage.write_snapshots(folder / WEIGHTS, {"model": snapshot})
    stored = Description.Layout.model_validate(layout, from_attributes=True)
    chosen = settings.model_dump(include=_KEPT_SETTINGS)
    Description(layout=stored, settings=chosen, pretrained=bool(model.pretrained)).write(folder / DESCRIPTION)


def load(folder: Path) -> Portable:
    try:
        description, parts = Description.read(folder / DESCRIPTION), storage.read_snapshots(folder / WEIGHTS)
    except (storage.DamagedFile, OSError):
        description = parts = None
    pretrained = folder.absolute() / PRETRAINED
    if description is None or parts is None or (description.pretrained and not (pretrained / "config.json").exists()):
        raise WinnowError(f"{folder} is not a whole exported model. Copy all of the folder that `winnow export` wrote.")
    layout = Layout(**dict(description.layout))
    if layout.problem.kind is Kind.TRANSLATION:
        base = {"translator": str(pretrained) if description.pretrained else "lstm"}
    else:
        base = {"encoder": str(pretrained)} if description.pretrained else {}
    model = build_model(layout.problem, parse_settings(description.settings | base), Resources(None))
    model.restore(parts["model"])
    return Portable(layout, model)
