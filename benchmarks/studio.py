"""What the benchmarks in a real Label Studio share. Tatoeba's sentences are labelled by rule: only timing counts."""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil

from benchmarks.common import load
from tests.live.harness import ACCOUNT, Project, Service, empty_database, wait_for
from winnow.core.types import Span
from winnow.demo.launcher import free_port, running_label_studio
from winnow.demo.projects import ENTITIES
from winnow.formats.studio.config import write_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
from winnow.formats.studio.sources import Text

_NAME = re.compile(r"\b(Tom|Mary|John)\b|(?<= )[A-Z][a-z]+")


@cache
def sentences() -> list[str]:
    return list(dict.fromkeys(example.text for example in load("tatoeba_en_es", "train").tasks.labelled))


@contextmanager
def studio(**options: Any) -> Iterator[Service]:
    """A new Label Studio, and Winnow's processes for it, not yet started."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not options:
            (folder / "label_studio.sqlite3").write_bytes(empty_database().read_bytes())
        with running_label_studio(folder, ACCOUNT, free_port(), **options) as client:
            service = Service(client, folder)
            try:
                yield service
            finally:
                service.stop()
                print(service.log[-2000:])


def tagging_project(service: Service, size: int, annotated: int, withheld: int = 0) -> Project:
    """The last `withheld` texts have their answers, but are not imported."""
    texts = sentences()[:: max(1, len(sentences()) // size)][:size]
    texts += [" ".join(pair) for pair in pairwise(texts)][: size - len(texts)]
    spans = {text: tuple(Span(*m.span(), "PER" if m[1] else "LOC") for m in _NAME.finditer(text)) for text in texts}
    project = Project(service.client, service.state, 0, gold={t: write_result(spans[t], t, ENTITIES) for t in texts})
    for first in range(0, size - withheld, 20_000):
        project.add(texts[: size - withheld][first : first + 20_000], annotated * (not first))
    return project


def classes_project(service: Service, texts: list[str], annotated: int, name: str = "") -> Project:
    control = Control("kind", "choices", Text("text", "text"), (f"{name}personal", f"{name}other"))
    gold = {t: write_result((control.labels[not re.search(r"\b(I|you|we)\b", t, re.I)],), t, control) for t in texts}
    project = Project(service.client, service.state, 0, config=write_config(control), gold=gold)
    project.add(texts, annotated)
    return project


def settle(project: Project) -> None:
    """Wait until Winnow has nothing left to read, encode or train."""

    def is_idle() -> bool:
        manifest, status = project.folder.manifest(), project.status
        asked = manifest.request != project.folder.training_request()
        return bool(status["round"]) and not (manifest.encoding or asked or status["activity"] or status["notices"])

    wait_for(is_idle, seconds=1800)


def start_training(project: Project) -> None:
    project.client.post(f"/api/ml/{project.folder.manifest().backend.id}/train", {})


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class PeakMemory(threading.Thread):
    """Of the largest of a service's processes."""

    def __init__(self, service: Service) -> None:
        super().__init__(daemon=True)
        self._service, self.bytes, self.done = service, 0, threading.Event()
        self.start()

    def run(self) -> None:
        while not self.done.wait(0.2):
            for process in self._service.running:
                with suppress(psutil.Error):
                    self.bytes = max(self.bytes, psutil.Process(process.pid).memory_info().rss)
