"""The linked project in which people tick phrases."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from winnow.backend.project.visit import Visit
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.records import Link
from winnow.backend.studio.client import LabelStudioError
from winnow.backend.studio.mirror import Mirror
from winnow.core.types import Document, Label, Resources
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Text
from winnow.formats.studio.tasks import read_tasks
from winnow.selection.phrases import contexts
from winnow.selection.terms import project_terms
from winnow.teachers.phrases import Phrases
from winnow.teachers.waves import next_phrases

CANNOT_TELL = "winnow:cannot-tell"
_CONTROL = "classes"
_HOTKEYS = "123456789qwertyiop"


def phrase_config(control: Control) -> str:
    """Text tags show their value as text, whatever markup it holds."""
    view = Element("View")
    SubElement(view, "Style").text = ".phrase * { font-size: 32px; line-height: 48px } .contexts { opacity: 0.75 }"
    SubElement(view, "Header", value="A text that contains this phrase is probably:", size="5")
    for name in ("phrase", "contexts"):
        SubElement(SubElement(view, "View", className=name), "Text", name=name, value=f"${name}")
    choices = SubElement(view, "Choices", name=_CONTROL, toName="phrase", choice="multiple", showInline="true")
    for place, (label, title) in enumerate(zip(control.labels, control.names, strict=True)):
        extras = {"alias": label} if label != title else {}
        SubElement(
            choices, "Choice", extras | ({"hotkey": _HOTKEYS[place]} if place < len(_HOTKEYS) else {}), value=title
        )
    SubElement(choices, "Choice", value="Can't tell", alias=CANNOT_TELL, hotkey="0")
    return tostring(view, encoding="unicode")


class PhraseProject:
    def __init__(self, visit: Visit, control: Control) -> None:
        self._visit, self._client, self._manifest, self._control = visit, visit.client, visit.manifest, control

    def read(self) -> Phrases:
        """A phrase that was skipped, or that nobody could tell, has an empty answer."""
        if self._manifest.phrase_project is None or not self._control.kind.takes_phrases:
            return Phrases(self._control.labels)
        mirror = Mirror(self._folder.path, self._folder.id, self._client)
        # If the project was deleted, its answers live on in the mirror, and the model keeps them.
        if self._exists():
            mirror.sync()
        control = Control(
            _CONTROL, "choices", Text("phrase", "phrase"), (*self._control.labels, CANNOT_TELL), multiple=True
        )
        found = read_tasks([*mirror.tasks(annotated=True), *mirror.tasks(annotated=False)], control)
        unsure = [e.document for e in found.labelled if CANNOT_TELL in e.answer] + found.set_aside
        sure = [e for e in found.labelled if CANNOT_TELL not in e.answer]
        return Phrases(self._control.labels, [*sure, *(Label(phrase, ()) for phrase in unsure)], found.pool)

    def find(self) -> bool:
        """Link up again with a phrase project that the state folder does not know, so that its answers count."""
        for project in self._client.projects.where(page_size=1000, include="id,description")["results"]:
            if project["description"] == _description(self._visit.project):
                self._link(project["id"])
        return self._manifest.phrase_project is not None

    def add(self, labelled: Sequence[Label], pool: Sequence[Document], so_far: Phrases, count: int) -> int:
        """Create the project if need be. Returns how many phrases there were to add."""
        source, resources = self._visit.project, Resources(self._visit.folder.features, self._visit.progress)
        phrases = next_phrases(self._control.names, labelled, pool, so_far, count, resources)
        if not phrases:
            return 0
        config = {"label_config": phrase_config(self._control)}
        if not self._exists():
            details = {"title": f"Phrases: {source['title']}"[:50], "description": _description(source)}
            self._link(self._client.projects.create(details | config)["id"])
        with suppress(LabelStudioError):  # new classes; Label Studio refuses to drop one that an answer uses
            self._client.projects.update(self._folder.id, config)
        shown = contexts(project_terms(labelled, pool), phrases)
        tasks = [{"phrase": phrase, "contexts": "\n".join(lines)} for phrase, lines in zip(phrases, shown, strict=True)]
        self._client.import_tasks(self._folder.id, tasks)
        return len(phrases)

    @property
    def _folder(self) -> ProjectFolder:
        return ProjectFolder(self._visit.folder.state, self._manifest.phrase_project or 0)

    def _link(self, number: int) -> None:
        self._manifest.phrase_project = number
        self._folder.write(Link(source=self._visit.id))

    def _exists(self) -> bool:
        return bool(self._manifest.phrase_project and self._client.find_project(self._manifest.phrase_project))


def described_source(project: dict[str, Any]) -> int | None:
    """The project that a phrase project's `_description` names."""
    found = re.match(r"Winnow learns project (\d+) ", project["description"] or "")
    return int(found[1]) if found else None


def _description(source: dict[str, Any]) -> str:
    return f"Winnow learns project {source['id']} (created {source['created_at'][:19]}) from these phrases."
