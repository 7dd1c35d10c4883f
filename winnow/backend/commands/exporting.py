"""`winnow export`: a project's model as a folder, with its card."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.serving import project_form
from winnow.backend.project.visit import visiting
from winnow.backend.state import model_store
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.card import Part, model_card
from winnow.backend.status.report import project_status
from winnow.backend.studio.client import LabelStudio
from winnow.core.types import Document, Progress, WinnowError
from winnow.export import portable
from winnow.formats.studio.forms import Form
from winnow.learning.learner import Learner, Lesson
from winnow.learning.team import Team
from winnow.selection.pools import distinct_texts


def export(
    folder: ProjectFolder, target: Path, all_labels: bool, fine_tune: bool, progress: Progress, onnx: bool = False
) -> tuple[int, list[str]]:
    """The folder appears whole or not at all. Returns how many tasks the first model learned from, and notes."""
    status = project_status(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise WinnowError(f"{target} exists already. Name a new or empty folder.")
    team = model_store.load_team(folder, progress)
    if team is None or not team.lead.trained:
        lack = "no model that fits its pretrained weights" if team is None and status.trained_on else "no model yet"
        lack += f" for its first control, {status.control!r}" * bool(team and team.trained)
        raise WinnowError(f"Project {folder.id} has {lack}. `winnow status {folder.id}` says what it waits for.")
    config = folder.manifest().label_config
    config = config or LabelStudio.of(Environment.read()).project(folder.id)["label_config"]
    form = _as_learned(project_form(folder, config, team.settings), team)
    ready, notes = _ready(form, team)
    if onnx:
        from winnow.export.onnx import writing  # slow to import

        for place in ready:
            writing.check(team.learners[place].kind, team.learners[place].settings, fine_tune)
            writing.check_source(form.controls[place], form.first)
    reports = {own.control: own for own in status.each}
    parts, copies, graphs = list[Part](), dict[Path, str](), dict[object, Any]()
    try:
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".winnow-export-", dir=target.absolute().parent) as scratch:
            draft = Path(scratch) / "model"
            draft.mkdir()
            lessons = _lessons(folder, form, progress) if all_labels or fine_tune else []
            for place in ready:
                control, last = form.controls[place], team.learners[place]
                report = reports.get(control.name, status)
                learner, count, tuned = last, report.trained_on, False
                if lessons:
                    tuning = draft / portable.folder_for(portable.PRETRAINED, len(parts)) if fine_tune else None
                    (learner, tuned), count = _retrained(last, *lessons[place], tuning), len(lessons[place][0].labels)
                companion = control.kind.companion(learner.features)
                # No other runtime rounds as int8 does here, and predict.py must answer as its folder does.
                precision = "float32" if onnx else learner.features.precision or "float32"
                model = learner.settings, learner.model
                saved = portable.save(draft, control, *model, progress, companion, precision, copies)
                if onnx:
                    writing.add(draft, control, learner.settings, learner.model.snapshot(), progress, graphs)
                untuned = last.settings.changed(model=learner.settings.model)
                base = control.kind.download(untuned, team.features) if tuned else learner.model.pretrained
                parts.append(Part(report, control, saved, base, companion, count, tuned))
            (draft / "label_config.xml").write_text(config, "utf-8", "replace")
            (draft / "README.md").write_text(model_card(parts, bool(lessons), onnx), "utf-8", "replace")
            draft.replace(target.absolute())
    except OSError as error:
        raise WinnowError(f"Cannot write {target} ({error.strerror or error}). Choose another folder.") from None
    return parts[0].tasks, notes


def _ready(form: Form, team: Team) -> tuple[list[int], list[str]]:
    """The controls that go into the folder, and notes. A model learns no blank, so it would set a flag on any text."""
    trained = [place for place, learner in enumerate(team.learners) if learner.trained]
    blank = [place for place in trained if team.learners[place].is_optional and not team.learners[place].suggests]
    ready = [place for place in trained if not place or place not in blank]
    for _ in trained:  # the longest that a chain of conditions can be
        ready = [place for place in ready if not place or set(form.gates(place)) <= set(ready)]
    notes = [
        f"People mostly leave {form.names[place]!r} blank, but its model answers every text."
        + f" So it is left out. To export it alone, set control={form.names[place]}." * bool(place)
        for place in blank
    ]
    if lacking := [name for place, name in enumerate(form.names) if place not in (*ready, *blank)]:
        notes.append(f"Left out, for want of a model for it or for the answer that shows it: {', '.join(lacking)}.")
    return ready, notes


def _as_learned(form: Form, team: Team) -> Form:
    if [control.kind for control in form.controls] != [problem.kind for problem in team.problems]:
        raise WinnowError("The labeling config has changed since the last round. Export when the next has ended.")
    return Form(
        tuple(
            replace(control.with_labels(own.labels), multiple=control.multiple if control.per_region else own.multiple)
            for control, own in zip(form.controls, team.problems, strict=True)
        )
    )


def _lessons(folder: ProjectFolder, form: Form, progress: Progress) -> list[tuple[Lesson, list[Document]]]:
    """For each control: every annotation as it is now, the evaluation tasks too, and its pool."""
    with visiting(Environment.read(), folder.id, progress) as visit:
        labels = ProjectLabels(visit, form)
        pool = labels.teachable()
        return [
            (replace(own.lesson(), labels=own.annotated.labelled), distinct_texts(d.read_by(own.place) for d in pool))
            for own in labels.each
        ]


def _retrained(last: Learner, lesson: Lesson, pool: Sequence[Document], tuning: Path | None) -> tuple[Learner, bool]:
    """With `tuning`, the encoder learns too, and may be left in that folder. Also returns whether it did."""
    tuned, resources = None, last.resources
    if tuning and lesson.labels:
        tuned = last.kind.tuned(last.problem, last.settings, lesson.labels, last.features, tuning)
        resources = replace(resources, cache=tuning.parent.parent / "features") if tuned else resources
    settings = (tuned or last.settings).changed(suggestions="never")
    team = Team([last.problem], settings, resources, multilingual=last.features.multilingual)
    team.features.larger, team.keeps_encoders = None if tuned else last.features.larger, True
    team.features.precision = "float32" if tuned else last.features.precision
    team.fit([lesson], pool)
    if not team.lead.trained:
        raise WinnowError("The project no longer has enough annotations to train on. Export without options.")
    return team.lead, tuned is not None
