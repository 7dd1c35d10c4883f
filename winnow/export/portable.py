"""A model as a folder that needs nothing else: no Label Studio, no state folder, no download."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from winnow.core import storage
from winnow.core.protocols import Model
from winnow.core.types import Prediction, Progress, Resources, WinnowError, silent
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Text
from winnow.models.encoders import hub
from winnow.models.encoders.store import FeatureStore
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
    control: Control
    model: Model

    def predict(self, texts: Sequence[str], progress: Progress = silent) -> list[Prediction]:
        predictions: list[Prediction] = []
        for first in range(0, len(texts), _CHUNK):
            progress(f"Predicting: {first:,} of {len(texts):,}")
            predictions += self.model.predict(texts[first : first + _CHUNK])
        return [p if text.strip() else Prediction((), 0.0) for p, text in zip(predictions, texts, strict=True)]


def save(folder: Path, control: Control, settings: Settings, model: Model, progress: Progress) -> None:
    if model.pretrained and (source := hub.fetch(model.pretrained, progress)) != folder / PRETRAINED:
        progress("Copying the pretrained model")
        shutil.copytree(source, folder / PRETRAINED, ignore=shutil.ignore_patterns(".*"))
    snapshot = control.kind.exported(model.snapshot(), PRETRAINED) if model.pretrained else model.snapshot()
    storage.write_snapshots(folder / WEIGHTS, {"model": snapshot})
    stored = Description.Layout(
        **vars(control) | vars(control.source), control=control.name, target=control.source.name
    )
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
    old = description.layout
    source = Text(old.target, old.field, old.by_url)
    control = Control(old.control, old.type, source, old.labels, old.multiple, old.titles, old.label_field, old.listed)
    base = control.kind.settings_for(str(pretrained) if description.pretrained else None)
    settings = parse_settings(description.settings | base)
    model = control.kind.new_model(control.problem, settings, Resources(None), FeatureStore(None))
    model.restore(parts["model"])
    return Portable(control, model)
