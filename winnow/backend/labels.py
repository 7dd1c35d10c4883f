"""What people have told a project so far, sorted for a round."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from winnow.backend.client import LabelStudio
from winnow.backend.environment import Environment
from winnow.backend.mirror import Mirror
from winnow.backend.phrase_project import PhraseProject
from winnow.backend.state import Manifest, ProjectFolder
from winnow.backend.url_texts import UrlTexts
from winnow.core import Background, Example, Progress, labels_of
from winnow.formats.layout import Layout
from winnow.formats.results import read_tasks
from winnow.selection.pools import distinct_texts
from winnow.text import digest


class ProjectLabels:
    def __init__(
        self,
        environment: Environment,
        client: LabelStudio,
        folder: ProjectFolder,
        manifest: Manifest,
        layout: Layout,
        progress: Progress,
        hurry: bool = False,
    ) -> None:
        """In a `hurry`, the pool may be only the start of a large one. The labels are always complete."""
        self._manifest, self._hurry = manifest, hurry
        self.mirror = Mirror(folder, client, progress)
        self.url_texts = UrlTexts(environment, client, folder)
        self.without_text: dict[str, list[int]] | None = None  # known once the pool has been read
        if not self.mirror.sync(hurry) and self.mirror.complete:  # while people submit, the counts always differ
            self.mirror.audit()
        self.layout = replace(layout, fetch=self.url_texts) if layout.by_url else layout
        if layout.label_field:
            self.layout = self.layout.with_labels_of(
                [*self.mirror.tasks(annotated=True), *self.mirror.tasks(annotated=False)]
            )
        self.phrase_project = PhraseProject(client, folder, manifest, self.layout)
        self._read(changed=True)

    def sync(self) -> None:
        self._read(self.mirror.sync(self._hurry))

    def _read(self, changed: bool) -> None:
        if changed:
            self.annotated = read_tasks(self.mirror.tasks(annotated=True), self.layout)
            self._pool: list[Example] | None = None
        self.phrases = self.phrase_project.read()
        answered = [e for e in [*self.annotated.labelled, *self.phrases] if e.answer is not None]
        # Task ids are unique across projects, so phrases and documents can share one mapping.
        self.digests = {str(e.id): digest(repr((e.text, e.answer))).hex()[:12] for e in answered}

    @property
    def open_phrases(self) -> int:
        return sum(phrase.answer is None for phrase in self.phrases)

    def training(self) -> list[Example]:
        """What a round may learn from: neither the evaluation slice nor a copy of one of its texts."""
        reserved = self._evaluation_texts()
        return [example for example in self.annotated.labelled if example.text.strip() not in reserved]

    def evaluation(self) -> list[Example]:
        reserved = set(self._manifest.evaluation)
        return [example for example in self.annotated.labelled if example.id in reserved]

    def pool(self) -> list[Example]:
        """The tasks that may be queued."""
        if self._pool is None:
            untouched = read_tasks(self.mirror.tasks(annotated=False), self.layout)
            self.without_text = untouched.notes
            self._pool = distinct_texts(untouched.pool, excluding=[*self.annotated.labelled, *self.annotated.set_aside])
        return self._pool

    def texts(self, tasks: Iterable[int]) -> dict[int, str]:
        """In the order given, without the tasks that no longer exist."""
        return {task["id"]: self.layout.text_of(task["data"]) for task in self.mirror.by_id(tasks)}

    def background(self) -> Background:
        reserved = self._evaluation_texts()
        return Background([e.text for e in self.pool() if e.text.strip() not in reserved], self.phrases)

    def summary(self) -> dict[str, Any]:
        counts = Counter(label for e in [*self.training(), *self.phrases] for label in labels_of(e.answer or ()))
        phrases = {
            "project": self._manifest.phrase_project,
            "asked": len(self.phrases),
            "answered": len(self.phrases) - self.open_phrases,
            "ticked": sum(bool(phrase.answer) for phrase in self.phrases),
        }
        return {
            "tasks": self.mirror.extent()[0],
            "labelled": len(self.annotated.labelled),
            "skipped": self.annotated.skipped,
            "label_counts": {label: counts[label] for label in self.layout.labels},
            "not_learned": self.annotated.notes,
            "phrases": phrases if self.phrases else None,
        } | ({} if self.without_text is None else {"without_text": self.without_text})

    def _evaluation_texts(self) -> set[str]:
        return {text.strip() for text in self.texts(self._manifest.evaluation).values()}
