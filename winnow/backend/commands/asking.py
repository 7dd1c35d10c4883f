"""`winnow phrases`: add phrases to a project's linked phrase project."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.next_step import next_step
from winnow.backend.project.phrase_project import described_source
from winnow.backend.project.serving import project_form
from winnow.backend.project.visit import visiting
from winnow.backend.queue import connection
from winnow.backend.state.folder import ProjectFolder
from winnow.core.types import Progress, WinnowError
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.phrase_tasks import CANNOT_TELL
from winnow.teachers.first_step import Step


@dataclass(frozen=True)
class Asked:
    project: int  # the phrase project
    wanted: int
    added: int
    connected: bool  # whether Winnow serves the source project
    step: Step | None


def ask_phrases(environment: Environment, number: int, budget: int | None, progress: Progress) -> Asked:
    """Without a `budget`, one wave, which more follow for as long as phrases are the better step."""
    with visiting(environment, number, progress) as visit:
        project = visit.project
        if CANNOT_TELL in project["label_config"]:
            raise WinnowError(_phrase_project_advice(project, visit.folder, budget))
        form = project_form(visit.folder, project["label_config"])
        if not form.phrased:
            raise WinnowError(_other_kind_advice(project, form.first))
        labels = ProjectLabels(visit)
        labels.find_phrases()
        wanted = budget or labels.phrased.control.kind.wave_size(len(labels.phrases.asked))
        added = labels.add_phrases(wanted)
        if not labels.phrases.asked:
            raise WinnowError("The unlabelled texts hold no phrase that is worth asking. Import more, or label them.")
        visit.manifest.phrases_follow = budget is None
        connection.watch_phrases(visit)
        linked = visit.manifest.phrase_project or 0
        return Asked(linked, wanted, added, visit.folder.registered, next_step(visit, labels))


def _phrase_project_advice(project: dict[str, Any], folder: ProjectFolder, budget: int | None) -> str:
    source = described_source(project) or folder.source().id
    if source == folder.id:
        return f"Project {folder.id} holds another project's phrases. For more, give that project's number."
    command = f"winnow phrases {source}" + f" --budget {budget}" * bool(budget)
    return f"Project {folder.id} holds the phrases of project {source}. For more, run `{command}`."


def _other_kind_advice(project: dict[str, Any], control: Control) -> str:
    lead = f"Phrases are for classes and spans, and project {project['id']} is for {control.kind}."
    for name in sorted(control.around.tags or ()):
        with suppress(WinnowError):
            if parse_config(project["label_config"], name).kind.takes_phrases:
                setting = json.dumps({"control": name}, ensure_ascii=False)
                return f"{lead} To have Winnow learn its labels instead, set {setting} under Settings > Model."
    return f"{lead} Label its tasks instead: Winnow puts the most useful first."
