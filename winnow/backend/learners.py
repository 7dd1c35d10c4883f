"""A project's learner, stored with the settings that it was trained under."""

from __future__ import annotations

from dataclasses import asdict

from winnow import storage
from winnow.backend.state import ProjectFolder, with_local_files
from winnow.core import Kind, Problem, Progress, Resources, Snapshot
from winnow.formats.resources import load_resources
from winnow.rounds import Learner
from winnow.settings import LSTM, Settings, parse_settings

# Tokens that are encoded in one go: a few seconds' work, so that no round waits for the whole pool.
_ENCODING_SLICE = 6000


def new_learner(folder: ProjectFolder, problem: Problem, settings: Settings, progress: Progress) -> Learner:
    located = with_local_files(settings, folder.state)
    return Learner(problem, located, load_resources(located, folder.features, progress), _ENCODING_SLICE)


def untrained_learner(folder: ProjectFolder, problem: Problem) -> Learner:
    """One that needs no file and no download: the last resort for keeping a queue filled."""
    settings = Settings(translator=LSTM) if problem.kind is Kind.TRANSLATION else Settings()
    return Learner(problem, settings, Resources(folder.features))


def save_learner(folder: ProjectFolder, learner: Learner, settings: Settings) -> None:
    origin = {"problem": asdict(learner.problem), "settings": settings.model_dump(exclude_unset=True)}
    storage.write_snapshots(folder.model_path, learner.snapshots() | {"origin": Snapshot({}, origin)})


def load_learner(folder: ProjectFolder, progress: Progress) -> Learner | None:
    """None if there is none yet, or if its file is damaged: the next round writes another."""
    try:
        parts = storage.read_snapshots(folder.model_path)
    except storage.DamagedFile:
        return None
    if parts is None:
        return None
    stored, settings = parts["origin"].facts["problem"], parse_settings(parts["origin"].facts["settings"])
    problem = Problem(Kind(stored["kind"]), tuple(stored["labels"]), stored["multiple"])
    learner = new_learner(folder, problem, settings, progress)
    learner.restore(parts)
    return learner


def stands_in_for_marian(folder: ProjectFolder, settings: Settings) -> bool:
    if not settings.languages or settings.translator:
        return False
    engine = (storage.read_facts(folder.model_path) or {}).get("model", {}).get("engine", {})
    return engine.get("name", "").endswith("t5-small")


def was_multilingual(folder: ProjectFolder) -> bool:
    """A project keeps that encoder through changes of its settings and its pool."""
    return (storage.read_facts(folder.model_path) or {}).get("learner", {}).get("multilingual", False)
