"""Answers to /predict: "Retrieve predictions", and tasks opened from the table."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.project.knowledge import stored_knowledge
from winnow.backend.project.remembering import memories_of
from winnow.backend.project.serving import project_form
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.model_store import load_team
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import Mirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.types import silent
from winnow.formats.studio.imported import read_imported
from winnow.formats.studio.tasks import read_for_all
from winnow.learning.team import Team

# Label Studio waits 100 s for the whole selection, and then stores it row by row.
_MOST_TASKS = 500
_SECONDS = 45.0
_CHUNK = 16


def retrieve(
    environment: Environment,
    folder: ProjectFolder,
    tasks: Sequence[Mapping[str, Any]],
    config: str | None,
    version: str,
) -> list[Any]:
    """One entry a task, in order. An empty list in a task's place stores nothing, so it can be asked for again."""
    deadline = time.monotonic() + _SECONDS
    entries: list[Any] = [[] for _ in tasks]
    team = _team(folder, folder.model_path.stat().st_mtime_ns)
    if team is None or not config:
        return entries
    client = LabelStudio.of(environment)
    form = project_form(folder, config, team.settings).with_labels(team.problems)
    form = form.fetching(UrlTexts(environment, client, folder.path))
    if form.problems != team.problems:
        return entries
    settings = folder.settings()
    given = [stored_knowledge(folder, control, settings, form.vocabulary) for control in form.controls]
    manifest, annotated = folder.manifest(), Mirror(folder.path, folder.id, client).tasks(annotated=True)
    blind = manifest.blind
    has_answers = any(own.trained or own.suggestions for last in manifest.history[-1:] for own in last.of_each)
    memories = memories_of(read_for_all(annotated, form), {task["id"]: task for task in annotated}, form, settings)
    wanted = [
        place
        for place, task in enumerate(tasks)
        # A second annotator would be shown what the model learned from the first.
        if task.get("id") not in blind and (task.get("is_labeled") or not task.get("total_annotations"))
    ][:_MOST_TASKS]
    for first in range(0, len(wanted), _CHUNK):
        if time.monotonic() > deadline:
            break
        places = wanted[first : first + _CHUNK]
        some = [{"id": 0, **tasks[place]} for place in places]
        documents = [form.document(0, task["data"]) for task in some]
        knowledge = [
            replace(own, imported=read_imported(some, control, settings.prelabels).answers)
            for own, control in zip(given, form.controls, strict=True)
        ]
        for place, document, own in zip(places, documents, team.suggest(documents, knowledge, memories), strict=True):
            if (form.by_url and not document.text) or not (has_answers or any(one.answer for one in own)):
                continue
            result = form.write([one.answer for one in own], document, tasks[place]["data"])
            entries[place] = {"result": result, "score": own[0].confidence, "model_version": version}
    return entries


@lru_cache(maxsize=4)
def _team(folder: ProjectFolder, written: int) -> Team | None:
    return load_team(folder, silent)
