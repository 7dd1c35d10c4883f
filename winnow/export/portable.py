"""A model as a folder that needs nothing else: no Label Studio, no state folder, no download."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from winnow.core import storage
from winnow.core.protocols import Model
from winnow.core.types import Document, Prediction, Progress, Resources, Snapshot, WinnowError, silent
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form
from winnow.formats.studio.sources import SOURCES, Tag
from winnow.formats.studio.visibility import Condition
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
        conditions: tuple[Condition, ...] = ()
        per_region: Condition | None = None

    layout: Layout
    settings: dict[str, Any]
    pretrained: bool
    companion: bool = False
    precision: Precision = "float32"
    pretrained_in: str = PRETRAINED
    companion_in: str = COMPANION
    others: tuple["Description", ...] = ()  # the controls after the first

    @property
    def folders(self) -> list[str]:
        return [self.pretrained_in] * self.pretrained + [self.companion_in] * self.companion


class Portable:
    """A model for each control of its `form`."""

    def __init__(self, folder: Path, descriptions: Sequence[Description], parts: Mapping[str, Snapshot]) -> None:
        self.form = Form(tuple(map(_control, descriptions)))
        # Through it, models with the same encoder share their features.
        self._scratch = TemporaryDirectory(prefix="winnow-") if len(descriptions) > 1 else None
        self.models = []
        for place, (control, own) in enumerate(zip(self.form.controls, descriptions, strict=True)):
            pretrained, companion = (str(folder.absolute() / name) for name in (own.pretrained_in, own.companion_in))
            settings = parse_settings(own.settings | control.kind.settings_for(pretrained if own.pretrained else None))
            features = FeatureStore(self._cache, larger=companion if own.companion else None, precision=own.precision)
            self.models.append(control.kind.new_model(control.problem, settings, Resources(None), features))
            self.models[-1].restore(parts[f"model{place or ''}"])

    @property
    def _cache(self) -> Path | None:
        return Path(self._scratch.name) if self._scratch else None

    def predict(self, documents: Sequence[Document], progress: Progress = silent) -> list[list[Prediction]]:
        """For each document, each control's."""
        found: list[list[Prediction]] = []
        for first in range(0, len(documents), _CHUNK):
            progress(f"Predicting: {first:,} of {len(documents):,}")
            some = documents[first : first + _CHUNK]
            each = [_predicted(model, [d.read_by(n).text for d in some]) for n, model in enumerate(self.models)]
            found += map(list, zip(*each, strict=True))
            for features in self._cache.iterdir() if self._cache else ():
                features.unlink()
        return found


def save(
    folder: Path,
    control: Control,
    settings: Settings,
    model: Model,
    progress: Progress,
    companion: str | None = None,
    precision: Precision = "float32",
    copies: dict[Path, str] | None = None,
) -> Description:
    """Beside the controls that the folder has already. Given the same `copies`, they share their pretrained models."""
    first, copies = Description.read(folder / DESCRIPTION), {} if copies is None else copies
    place = 1 + len(first.others) if first else 0

    def copied(name: str, usual: str) -> str:
        if (source := hub.fetch(name, progress)) not in copies:
            copies[source] = folder_for(usual, place)
            if source != folder / copies[source]:
                progress("Copying the pretrained model")
                shutil.copytree(source, folder / copies[source], ignore=shutil.ignore_patterns(".*"))
        return copies[source]

    shown = control.source
    stored = Description.Layout(
        **vars(control) | vars(shown), control=control.name, target=shown.name, tag=shown.tag, options=shown.options
    )
    own = Description(
        layout=stored,
        settings=settings.model_dump(include=_KEPT_SETTINGS),
        pretrained=bool(model.pretrained),
        pretrained_in=copied(model.pretrained, PRETRAINED) if model.pretrained else PRETRAINED,
        companion=bool(companion),
        companion_in=copied(companion, COMPANION) if companion else COMPANION,
        precision=precision,
    )
    snapshot = control.kind.exported(model.snapshot(), own.pretrained_in) if model.pretrained else model.snapshot()
    parts = storage.read_snapshots(folder / WEIGHTS) or {}
    storage.write_snapshots(folder / WEIGHTS, parts | {f"model{place or ''}": snapshot})
    whole = first.model_copy(update={"others": (*first.others, own)}) if first else own
    oldest = 3 if first or not control.is_plain else 2 if companion or precision != "float32" else 1
    storage.write_json(folder / DESCRIPTION, whole.model_dump(mode="json"), oldest)
    return own


def folder_for(usual: str, place: int) -> str:
    return f"{usual}-{place + 1}" if place else usual


def load(folder: Path) -> Portable:
    try:
        first, parts = Description.read(folder / DESCRIPTION), storage.read_snapshots(folder / WEIGHTS)
    except (storage.DamagedFile, OSError):
        first = parts = None
    every = [first, *first.others] if first else []
    needed = [name for own in every for name in own.folders]
    if not every or len(parts or ()) < len(every) or not all((folder / own / "config.json").exists() for own in needed):
        raise WinnowError(f"{folder} is not a whole exported model. Copy all of the folder that `winnow export` wrote.")
    return Portable(folder, every, parts or {})


def _control(description: Description) -> Control:
    old = description.layout
    return Control(
        old.control,
        old.type,
        SOURCES[old.tag](old.target, old.field, old.by_url, **old.options),
        old.labels,
        old.multiple,
        old.titles,
        old.label_field,
        old.listed,
        nested=old.nested,
        conditions=old.conditions,
        per_region=old.per_region,
    )


def _predicted(model: Model, texts: Sequence[str]) -> list[Prediction]:
    return [own if text.strip() else Prediction((), 0.0) for own, text in zip(model.predict(texts), texts, strict=True)]
