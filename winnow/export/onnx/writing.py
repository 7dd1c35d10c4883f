"""Adds predict.py to an exported folder, with all that it reads."""

from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from winnow.core import storage
from winnow.core.text import LONGEST_TOKEN
from winnow.core.types import Array, Progress, Snapshot, WinnowError
from winnow.export.onnx import graphs, patterns
from winnow.export.portable import COMPANION, PRETRAINED
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import HyperText, Paragraphs
from winnow.kinds.base import Kind
from winnow.models.classification.space import _STORED_TERM_SCALE
from winnow.models.classification.thresholds import EVEN
from winnow.models.encoders.frozen import SentenceEncoder, WordEncoder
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


def check_source(control: Control) -> None:
    if isinstance(control.source, HyperText):
        raise WinnowError(
            "--onnx is not for HyperText, since its script cannot read HTML. Export without --onnx, and run the "
            "folder with `winnow predict`."
        )


def add(folder: Path, control: Control, settings: Settings, snapshot: Snapshot, progress: Progress) -> None:
    """To a folder in which `portable` has saved this model."""
    (folder / PARTS).mkdir()
    own, weights = (_tagger if control.kind.has_offsets else _classifier)(folder, settings, snapshot, progress)
    shared = {
        "kind": control.kind.name,
        "control": {"from_name": control.name, "to_name": control.source.name, "type": control.type},
        "is_dialogue": isinstance(control.source, Paragraphs),
        "values": {label: control.value_for([label])[control.type] for label in control.labels},
        "longest_token": LONGEST_TOKEN,
    }
    storage.write_json(folder / PARTS / "model.json", shared | own, FORMAT)
    np.savez(folder / PARTS / "weights.npz", **weights)  # type: ignore[arg-type]
    (folder / SCRIPT).write_bytes(resources.files(__package__).joinpath(SCRIPT).read_bytes())


def _tagger(
    folder: Path, settings: Settings, snapshot: Snapshot, progress: Progress
) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays, scheme = snapshot.arrays, TagScheme(tuple(snapshot.facts["labels"]), tuple(snapshot.facts["long_labels"]))
    weights = {
        "output": arrays["output.weight"].T,
        "output_bias": arrays["output.bias"],
        "moves": np.where(scheme.allowed_moves, arrays["crf.transitions"], -np.inf),
        "start": np.where(scheme.continues, -np.inf, arrays["crf.start"]),
        "continues": scheme.continues,
    }
    if fine_tuned := settings.model == "fine-tuned":
        encoders = [graphs.write_tuned(folder / PRETRAINED, snapshot, folder / PARTS / "encoder", progress)]
    else:
        sources = {"companion": (CompanionWords, folder / COMPANION), "encoder": (WordEncoder, folder / PRETRAINED)}
        encoders = [
            graphs.write_frozen(make(str(source), settings.split, None, progress), folder / PARTS / name, progress)
            for name, (make, source) in sources.items()  # in the order of their features
            if source.exists()
        ]
        weights |= {"mean": arrays["network.mean"], "scale": arrays["network.scale"]}
        for layer in ("projection", "convolution"):
            weights |= {layer: arrays[f"network.{layer}.weight"].T, f"{layer}_bias": arrays[f"network.{layer}.bias"]}
    about = {"tags": ["", *scheme.labels, *scheme.long_labels], "fine_tuned": fine_tuned, "encoders": encoders}
    about |= {"nesting": snapshot.facts.get("nesting"), "least_chance": LEAST_CHANCE}
    return about | {"patterns": patterns.token_patterns(settings.split)}, weights


def _classifier(
    folder: Path, settings: Settings, snapshot: Snapshot, progress: Progress
) -> tuple[dict[str, Any], dict[str, Array]]:
    facts, encoders = snapshot.facts, []
    terms, embedding, (bias,) = np.split(snapshot.arrays["weights"], [len(facts["terms"]), -1])
    if facts["embeds"]:
        encoder = SentenceEncoder(str(folder / PRETRAINED), None, progress)
        terms, encoders = (
            _STORED_TERM_SCALE * terms,
            [graphs.write_frozen(encoder, folder / PARTS / "encoder", progress)],
        )
    about = {
        "classes": facts["classes"],
        "several": facts["each"],
        "encoders": encoders,
        "terms": {term: number for number, term in enumerate(facts["terms"])},
        "patterns": patterns.token_patterns("words") | patterns.term_patterns(),
    }
    weights = {"idf": snapshot.arrays["idf"], "terms": terms, "embedding": embedding, "bias": bias}
    return about, weights | {"thresholds": snapshot.arrays.get("thresholds", np.full(len(bias), EVEN))}
