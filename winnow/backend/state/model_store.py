"""A project's learner, stored with the recipe that made it."""

from __future__ import annotations

from contextlib import suppress

from winnow.backend.state.folder import ProjectFolder, with_local_files
from winnow.backend.state.records import Recipe
from winnow.core import Kind, Problem, Progress, Resources, Snapshot, storage
from winnow.core.text import json_digest
from winnow.formats.files.resources import load_resources
from winnow.learning.learner import Learner
from winnow.settings import LSTM, Settings, parse_settings

# Tokens that are encoded in one go: a few seconds' work, so that no round waits for the whole pool.
_ENCODING_SLICE = 6000
_SHAPE_THE_MODEL = {"model", "encoder", "vectors", "split", "languages", "translator", "prefix", "seed"}
_SHAPE_THE_FILTER = ("filter", "pairs", "clusters")


def shape(problem: Problem, settings: Settings) -> str:
    """A model is good to go on from for as long as this stays the same."""
    return json_digest([problem.kind, problem.labels, problem.multiple, settings.model_dump(include=_SHAPE_THE_MODEL)])


def new_learner(folder: ProjectFolder, problem: Problem, settings: Settings, progress: Progress) -> Learner:
    located = with_local_files(settings, folder.state)
    return Learner(problem, located, load_resources(located, folder.features, progress), _ENCODING_SLICE)


def untrained_learner(folder: ProjectFolder, problem: Problem) -> Learner:
    """One that needs no file and no download: the last resort for keeping a queue filled."""
    settings = Settings(translator=LSTM) if problem.kind is Kind.TRANSLATION else Settings()
    return Learner(problem, settings, Resources(folder.features))


def save_learner(folder: ProjectFolder, learner: Learner, settings: Settings) -> None:
    problem = learner.problem
    stored = Recipe.Problem(kind=problem.kind, labels=list(problem.labels), multiple=problem.multiple)
    recipe = Recipe(problem=stored, settings=settings.model_dump())
    folder.write_model(learner.snapshots() | {"origin": Snapshot({}, recipe.model_dump())})


def load_learner(folder: ProjectFolder, progress: Progress) -> Learner | None:
    """As it was saved. None if there is none yet, or if it is of no use: the next round writes another."""
    made = _made_under(folder)
    return made and _restored(new_learner(folder, *made, progress), folder)


def resume(folder: ProjectFolder, problem: Problem, settings: Settings, progress: Progress) -> Learner:
    """Under these settings, with as much of the last round's as they leave valid."""
    learner, made = new_learner(folder, problem, settings, progress), _made_under(folder)
    if made and shape(*made) == shape(problem, settings):
        same_filter = all(getattr(made[1], key) == getattr(settings, key) for key in _SHAPE_THE_FILTER)
        learner = _restored(learner, folder, same_filter) or new_learner(folder, problem, settings, progress)
        learner.suggests &= made[1].suggestions == settings.suggestions
    learner.multilingual |= was_multilingual(folder)
    return learner


def is_current(folder: ProjectFolder, wanted_shape: str) -> bool:
    made = _made_under(folder)
    return made is not None and shape(*made) == wanted_shape


def stands_in_for_marian(folder: ProjectFolder, settings: Settings) -> bool:
    if not settings.languages or settings.translator:
        return False
    engine = (storage.read_facts(folder.model_path) or {}).get("model", {}).get("engine", {})
    return engine.get("name", "").endswith("t5-small")


def was_multilingual(folder: ProjectFolder) -> bool:
    """A project keeps that encoder through changes of its settings and its pool."""
    return (storage.read_facts(folder.model_path) or {}).get("learner", {}).get("multilingual", False)


def _made_under(folder: ProjectFolder) -> tuple[Problem, Settings] | None:
    if not (facts := storage.read_facts(folder.model_path)):
        return None
    recipe = Recipe(**facts["origin"])
    problem = Problem(Kind(recipe.problem.kind), tuple(recipe.problem.labels), recipe.problem.multiple)
    return problem, parse_settings(recipe.settings)


def _restored(learner: Learner, folder: ProjectFolder, with_filter: bool = True) -> Learner | None:
    # A KeyError: the release of format 1 could save one kind of network under another's settings.
    with suppress(storage.DamagedFile, KeyError):
        parts = storage.read_snapshots(folder.model_path) or {}
        learner.restore({name: part for name, part in parts.items() if with_filter or name != "filter"})
        return learner
    return None
