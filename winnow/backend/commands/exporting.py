"""`winnow export`: a project's model as a folder, with its card."""

from __future__ import annotations

import html
import re
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

from winnow import __version__
from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import visiting
from winnow.backend.state import model_store
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.report import Report, project_status
from winnow.backend.studio.client import LabelStudio
from winnow.core import Kind, Progress, WinnowError
from winnow.core.terminal import printable
from winnow.export import portable
from winnow.formats.studio.config import served_layout
from winnow.formats.studio.controls import Layout
from winnow.learning.learner import Learner
from winnow.models.catalogue import encoder_name
from winnow.models.classification.tuning import tune_sentence_encoder

_MARKDOWN = re.compile(r"[][\\`*_~|#$]|:(?=//)|(?<=www)\.")


def export(folder: ProjectFolder, target: Path, all_labels: bool, fine_tune: bool, progress: Progress) -> int:
    """The folder appears whole or not at all. Returns how many tasks the model learned from."""
    status = project_status(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise WinnowError(f"{target} exists already. Name a new or empty folder.")
    learner = model_store.load_learner(folder, progress)
    if learner is None or not learner.trained:
        raise WinnowError(f"Project {folder.id} has no model yet. `winnow status {folder.id}` says what it waits for.")
    config = folder.manifest().label_config
    config = config or LabelStudio.of(Environment.read()).project(folder.id)["label_config"]
    layout = served_layout(config, learner.settings)
    if layout.problem.kind is not learner.problem.kind:
        raise WinnowError("The labeling config has changed since the last round. Export when the next has ended.")
    layout = replace(layout.with_labels(learner.problem.labels), multiple=learner.problem.multiple)
    base, count = learner.model.pretrained, status.trained_on
    try:
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".winnow-export-", dir=target.absolute().parent) as scratch:
            draft = Path(scratch) / "model"
            draft.mkdir()
            if all_labels or fine_tune:
                learner, count, base = _retrained(folder, learner, layout, fine_tune, draft, progress)
            portable.save(draft, layout, learner.settings, learner.model, progress)
            (draft / "label_config.xml").write_text(config, "utf-8", "replace")
            card = _card(status, layout, base, count, all_labels or fine_tune, fine_tune)
            (draft / "README.md").write_text(card, "utf-8", "replace")
            draft.replace(target.absolute())
    except OSError as error:
        raise WinnowError(f"Cannot write {target} ({error.strerror or error}). Choose another folder.") from None
    return count


def _retrained(
    folder: ProjectFolder, last: Learner, layout: Layout, fine_tune: bool, draft: Path, progress: Progress
) -> tuple[Learner, int, str | None]:
    """On every annotation as it is now, the evaluation tasks too. Also returns their number and the model's base."""
    settings, resources, base = last.settings, last.resources, None
    with visiting(Environment.read(), folder.id, progress) as visit:
        labels = ProjectLabels(visit, layout)
        labelled, background = labels.annotated.labelled, labels.background()
    if fine_tune and layout.problem.kind is Kind.SPANS:
        settings = settings.changed(model="fine-tuned")
    elif fine_tune and layout.problem.kind is Kind.CLASSES and labelled:
        base, tuned = encoder_name(Kind.CLASSES, settings, last.multilingual), draft / portable.PRETRAINED
        tune_sentence_encoder(base, layout.problem, labelled, tuned, settings.seed, progress)
        settings, resources = settings.changed(encoder=str(tuned)), replace(resources, cache=None)
    learner = Learner(layout.problem, settings.changed(suggestions="never"), resources)
    learner.multilingual = last.multilingual
    learner.fit(labelled, background)
    if not learner.trained:
        raise WinnowError("The project no longer has enough annotations to train on. Export without options.")
    return learner, len(labelled), base or learner.model.pretrained


def _text(words: str) -> str:
    """Markdown that shows these very words."""
    return _MARKDOWN.sub(r"\\\g<0>", html.escape(printable(words), quote=False))


def _code(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[\w./ -]+", name) else _text(name)


def _card(status: Report, layout: Layout, base: str | None, count: int, retrained: bool, tuned: bool) -> str:
    last, kind = status.last, layout.problem.kind
    quality = "Not measured: too few of the project's randomly drawn tasks were labelled."
    if last and last.interval:
        low, high = last.interval
        quality = (
            f"{status.metric} {last.score:.1f} (95% interval {low:.1f} to {high:.1f}), on {last.evaluated} "
            "tasks that were drawn at random, labelled without suggestions and kept out of training."
        )
        if retrained:
            quality = (
                f"Not measured, since it learned from the evaluation tasks too. The project's last model had {quality}"
            )
    name = Path(base).name if base and Path(base).is_absolute() else base
    tuning = ", fine-tuned" * (tuned and kind is not Kind.TRANSLATION)
    origin = f"{_code(name)}{tuning}. Its licence applies to `pretrained/`." if name else "Nothing pretrained."
    counts = ", ".join(f"{_text(label)} {number:,}" for label, number in status.label_counts.items())
    return f"""# {_text(str(status.title))}

A model of {kind}, exported by Winnow {__version__} on {date.today()} from a Label Studio project.
It fills the control {_code(layout.control)} of `label_config.xml`.

| | |
|---|---|
| Learned from | {count:,} annotated tasks of {status.tasks:,}{", and ticked phrases" * bool(status.phrases)} |
| Labels, with their uses in the project | {counts or "None"} |
| Built on | {origin} |
| Quality | {quality} |

## Use

```sh
winnow predict THIS_FOLDER texts.txt > predictions.json
```

```python
from winnow.api import load

print(load("THIS_FOLDER").predict(["A text."])[0])
```

## Limits

The tasks were chosen for being hard, so label counts say little about the pool. Expect lower quality on texts unlike
the project's. Confidences rank predictions, and are not calibrated. The folder may hold words of the project's texts.
"""
