"""A project's learners, stored with the recipe that made them."""

from contextlib import suppress

from winnow.backend.state.folder import ProjectFolder, with_local_files
from winnow.backend.state.records import Recipe
from winnow.core import storage
from winnow.core.text import json_digest
from winnow.core.types import Progress, Snapshot
from winnow.formats.files.resources import load_resources
from winnow.kinds import KINDS
from winnow.kinds.base import Problem
from winnow.learning.team import Team
from winnow.models.encoders import hub
from winnow.models.translation.languages import T5
from winnow.settings import Settings, parse_settings

# Tokens that are encoded in one go: a few seconds' work, so that no round waits for the whole pool.
_ENCODING_SLICE = 6000
_SHAPE_THE_MODEL = {"model", "encoder", "vectors", "split", "languages", "translator", "prefix", "seed"}
_SHAPE_THE_FILTER = ("filter", "pairs", "clusters")


def shape(problem: Problem, settings: Settings) -> str:
    """A model is good to go on from for as long as this stays the same."""
    shaping = settings.model_dump(include=_SHAPE_THE_MODEL)
    return json_digest([problem.kind.name, problem.labels, problem.multiple, shaping])


def new_team(folder: ProjectFolder, problem: Problem, settings: Settings, progress: Progress) -> Team:
    located = with_local_files(settings, folder.state)
    resources = load_resources(located, folder.features, progress)
    return Team([problem], located, resources, _ENCODING_SLICE, multilingual=was_multilingual(folder))


def save_team(folder: ProjectFolder, team: Team, settings: Settings) -> None:
    problem, pretrained = team.lead.problem, team.lead.model.pretrained if team.lead.trained else None
    recipe = Recipe(
        problem=Recipe.Problem(kind=problem.kind.name, labels=list(problem.labels), multiple=problem.multiple),
        settings=settings.model_dump(),
        pretrained=pretrained and pretrained.removeprefix(f"{folder.state / 'files'}/"),
        weights=pretrained and hub.fingerprint(pretrained),
    )
    folder.write_model(team.snapshots() | {"origin": Snapshot({}, recipe.model_dump())})


def load_team(folder: ProjectFolder, progress: Progress) -> Team | None:
    """As it was saved. None if there is none yet, or if it is of no use: the next round writes another."""
    made = _made_under(folder)
    team = made and _restored(new_team(folder, *made, progress), folder)
    if made and not team:
        folder.request_training()
    return team


def resume(folder: ProjectFolder, problem: Problem, settings: Settings, progress: Progress) -> Team:
    """Under these settings, with as much of the last round's as they leave valid."""
    if (made := _made_under(folder)) and shape(*made) == shape(problem, settings):
        same_filter = all(getattr(made[1], key) == getattr(settings, key) for key in _SHAPE_THE_FILTER)
        if team := _restored(new_team(folder, problem, settings, progress), folder, same_filter):
            team.lead.suggests &= made[1].suggestions == settings.suggestions  # so that it is checked again
            return team
    return new_team(folder, problem, settings, progress)


def is_current(folder: ProjectFolder, wanted_shape: str) -> bool:
    made = _made_under(folder)
    return made is not None and shape(*made) == wanted_shape


def stands_in_for_marian(folder: ProjectFolder, settings: Settings) -> bool:
    facts = storage.read_facts(folder.model_path) if settings.languages and not settings.translator else None
    return (facts or {}).get("model", {}).get("engine") == {"name": T5}


def was_multilingual(folder: ProjectFolder) -> bool:
    """A project keeps that encoder through changes of its settings and its pool."""
    return (storage.read_facts(folder.model_path) or {}).get("learner", {}).get("multilingual", False)


def _made_under(folder: ProjectFolder) -> tuple[Problem, Settings] | None:
    """None also if the pretrained model has had its weights replaced since."""
    if not (facts := storage.read_facts(folder.model_path)):
        return None
    recipe = Recipe(**facts["origin"])
    if name := recipe.pretrained:
        local = folder.state / "files" / name
        if hub.fingerprint(str(local) if local.exists() else name) not in (None, recipe.weights):
            return None
    kind = next(kind for kind in KINDS.values() if kind.name == recipe.problem.kind)
    return Problem(kind, tuple(recipe.problem.labels), recipe.problem.multiple), parse_settings(recipe.settings)


def _restored(team: Team, folder: ProjectFolder, with_filter: bool = True) -> Team | None:
    # A KeyError: the release of format 1 could save one kind of network under another's settings.
    with suppress(storage.DamagedFile, KeyError):
        parts = storage.read_snapshots(folder.model_path) or {}
        team.restore({name: part for name, part in parts.items() if with_filter or name != "filter"})
        return team
    return None
