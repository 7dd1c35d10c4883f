"""A project's learners, stored with the recipe that made them."""

from collections.abc import Sequence
from contextlib import suppress

from winnow.backend.state.folder import ProjectFolder, with_local_files
from winnow.backend.state.records import Recipe
from winnow.core import storage
from winnow.core.text import json_digest
from winnow.core.types import Progress, Snapshot
from winnow.formats.files.resources import load_resources
from winnow.kinds import KINDS
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner
from winnow.learning.team import Team
from winnow.models.encoders import hub
from winnow.models.translation.languages import T5
from winnow.settings import Settings, parse_settings

# Tokens that are encoded in one go: a few seconds' work, so that no round waits for the whole pool.
_ENCODING_SLICE = 6000
_SHAPE_THE_MODEL = {"model", "encoder", "vectors", "split", "languages", "translator", "prefix", "seed"}
_SHAPE_THE_FILTER = ("filter", "pairs", "clusters", "sets_clusters")


def shape(problems: Sequence[Problem], settings: Settings) -> str:
    """Models are good to go on from for as long as this stays the same."""
    asked = [fact for problem in problems for fact in (problem.kind.name, problem.labels, problem.multiple)]
    return json_digest([*asked, settings.model_dump(include=_SHAPE_THE_MODEL)])


def new_team(folder: ProjectFolder, problems: Sequence[Problem], settings: Settings, progress: Progress) -> Team:
    located = with_local_files(settings, folder.state)
    resources = load_resources(located, folder.features, progress)
    return Team(problems, located, resources, _ENCODING_SLICE, multilingual=was_multilingual(folder))


def save_team(folder: ProjectFolder, team: Team, settings: Settings) -> None:
    first, *others = (_part(folder, learner) for learner in team.learners)
    recipe = Recipe(**dict(first), settings=settings.model_dump(), others=others)
    folder.write_model(team.snapshots() | {"origin": Snapshot({}, recipe.model_dump())})


def _part(folder: ProjectFolder, learner: Learner) -> Recipe.Part:
    problem, pretrained = learner.problem, learner.model.pretrained if learner.trained else None
    return Recipe.Part(
        problem=Recipe.Problem(kind=problem.kind.name, labels=list(problem.labels), multiple=problem.multiple),
        pretrained=pretrained and pretrained.removeprefix(f"{folder.state / 'files'}/"),
        weights=pretrained and hub.fingerprint(pretrained),
    )


def load_team(folder: ProjectFolder, progress: Progress) -> Team | None:
    """As it was saved. None if there is none yet, or if it is of no use: the next round writes another."""
    made = _made_under(folder)
    team = made and _restored(new_team(folder, *made, progress), folder)
    if made and not team:
        folder.request_training()
    return team


def resume(folder: ProjectFolder, problems: Sequence[Problem], settings: Settings, progress: Progress) -> Team:
    """Under these settings, with as much of the last round's as they leave valid."""
    if (made := _made_under(folder)) and shape(*made) == shape(problems, settings):
        same_filter = all(getattr(made[1], key) == getattr(settings, key) for key in _SHAPE_THE_FILTER)
        if team := _restored(new_team(folder, problems, settings, progress), folder, same_filter):
            if made[1].suggestions != settings.suggestions:
                team.start_afresh()
                for learner in team.learners:
                    learner.suggests = False  # so that it is checked again
            return team
    return new_team(folder, problems, settings, progress)


def is_current(folder: ProjectFolder, wanted_shape: str) -> bool:
    made = _made_under(folder)
    return made is not None and shape(*made) == wanted_shape


def stands_in_for_marian(folder: ProjectFolder, settings: Settings) -> bool:
    facts = storage.read_facts(folder.model_path) if settings.languages and not settings.translator else None
    return (facts or {}).get("model", {}).get("engine") == {"name": T5}


def was_multilingual(folder: ProjectFolder) -> bool:
    """A project keeps that encoder through changes of its settings and its pool."""
    return (storage.read_facts(folder.model_path) or {}).get("learner", {}).get("multilingual", False)


def _made_under(folder: ProjectFolder) -> tuple[list[Problem], Settings] | None:
    """None also if the pretrained model has had its weights replaced since."""
    if not (facts := storage.read_facts(folder.model_path)):
        return None
    recipe = Recipe(**facts["origin"])
    for part in recipe.parts:
        if name := part.pretrained:
            local = folder.state / "files" / name
            if hub.fingerprint(str(local) if local.exists() else name) not in (None, part.weights):
                return None
    kinds, asked = {kind.name: kind for kind in KINDS.values()}, [part.problem for part in recipe.parts]
    return [Problem(kinds[one.kind], tuple(one.labels), one.multiple) for one in asked], parse_settings(recipe.settings)


def _restored(team: Team, folder: ProjectFolder, with_filter: bool = True) -> Team | None:
    # A KeyError: the release of format 1 could save one kind of network under another's settings.
    with suppress(storage.DamagedFile, KeyError):
        parts = storage.read_snapshots(folder.model_path) or {}
        team.restore({name: part for name, part in parts.items() if with_filter or not name.startswith("filter")})
        return team
    return None
