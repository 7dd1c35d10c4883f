"""`winnow phrases`: add phrases to a project's linked phrase project."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from winnow.backend import connection
from winnow.backend.client import LabelStudio
from winnow.backend.environment import Environment
from winnow.backend.labels import ProjectLabels
from winnow.backend.phrase_project import CANNOT_TELL
from winnow.backend.state import ProjectFolder
from winnow.core import Kind, Progress, WinnowError
from winnow.formats.config import parse_config, served_layout
from winnow.formats.layout import Layout


@dataclass(frozen=True)
class Asked:
    project: int  # the phrase project
    added: int
    connected: bool  # whether Winnow serves the source project


def ask_phrases(environment: Environment, number: int, budget: int, progress: Progress) -> Asked:
    client, folder = LabelStudio.of(environment), ProjectFolder(environment.state, number)
    project = client.project(number)
    if CANNOT_TELL in project["label_config"]:
        raise WinnowError(_phrase_project_advice(project, folder, budget))
    with folder.between_rounds():
        manifest, settings = folder.manifest_of(project["created_at"]), folder.settings()
        layout = served_layout(project["label_config"], settings)
        if layout.problem.kind is not Kind.CLASSES:
            raise WinnowError(_other_kind_advice(project, layout))
        settings.changed(phrases=budget).check(layout.problem.kind)
        labels = ProjectLabels(environment, client, folder, manifest, layout, progress)
        labels.phrase_project.find(project)
        labels.sync()
        added = labels.phrase_project.add(project, labels.training(), labels.background(), budget, progress)
        connection.watch_phrases(client, environment, manifest)
        return Asked(manifest.phrase_project or 0, added, folder.registered)


def _phrase_project_advice(project: dict[str, Any], folder: ProjectFolder, budget: int) -> str:
    described = re.match(r"Winnow learns project (\d+) ", project["description"] or "")
    source = int(described[1]) if described else folder.source().id
    if source == folder.id:
        return f"Project {folder.id} holds another project's phrases. For more, give that project's number."
    return (
        f"Project {folder.id} holds the phrases of project {source}. For more, run "
        f"`winnow phrases {source} --budget {budget}`."
    )


def _other_kind_advice(project: dict[str, Any], layout: Layout) -> str:
    lead = f"Phrases are for classification, and project {project['id']} labels {layout.problem.kind}."
    for name in sorted(layout.tags or ()):
        with suppress(WinnowError):
            if parse_config(project["label_config"], name).problem.kind is Kind.CLASSES:
                setting = json.dumps({"control": name}, ensure_ascii=False)
                return f"{lead} To have Winnow learn its classes instead, set {setting} under Settings > Model."
    return f"{lead} Label its tasks instead: Winnow puts the most useful first."
