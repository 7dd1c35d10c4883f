"""`winnow phrases`: add phrases to a project's linked phrase project."""

from __future__ import annotations

from dataclasses import dataclass

from winnow.backend import connection
from winnow.backend.client import LabelStudio
from winnow.backend.environment import Environment
from winnow.backend.labels import ProjectLabels
from winnow.backend.state import ProjectFolder
from winnow.core import Progress
from winnow.formats.config import served_layout


@dataclass(frozen=True)
class Asked:
    project: int  # the phrase project
    added: int
    connected: bool  # whether Winnow serves the source project


def ask_phrases(environment: Environment, number: int, budget: int, progress: Progress) -> Asked:
    client, folder = LabelStudio.of(environment), ProjectFolder(environment.state, number)
    project = client.project(number)
    with folder.between_rounds():
        manifest, settings = folder.manifest_of(project["created_at"]), folder.settings()
        layout = served_layout(project["label_config"], settings)
        settings.changed(phrases=budget).check(layout.problem.kind)
        labels = ProjectLabels(environment, client, folder, manifest, layout, progress)
        labels.phrase_project.find(project)
        labels.sync()
        added = labels.phrase_project.add(project, labels.training(), labels.background(), budget, progress)
        connection.watch_phrases(client, environment, manifest)
        return Asked(manifest.phrase_project or 0, added, folder.registered)
