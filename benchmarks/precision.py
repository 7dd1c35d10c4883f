"""Encoding in int8 and float32, against the release's: `python -m benchmarks.precision`."""

from __future__ import annotations

import importlib
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.common import Experiment, load, main
from benchmarks.speed import cpu
from benchmarks.yardstick.released import unpack
from winnow.core.text import count_tokens
from winnow.core.types import Resources, silent
from winnow.models.encoders.store import SENTENCE_ENCODER, WORD_ENCODER, FeatureStore
from winnow.settings import Settings

SETS = {"conll2003": 2, "banking77": 1}  # each with its stride through the test data
SLICES, SLICE_TOKENS = 3, 6000  # as much as the backend encodes in one go
SEEDS, LABELS, DRAWN_FROM = range(5), 1000, 1400


def released_encoders(folder: str) -> ModuleType:
    """In this process, so that both sides take turns under the same load."""

    def take_modules() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "winnow"}

    unpack(folder)
    ours = take_modules()
    with patch.object(sys, "path", [folder, *sys.path]):
        module = importlib.import_module("winnow.models.encoder")
    take_modules()
    sys.modules.update(ours)
    return module


def rates(encoders: dict[str, Any], texts: Sequence[str]) -> dict[str, list[float]]:
    """Tokens a CPU-second, on each slice."""
    distinct = list(dict.fromkeys(texts))
    mixed = [distinct[index] for index in np.random.default_rng(0).permutation(len(distinct))]
    numbers = np.cumsum([count_tokens(text) for text in mixed]) // SLICE_TOKENS
    found: dict[str, list[float]] = {side: [] for side in encoders}
    for number in range(SLICES):
        part = [mixed[index] for index in np.flatnonzero(numbers == number)]
        for side, encoder in encoders.items():
            encoder.prepare(["Loading is not timed."])
            found[side].append(sum(map(count_tokens, part)) / cpu(partial(encoder.prepare, part)))
    return found


def measured(name: str, release: ModuleType, folder: Path) -> dict[str, Any]:
    train, test = load(name, "train"), load(name, "test").tasks.labelled[:: SETS[name]]
    problem, settings, texts = train.control.problem, train.adapt(Settings()), [label.text for label in test]
    stores = {precision: FeatureStore(folder / "cache", precision=precision) for precision in ("float32", "int8")}
    if problem.kind.has_offsets:
        encoders = {"release": release.WordEncoder(WORD_ENCODER, settings.split, folder / "released", silent)}
        encoders |= {side: store.words(None, settings.split) for side, store in stores.items()}
    else:
        encoders = {"release": release.SentenceEncoder(SENTENCE_ENCODER, folder / "released", silent)}
        encoders |= {side: store.sentences() for side, store in stores.items()}
    speeds, runs = rates(encoders, texts), []
    shared = np.random.default_rng(0).permutation(len(train.tasks.labelled))[:DRAWN_FROM]
    for seed in SEEDS:
        labels = [train.tasks.labelled[index] for index in np.random.default_rng(seed).permutation(shared)[:LABELS]]
        models = {
            side: problem.kind.new_model(problem, settings, Resources(None), stores[precision])
            for side, precision in {"float32": "float32", "int8": "int8", "onnx": "float32"}.items()
        }
        for side in stores:
            models[side].fit(labels, seed, [label.document for label in labels])
        models["onnx"].restore(models["int8"].snapshot())
        answers = {side: [one.answer for one in model.predict(texts)] for side, model in models.items()}
        scores = {side: problem.kind.score([label.answer for label in test], own) for side, own in answers.items()}
        same = np.mean([ours == theirs for ours, theirs in zip(answers["int8"], answers["onnx"], strict=True)])
        runs.append(scores | {"same": 100 * same})
    return {"metric": problem.kind.metric, "rates": speeds, "runs": runs}


def compared() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        release = released_encoders(folder)
        sets = {name: measured(name, release, Path(folder)) for name in SETS}
    about = torch.cpu.get_capabilities()
    return {
        "processor": about["cpu_name"],
        "vnni": bool(about.get("avx512_vnni") or about.get("avx_vnni")),
        "sets": sets,
    }


if __name__ == "__main__":
    maker = torch.cpu.get_capabilities()["cpu_name"].split()[0].lower()
    main({f"precision-{maker}": partial(Experiment, [], compared)})
