"""Where the benchmarks find their data and keep their work."""

from __future__ import annotations

import importlib
import json
import os
import pkgutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

import winnow
from benchmarks.provenance import Code
from winnow.core.storage import write_atomically
from winnow.core.text import count_tokens
from winnow.core.types import Label, Resources
from winnow.formats.files.datasets import Dataset, read_dataset
from winnow.settings import Settings
from winnow.simulation.replay import Replay, source_digest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("WINNOW_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
WORK = ROOT / ".benchmarks"  # cached features and checkpoints
RESOURCES = Resources(WORK / "cache")
RESULTS = ROOT / "benchmarks" / "results"
SEEDS = range(3)
CODE = Code.read(ROOT)  # now, since the tree may move on during a long run


@dataclass(frozen=True)
class Experiment:
    """Jobs that keep their own checkpoints, and the result that is read from those."""

    jobs: Sequence[Callable[[], object]]
    result: Callable[[], Any]


def main(experiments: Mapping[str, Callable[[], Experiment]]) -> None:
    """Run the experiments named on the command line, or all. Processes started side by side share the jobs."""
    load_product()
    for name in sys.argv[1:] or experiments:
        experiment = experiments[name]()
        locks = [FileLock(checkpoints() / "locks" / f"{name}-{n}", timeout=0) for n in range(len(experiment.jobs))]
        for number, job in enumerate(experiment.jobs):
            try:
                with locks[number]:
                    job()
            except Timeout:
                continue
            print(f"{time.strftime('%H:%M:%S')} {name}: job {number + 1} of {len(experiment.jobs)}", flush=True)
        # Whoever finishes last writes the result.
        with suppress(Timeout), ExitStack() as held:
            for lock in locks:
                held.enter_context(lock)
            save(name, experiment.result())


def load_product() -> None:
    """Winnow imports its models when it first needs them, which could be after their files have changed."""
    source_digest()
    for module in pkgutil.walk_packages(winnow.__path__, "winnow."):
        if module.name not in ("winnow.__main__", "winnow.sdk"):  # one runs a command, one needs label-studio-ml
            importlib.import_module(module.name)


def checkpoints() -> Path:
    """Named after the code, so that a rerun never resumes what other code computed."""
    return WORK / "checkpoints" / CODE.digest


def kept(name: str, compute: Callable[[], Any]) -> Any:
    """A checkpoint for work that `Replay` does not do."""
    path = checkpoints() / f"{name}.json"
    if not path.exists():
        write_atomically(path, json.dumps(compute()).encode())
    return json.loads(path.read_text())


def replay_of(train: Dataset, test: Dataset, **settings: Any) -> Replay:
    chosen = train.adapt(Settings(**settings))
    return Replay(train.control.problem, train.tasks.labelled, test.tasks.labelled, chosen, RESOURCES, checkpoints())


@cache
def load(name: str, part: str, column: int | None = None) -> Dataset:
    files = sorted((DATA / name).glob(f"{part}.*"))
    if not files:
        raise SystemExit(f"No {part} file in {DATA / name}. Set WINNOW_BENCHMARK_DATA: see benchmarks/README.md.")
    return read_dataset(files[0], column=column)


def reaching(order: Sequence[Label], words: float) -> Sequence[Label]:
    """The text that crosses the `words` is granted whole."""
    count = 1 + int(np.searchsorted(np.cumsum([count_tokens(label.text) for label in order]), words))
    assert count <= len(order)
    return order[:count]


def save(name: str, content: Any) -> None:
    rounded = json.loads(json.dumps(content), parse_float=lambda number: round(float(number), 3))
    stamped = CODE.stamp() | {"result": rounded}
    write_atomically(RESULTS / f"{name}.json", json.dumps(stamped, separators=(",", ":")).encode() + b"\n")


def saved(name: str) -> Any:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text())["result"] if path.exists() else None
