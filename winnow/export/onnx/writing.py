"""Adds predict.py to an exported folder, with all that it reads."""

from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from winnow.core import storage
from winnow.core.text import LONGEST_TOKEN
from winnow.core.types import Array, Progress, Snapshot, WinnowError
from winnow.export.onnx import graphs, patterns
from winnow.export.portable import DESCRIPTION, Description, folder_for
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import HyperText, Paragraphs
from winnow.kinds.base import Kind
from winnow.models.classification.space import _STORED_TERM_SCALE
from winnow.models.classification.thresholds import EVEN
from winnow.models.encoders.frozen import Encoder, SentenceEncoder, WordEncoder
from winnow.models.encoders.larger import CompanionWords
from winnow.models.tagging.decoding import LEAST_CHANCE
from winnow.models.tagging.scheme import TagScheme
from winnow.settings import Settings

# The script has the last two as well. It is not imported, since Winnow itself does without onnxruntime.
SCRIPT, PARTS, FORMAT = "predict.py", "onnx-model", 2


def check(kind: Kind, settings: Settings, fine_tune: bool) -> None:
    """Refuse the models that the script cannot run."""
    if not kind.has_labels:
        raise WinnowError(
            "--onnx is for taggers and classifiers, and this model translates. Export without --onnx, and run the "
            "folder with `winnow predict`."
        )
    if settings.model.endswith("bilstm") and not fine_tune:
        raise WinnowError(
            f"--onnx is not for model={settings.model}. Add --fine-tune, which trains a pretrained encoder in its "
            "place, or export without --onnx."
        )


def check_source(control: Control, first: Control) -> None:
    if (control.source.tag, control.source.paths) != (first.source.tag, first.source.paths):
        raise WinnowError(
            f"--onnx labels one text at a time, and the controls {first.name!r} and {control.name!r} read different "
            "ones. Export without --onnx, and run the folder with `winnow predict`."
        )
    if isinstance(control.source, HyperText):
        raise WinnowError(
            "--onnx is not for HyperText, since its script cannot read HTML. Export without --onnx, and run the "
            "folder with `winnow predict`."
        )


def add(
    folder: Path,
    control: Control,
    settings: Settings,
    snapshot: Snapshot,
    progress: Progress,
    written: dict[object, Any] | None = None,
) -> None:
    """For the model that `portable` has saved last. Given the same `written`, controls share their encoders."""
    first = Description.read(folder / DESCRIPTION)
    assert first is not None
    (folder / PARTS).mkdir(exist_ok=True)
    place, saved = len(first.others), [first, *first.others][-1]
    encoders = _Encoders(folder, saved, place, {} if written is None else written, progress)
    own, weights = (_tagger if control.kind.has_offsets else _classifier)(encoders, settings, snapshot)
    shared = {
        "kind": control.kind.name,
        "control": {"from_name": control.name, "to_name": control.source.name, "type": control.type},
        "is_dialogue": isinstance(control.source, Paragraphs),
        "values": {label: control.value_for([label])[control.type] for label in control.labels},
        "longest_token": LONGEST_TOKEN,
        "multiple": control.multiple,
    }
    shared |= saved.layout.model_dump(mode="json", include={"conditions", "per_region"})
    storage.write_json(folder / PARTS / f"{folder_for('model', place)}.json", shared | own, FORMAT)
    np.savez(folder / PARTS / f"{folder_for('weights', place)}.npz", **weights)  # type: ignore[arg-type]
    (folder / SCRIPT).write_bytes(resources.files(__package__).joinpath(SCRIPT).read_bytes())


class _Encoders(NamedTuple):
    """Converts those of one control."""

    folder: Path
    saved: Description
    place: int
    written: dict[object, Any]
    progress: Progress

    def frozen(self, encoder: Encoder, name: str) -> dict[str, Any]:
        if (key := (type(encoder), encoder.name)) not in self.written:
            self.written[key] = graphs.write_frozen(encoder, self._target(name), self.progress)
        return self.written[key]

    def tuned(self, snapshot: Snapshot) -> dict[str, Any]:
        return graphs.write_tuned(Path(self.pretrained), snapshot, self._target("encoder"), self.progress)

    @property
    def pretrained(self) -> str:
        return str(self.folder / self.saved.pretrained_in)

    def _target(self, name: str) -> Path:
        return self.folder / PARTS / folder_for(name, self.place)


def _tagger(source: _Encoders, settings: Settings, snapshot: Snapshot) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays, scheme = snapshot.arrays, TagScheme(tuple(snapshot.facts["labels"]), tuple(snapshot.facts["long_labels"]))
    weights = {
        "output": arrays["output.weight"].T,
        "output_bias": arrays["output.bias"],
        "moves": np.where(scheme.allowed_moves, arrays["crf.transitions"], -np.inf),
        "start": np.where(scheme.continues, -np.inf, arrays["crf.start"]),
        "continues": scheme.continues,
    }
    if fine_tuned := settings.model == "fine-tuned":
        encoders = [source.tuned(snapshot)]
    else:
        encoders = [source.frozen(WordEncoder(source.pretrained, settings.split, None, source.progress), "encoder")]
        if source.saved.companion:  # its features come first
            larger = CompanionWords(
                str(source.folder / source.saved.companion_in), settings.split, None, source.progress
            )
            encoders.insert(0, source.frozen(larger, "companion"))
        weights |= {"mean": arrays["network.mean"], "scale": arrays["network.scale"]}
        for layer in ("projection", "convolution"):
            weights |= {layer: arrays[f"network.{layer}.weight"].T, f"{layer}_bias": arrays[f"network.{layer}.bias"]}
    about = {"tags": ["", *scheme.labels, *scheme.long_labels], "fine_tuned": fine_tuned, "encoders": encoders}
    about |= {"nesting": snapshot.facts.get("nesting"), "least_chance": LEAST_CHANCE}
    return about | {"patterns": patterns.token_patterns(settings.split)}, weights


def _classifier(source: _Encoders, settings: Settings, snapshot: Snapshot) -> tuple[dict[str, Any], dict[str, Array]]:
    facts, encoders = snapshot.facts, []
    terms, embedding, (bias,) = np.split(snapshot.arrays["weights"], [len(facts["terms"]), -1])
    if facts["embeds"]:
        encoder = SentenceEncoder(source.pretrained, None, source.progress)
        terms, encoders = _STORED_TERM_SCALE * terms, [source.frozen(encoder, "encoder")]
    about = {
        "classes": facts["classes"],
        "several": facts["each"],
        "encoders": encoders,
        "terms": {term: number for number, term in enumerate(facts["terms"])},
        "patterns": patterns.token_patterns("words") | patterns.term_patterns(),
    }
    weights = {"idf": snapshot.arrays["idf"], "terms": terms, "embedding": embedding, "bias": bias}
    return about, weights | {"thresholds": snapshot.arrays.get("thresholds", np.full(len(bias), EVEN))}
