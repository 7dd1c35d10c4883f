"""The linked project in which people tick phrases."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from winnow.backend.client import LabelStudio, LabelStudioError
from winnow.backend.mirror import Mirror
from winnow.backend.state import Manifest, ProjectFolder
from winnow.core import Background, Example, Kind, Progress, Resources
from winnow.formats.layout import Layout
from winnow.formats.results import read_tasks
from winnow.selection.phrases import contexts
from winnow.selection.terms import pool_terms

CANNOT_TELL = "winnow:cannot-tell"
_CONTROL = "classes"
_HOTKEYS = "123456789qwertyiop"


def phrase_config(layout: Layout) -> str:
    """Text tags show their value as text, whatever markup it holds."""
    view = Element("View")
    SubElement(view, "Style").text = ".phrase * { font-size: 32px; line-height: 48px } .contexts { opacity: 0.75 }"
    SubElement(view, "Header", value="A text that contains this phrase is probably:", size="5")
    for name in ("phrase", "contexts"):
        SubElement(SubElement(view, "View", className=name), "Text", name=name, value=f"${name}")
    choices = SubElement(view, "Choices", name=_CONTROL, toName="phrase", choice="multiple", showInline="true")
    for place, (label, title) in enumerate(zip(layout.labels, layout.names, strict=True)):
        extras = {"alias": label} if label != title else {}
        SubElement(
            choices, "Choice", extras | ({"hotkey": _HOTKEYS[place]} if place < len(_HOTKEYS) else {}), value=title
        )
    SubElement(choices, "Choice", value="Can't tell", alias=CANNOT_TELL, hotkey="0")
    return tostring(view, encoding="unicode")


class PhraseProject:
    """Belongs to `folder`'s project, whose lock the caller holds."""

    def __init__(self, client: LabelStudio, folder: ProjectFolder, manifest: Manifest, layout: Layout) -> None:
        self._client, self._source = client, folder
        self._manifest, self._layout = manifest, layout

    def read(self) -> list[Example]:
        """Every phrase that was asked. Unanswered, it has no answer; skipped or "can't tell", an empty one."""
        if self._manifest.phrase_project is None or self._layout.problem.kind is not Kind.CLASSES:
            return []
        mirror = Mirror(ProjectFolder(self._source.state, self._manifest.phrase_project), self._client)
        # If the project was deleted, its answers live on in the mirror, and the model keeps them.
        if self._exists():
            mirror.sync()
        layout = Layout(_CONTROL, "choices", "phrase", "phrase", (*self._layout.labels, CANNOT_TELL), multiple=True)
        found = read_tasks([*mirror.tasks(annotated=True), *mirror.tasks(annotated=False)], layout)
        unsure = [e for e in found.labelled if CANNOT_TELL in (e.answer or ())] + found.set_aside
        sure = [e for e in found.labelled if CANNOT_TELL not in (e.answer or ())]
        return [*sure, *(replace(example, answer=()) for example in unsure), *found.pool]

    def find(self, source: dict[str, Any]) -> None:
        """Link up again with a phrase project that the state folder does not know, so that its answers count."""
        if self._manifest.phrase_project is None:
            for project in self._client.projects.where(page_size=1000, include="id,description")["results"]:
                if project["description"] == _description(source):
                    self._link(project["id"])

    def add(
        self,
        source: dict[str, Any],
        labelled: Sequence[Example],
        background: Background,
        count: int,
        progress: Progress,
    ) -> int:
        """Create the project if need be. Returns how many phrases there were to add."""
        from winnow.waves import next_phrases  # loads the models

        classes = dict(zip(self._layout.labels, self._layout.names, strict=True))
        phrases = next_phrases(classes, labelled, background, count, Resources(self._source.features, progress))
        if not phrases:
            return 0
        config = {"label_config": phrase_config(self._layout)}
        if not self._exists():
            details = {"title": f"Phrases: {source['title']}"[:50], "description": _description(source)}
            self._link(self._client.projects.create(details | config)["id"])
        number = self._manifest.phrase_project or 0
        with suppress(LabelStudioError):  # new classes; Label Studio refuses to drop one that an answer uses
            self._client.projects.update(number, config)
        shown = contexts(pool_terms([*(example.text for example in labelled), *background.texts]), phrases)
        tasks = [{"phrase": phrase, "contexts": "\n".join(lines)} for phrase, lines in zip(phrases, shown, strict=True)]
        self._client.import_tasks(number, tasks)
        return len(phrases)

    def _link(self, number: int) -> None:
        self._manifest.phrase_project = number
        self._source.save(self._manifest)
        ProjectFolder(self._source.state, number).link_to(self._source)

    def _exists(self) -> bool:
        return bool(self._manifest.phrase_project and self._client.find_project(self._manifest.phrase_project))


def _description(source: dict[str, Any]) -> str:
    return f"Winnow learns project {source['id']} (created {source['created_at'][:19]}) from these phrases."
