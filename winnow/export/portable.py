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
from winnow.formats.studio.sources import SOURCES, Tag
from winnow.models.encoders import hub
from winnow.models.encoders.cache import Precision
from winnow.models.encoders.store import FeatureStore
from winnow.settings import Settings, parse_settings

DESCRIPTION, WEIGHTS, PRETRAINED, COMPANION = "winnow.json", "model.safetensors", "pretrained", "companion"
_KEPT_SETTINGS = {"model", "split", "languages", "prefix", "beam"}
_CHUNK = 512


class Description(storage.Stored):
    """The schema of winnow.json. Format 2 adds the companion and int8, and 3 other sources and controls.

    A model is written in the oldest format that can describe it.
    """

    FORMAT = 3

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
        tag: Tag = "text"
        options: dict[str, Any] = {}
        nested: bool = False

    layout: Layout
    settings: dict[str, Any]
    pretrained: bool
    companion: bool = False
    precision: Precision = "float32"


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


def save(
    folder: Path,
    control: Control,
    settings: Settings,
    model: Model,
    progress: Progress,
    companion: str | None = None,
    precision: Precision = "float32",
) -> None:
    if companion:
        shutil.copytree(hub.fetch(companion, progress), folder / COMPANION, ignore=shutil.ignore_patterns(".*"))
    if model.pretrained and (source := hub.fetch(model.pretrained, progress)) != folder / PRETRAINED:
        progress("Copying the pretrained model")
        shutil.copytree(source, folder / PRETRAINED, ignore=shutil.ignore_patterns(".*"))
    snapshot = control.kind.exported(model.snapshot(), PRETRAINED) if model.pretrained else model.snapshot()
    storage.write_snapshots(folder / WEIGHTS, {"model": snapshot})
    shown = control.source
    stored = Description.Layout(
        **vars(control) | vars(shown), control=control.name, target=shown.name, tag=shown.tag, options=shown.options
    )
    chosen = settings.model_dump(include=_KEPT_SETTINGS)
    description = Description(
        layout=stored,
        settings=chosen,
        pretrained=bool(model.pretrained),
        companion=bool(companion),
        precision=precision,
    )
    oldest = 3 if not control.is_plain else 2 if companion or precision != "float32" else 1
    storage.write_json(folder / DESCRIPTION, description.model_dump(), oldest)


def load(folder: Path) -> Portable:
    try:
        description, parts = Description.read(folder / DESCRIPTION), storage.read_snapshots(folder / WEIGHTS)
    except (storage.DamagedFile, OSError):
        description = parts = None
    pretrained, companion = folder.absolute() / PRETRAINED, folder.absolute() / COMPANION
    needed = [pretrained] * description.pretrained + [companion] * description.companion if description else []
    if description is None or parts is None or not all((model / "config.json").exists() for model in needed):
        raise WinnowError(f"{folder} is not a whole exported model. Copy all of the folder that `winnow export` wrote.")
    old = description.layout
    source = SOURCES[old.tag](old.target, old.field, old.by_url, **old.options)
    control = Control(
        old.control,
        old.type,
        source,
        old.labels,
        old.multiple,
        old.titles,
        old.label_field,
        old.listed,
        nested=old.nested,
    )
    base = control.kind.settings_for(str(pretrained) if description.pretrained else None)
    settings = parse_settings(description.settings | base)
    features = FeatureStore(
        None, larger=str(companion) if description.companion else None, precision=description.precision
    )
    model = control.kind.new_model(control.problem, settings, Resources(None), features)
    model.restore(parts["model"])
    return Portable(control, model)
