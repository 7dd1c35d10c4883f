"""The linked project in which people answer phrases."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from winnow.backend.project.visit import Visit
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.records import Link
from winnow.backend.studio.client import LabelStudioError
from winnow.backend.studio.mirror import Mirror
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form
from winnow.formats.studio.phrase_tasks import phrase_config, phrase_task, read_phrases
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Question


class PhraseProject:
    """It stays with its control when others are added, and is of no use to another tagger."""

    def __init__(self, visit: Visit, form: Form) -> None:
        self._visit, self._client, self._manifest = visit, visit.client, visit.manifest
        self._able = form.phrased
        self.control = next(filter(self._is_linked, self._able), None) or next(iter(self._able), form.first)

    def read(self) -> Phrases:
        if not self._is_linked(self.control):
            return Phrases(self.control.labels)
        mirror = Mirror(self._folder.path, self._folder.id, self._client)
        # If the project was deleted, its answers live on in the mirror, and the model keeps them.
        if self.exists():
            mirror.sync()
        return read_phrases([*mirror.tasks(annotated=True), *mirror.tasks(annotated=False)], self.control)

    def find(self) -> bool:
        """Link up again with a phrase project that the state folder does not know, so that its answers count."""
        if self._is_linked(self.control):
            return False
        listed = self._client.projects.where(page_size=1000, include="id,description")["results"]
        numbers = {project["description"]: project["id"] for project in listed}
        for control in self._able:
            if number := numbers.get(_description(self._visit.project, control)):
                self.control = control
                self._link(number)
                return True
        return False

    def add(self, questions: Sequence[Question]) -> None:
        """Create the project if need be."""
        source, config = self._visit.project, {"label_config": phrase_config(self.control)}
        if not (self._is_linked(self.control) and self.exists()):
            details = {"title": f"Phrases: {source['title']}"[:50], "description": _description(source, self.control)}
            self._link(self._client.projects.create(details | config)["id"])
        with suppress(LabelStudioError):  # new labels; Label Studio refuses to drop one that an answer uses
            self._client.projects.update(self._folder.id, config)
        self._client.import_tasks(self._folder.id, [*map(phrase_task, questions)])

    @property
    def _folder(self) -> ProjectFolder:
        return ProjectFolder(self._visit.folder.state, self._manifest.phrase_project or 0)

    def _is_linked(self, control: Control) -> bool:
        manifest = self._manifest
        return bool(manifest.phrase_project) and control in self._able and manifest.phrase_tagger == _tagger(control)

    def _link(self, number: int) -> None:
        manifest = self._manifest
        if manifest.phrase_tagger != _tagger(self.control):
            manifest.phrases_exhausted_at = None
        manifest.phrase_project, manifest.phrase_tagger = number, _tagger(self.control)
        self._folder.write(Link(source=self._visit.id))

    def exists(self) -> bool:
        return bool(self._client.find_project(self._folder.id))


def described_source(project: dict[str, Any]) -> int | None:
    """The project that a phrase project's `_description` names."""
    found = re.match(r"Winnow learns project (\d+) ", project["description"] or "")
    return int(found[1]) if found else None


def _tagger(control: Control) -> str | None:
    return control.name if control.kind.has_offsets else None


def _description(source: dict[str, Any], control: Control) -> str:
    learns = f"Winnow learns project {source['id']} (created {source['created_at'][:19]}) from these phrases."
    return learns + f" They teach the control {control.name}." * control.kind.has_offsets
