"""A project's names, descriptions and terms. Where a file is bad, the last good one keeps running."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winnow.backend.project.visit import Visit
from winnow.backend.state.folder import ProjectFolder, local_file
from winnow.core.knowledge import Knowledge
from winnow.core.text import digest, json_digest
from winnow.core.types import WinnowError
from winnow.formats.files.knowledge import assembled, file_text, own_part, slow_patterns
from winnow.formats.studio.controls import Control
from winnow.settings import KNOWLEDGE_FILES, Settings


@dataclass(frozen=True)
class ProjectKnowledge:
    knowledge: Knowledge
    digest: str | None  # of what is in use; None if nothing is known, as in a manifest from before anything could be
    file_problems: list[str]

    @property
    def problems(self) -> list[str]:
        """A pattern shows that it is slow only while it runs, so ask after a round."""
        return [*self.file_problems, *slow_patterns(self.knowledge)]


@dataclass(frozen=True)
class _Reading:
    of: object  # all that it depends on
    content: Any = None
    error: str | None = None


# The latest only, for each project, control, setting and whether it is the file or its copy: a term list is large.
_readings: dict[tuple[Path, str, str, bool], _Reading] = {}


def project_knowledge(visit: Visit, control: Control, vocabulary: Control | None = None) -> ProjectKnowledge:
    """The files may also name the labels of the `vocabulary`, which are other controls'."""
    return _gathered(visit.folder, control, vocabulary or control, visit.settings, keep=True)


def stored_knowledge(
    folder: ProjectFolder, control: Control, settings: Settings, vocabulary: Control | None = None
) -> Knowledge:
    """The same without the project's lock. It writes nothing."""
    return _gathered(folder, control, vocabulary or control, settings, keep=False).knowledge


def stored_file(key: str, name: str, state: Path) -> Path:
    if not os.path.isfile(path := local_file(key, name, state)):
        raise WinnowError(
            f"The {key} file {name} is not in {path.parent}. Run `winnow connect` with --set {key}=FILE, and with "
            "WINNOW_STATE_DIR as it is for `winnow serve`."
        )
    return path


def _gathered(
    folder: ProjectFolder, control: Control, vocabulary: Control, settings: Settings, keep: bool
) -> ProjectKnowledge:
    files, texts, problems = {}, {}, []
    for key in KNOWLEDGE_FILES:
        good = None
        if name := getattr(settings, key):
            try:
                good, files[key] = _read(
                    folder, key, stored_file(key, name, folder.state), control, vocabulary, settings
                )
                texts[key] = good
            except WinnowError as error:
                with suppress(WinnowError):
                    texts[key], files[key] = _read(folder, key, folder.last_good(key), control, vocabulary, settings)
                problems.append(f"{error}{' Meanwhile, the last good file is used.' * (key in files)}")
        if keep and (good or not name):
            folder.keep_last_good(key, good)
    knowledge, terms = assembled(control, files), texts.get("terms")
    known = [knowledge.names, knowledge.descriptions, terms and digest(terms).hex()]
    return ProjectKnowledge(knowledge, json_digest(known) if any(known) else None, problems)


def _read(
    folder: ProjectFolder, key: str, path: Path, control: Control, vocabulary: Control, settings: Settings
) -> tuple[str, Any]:
    """The file's text and its content. A copy was good once, so it outlives a label that has left the config."""
    text, is_copy = file_text(path), path == folder.last_good(key)
    slot, how = (folder.path, control.name, key, is_copy), (settings.split, not is_copy, settings.translates)
    of = path, digest(text), control.type, control.labels, control.titles, vocabulary.labels, how
    if (reading := _readings.get(slot)) is None or reading.of != of:
        try:
            reading = _Reading(of, own_part(key, Path(path.name), text, control, vocabulary, *how))
        except WinnowError as error:
            reading = _Reading(of, error=str(error))
        _readings[slot] = reading
    if reading.error:
        raise WinnowError(reading.error)
    return text, reading.content
