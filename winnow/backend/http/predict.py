"""Answers to /predict: "Retrieve predictions", and tasks opened from the table."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.project.knowledge import stored_knowledge
from winnow.backend.project.remembering import memory_of
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.model_store import load_team
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.mirror import Mirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.types import silent
from winnow.formats.studio.config import served_control
from winnow.formats.studio.imported import read_imported
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.learning.learner import Learner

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
    learner = _learner(folder, folder.model_path.stat().st_mtime_ns)
    if learner is None or not config:
        return entries
    control = served_control(config, learner.settings)
    if control.has_open_labels:
        control = control.with_labels(learner.problem.labels)
    client = LabelStudio.of(environment)
    control = control.fetching(UrlTexts(environment, client, folder.path))
    if control.problem != learner.problem:
        return entries
    settings = folder.settings()
    knowledge = stored_knowledge(folder, control, settings)
    manifest, annotated = folder.manifest(), Mirror(folder.path, folder.id, client).tasks(annotated=True)
    blind, has_answers = manifest.blind, any(entry.trained or entry.suggestions for entry in manifest.history[-1:])
    memory = memory_of(read_tasks(annotated, control).labelled, {t["id"]: t for t in annotated}, control, settings)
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
        texts = [control.source.text_of(tasks[place]["data"]) for place in places]
        imported = read_imported(({"id": 0, **tasks[place]} for place in places), control, settings.prelabels).answers
        suggested = learner.suggest(texts, replace(knowledge, imported=imported), memory)
        for place, text, prediction in zip(places, texts, suggested, strict=True):
            if (control.source.by_url and not text) or not (has_answers or prediction.answer):
                continue
            result = write_result(prediction.answer, text, control, tasks[place]["data"])
            entries[place] = {"result": result, "score": prediction.confidence, "model_version": version}
    return entries


@lru_cache(maxsize=4)
def _learner(folder: ProjectFolder, written: int) -> Learner | None:
    team = load_team(folder, silent)
    return team.lead if team else None
