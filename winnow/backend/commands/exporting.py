"""`winnow export`: a project's model as a folder, with its card."""

import tempfile
from dataclasses import replace
from pathlib import Path

from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import visiting
from winnow.backend.state import model_store
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.card import model_card
from winnow.backend.status.report import project_status
from winnow.backend.studio.client import LabelStudio
from winnow.core.types import Progress, WinnowError
from winnow.export import portable
from winnow.formats.studio.config import served_control
from winnow.formats.studio.controls import Control
from winnow.learning.learner import Learner
from winnow.learning.team import Team


def export(
    folder: ProjectFolder, target: Path, all_labels: bool, fine_tune: bool, progress: Progress, onnx: bool = False
) -> int:
    """The folder appears whole or not at all. Returns how many tasks the model learned from."""
    status = project_status(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise WinnowError(f"{target} exists already. Name a new or empty folder.")
    team = model_store.load_team(folder, progress)
    if team is None or not (learner := team.lead).trained:
        lack = "no model that fits its pretrained weights" if team is None and status.trained_on else "no model yet"
        raise WinnowError(f"Project {folder.id} has {lack}. `winnow status {folder.id}` says what it waits for.")
    if onnx:
        from winnow.export.onnx import writing  # slow to import

        writing.check(learner.kind, learner.settings, fine_tune)
    config = folder.manifest().label_config
    config = config or LabelStudio.of(Environment.read()).project(folder.id)["label_config"]
    control = served_control(config, learner.settings)
    if control.kind is not learner.kind:
        raise WinnowError("The labeling config has changed since the last round. Export when the next has ended.")
    if onnx:
        writing.check_source(control)
    control = replace(control.with_labels(learner.problem.labels), multiple=learner.problem.multiple)
    count, tuned = status.trained_on, False
    try:
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".winnow-export-", dir=target.absolute().parent) as scratch:
            draft = Path(scratch) / "model"
            draft.mkdir()
            if all_labels or fine_tune:
                learner, count, tuned = _retrained(folder, learner, control, fine_tune, draft)
            companion = control.kind.companion(learner.features)
            # No other runtime rounds as int8 does here, and predict.py must answer as its folder does.
            precision = "float32" if onnx else learner.features.precision or "float32"
            portable.save(draft, control, learner.settings, learner.model, progress, companion, precision)
            if onnx:
                writing.add(draft, control, learner.settings, learner.model.snapshot(), progress)
            (draft / "label_config.xml").write_text(config, "utf-8", "replace")
            untuned = team.settings.changed(model=learner.settings.model)
            base = control.kind.download(untuned, team.features) if tuned else learner.model.pretrained
            card = model_card(status, control, base, count, all_labels or fine_tune, tuned, companion, onnx)
            (draft / "README.md").write_text(card, "utf-8", "replace")
            draft.replace(target.absolute())
    except OSError as error:
        raise WinnowError(f"Cannot write {target} ({error.strerror or error}). Choose another folder.") from None
    return count


def _retrained(
    folder: ProjectFolder, last: Learner, control: Control, fine_tune: bool, draft: Path
) -> tuple[Learner, int, bool]:
    """On every annotation as it is now, the evaluation tasks too. Also returns their number, and if it is tuned."""
    with visiting(Environment.read(), folder.id, last.resources.progress) as visit:
        labels = ProjectLabels(visit, control)
        lesson, pool = replace(labels.lesson(), labels=labels.annotated.labelled), labels.teachable()
    tuning = control.problem, last.settings, lesson.labels, last.features, draft / portable.PRETRAINED
    tuned = control.kind.tuned(*tuning) if fine_tune and lesson.labels else None
    settings = (tuned or last.settings).changed(suggestions="never")
    resources = replace(last.resources, cache=draft.parent / "features") if tuned else last.resources
    team = Team([control.problem], settings, resources, multilingual=last.features.multilingual)
    team.features.larger, team.keeps_encoders = None if tuned else last.features.larger, True
    team.features.precision = "float32" if tuned else last.features.precision
    team.fit([lesson], pool)
    if not team.lead.trained:
        raise WinnowError("The project no longer has enough annotations to train on. Export without options.")
    return team.lead, len(lesson.labels), tuned is not None
