"""The release on the yardstick, from this repository's history."""

from __future__ import annotations

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.common import ROOT, WORK
from benchmarks.yardstick.sets import MARKS, split, without_nesting
from winnow.core.storage import write_atomically
from winnow.core.text import count_tokens, digest

RELEASE = "c7978602f2a89a85ec42ff085f8d2c3d15c3b5e3"
_LOOP = Path(__file__).with_name("released_loop.py")


def trace(name: str, strategy: str, seed: int, part: str = "test", marks: Sequence[int] = MARKS) -> dict[str, Any]:
    data = without_nesting(split(name, part))
    kind = data.problem.kind
    job = {
        "spans": kind.has_offsets,
        "labels": data.problem.labels,
        "multiple": data.problem.multiple,
        "pool": [(label.id, label.text, kind.to_plain(label.answer)) for label in data.pool],
        "test": [(label.id, label.text, kind.to_plain(label.answer)) for label in data.held_out],
        "marks": marks,
        "strategy": strategy,
        "seed": seed,
    }
    written = json.dumps(job)
    # Today's code has no part in it, so it outlives the other checkpoints.
    path = WORK / "released" / f"{digest(RELEASE + written + _LOOP.read_text()).hex()}.json"
    if not path.exists():
        write_atomically(path, _run(written))
    found, words = json.loads(path.read_text()), {label.id: count_tokens(label.text) for label in data.pool}
    read = [sum(map(words.get, found["chosen"][:mark])) for mark in marks]
    return {"marks": marks, "scores": found["scores"], "words": read}


def unpack(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE, "winnow"], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


def _run(job: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        unpack(Path(folder))
        Path(folder, "job.json").write_text(job)
        command = [sys.executable, "-P", _LOOP, "job.json", WORK / "cache-released"]
        return subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONPATH": folder})
