"""The commands that take a model away, and use it."""

import json
from pathlib import Path

import click

from winnow.backend.environment import Environment
from winnow.cli.common import FILE, ProgressLine, echo, project_argument, report_unlearned
from winnow.core.storage import state_folder
from winnow.core.types import Document
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.forms import Form
from winnow.formats.studio.sources import Json
from winnow.formats.studio.versions import PREDICTED


@click.command()
@project_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--all-labels", is_flag=True, help="Train again first, on every label: the evaluation tasks too.")
@click.option("--fine-tune", is_flag=True, help="The same, and the encoder learns too. Slow without a GPU.")
@click.option("--onnx", is_flag=True, help="Add a script that runs a tagger or classifier without torch or Winnow.")
def export(project: int, folder: Path, all_labels: bool, fine_tune: bool, onnx: bool) -> None:
    """Write a project's model to a folder that works on its own."""
    from winnow.backend.commands import exporting
    from winnow.backend.state.folder import ProjectFolder

    progress = ProgressLine()
    count, notes = exporting.export(
        ProjectFolder(state_folder(), project), folder, all_labels, fine_tune, progress, onnx
    )
    progress.say("Done.")
    echo(
        f"{folder} holds a model of {count:,} labelled tasks. Its README.md says how good it is, and how to use it.",
        *notes,
    )


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=FILE)
@click.option("--upload", type=click.IntRange(min=1), metavar="PROJECT", help="Add them to that project's own tasks.")
def predict(folder: Path, file: Path, upload: int | None) -> None:
    """Label a file with an exported model.

    Prints its texts as Label Studio tasks with predictions, ready to import.
    """
    from winnow.backend.commands import uploading
    from winnow.export import portable

    environment, progress = Environment.read() if upload else None, ProgressLine()
    model = portable.load(folder)
    form = model.form
    dataset = read_dataset(file, form.first, texts_only=True)
    examples = sorted([*dataset.tasks.pool, *dataset.tasks.set_aside], key=lambda example: example.id)
    for line in report_unlearned(dataset.tasks.notes, "No prediction for"):
        progress.say(f"{file}: {line}")
    data = [dataset.data.get(example.id) or form.first.source.data_for(example.text) for example in examples]
    documents = [_with_the_others(example, own, form) for example, own in zip(examples, data, strict=True)]
    for place, control in enumerate(form.controls):
        if lacking := sum(bool(one.read_by(0).text and not one.read_by(place).text) for one in documents):
            progress.say(f"{file}: {lacking:,} task(s) lack {control.source.field.strip()!r}, for {control.name!r}.")
    distinct = list({document.text: document for document in documents}.values())
    found = dict(zip((document.text for document in distinct), model.predict(distinct, progress), strict=True))
    if environment and upload:
        created = uploading.upload(environment, upload, form, found, progress)
        progress.say(
            f"Added predictions to {created:,} tasks of project {upload}: the unannotated ones with these texts."
        )
        return
    tasks = []
    for document, own in zip(documents, data, strict=True):
        offering = dataset.data.get(document.id) if all(c.offered(own) for c in form.controls if c.labels) else None
        result = form.write([prediction.answer for prediction in found[document.text]], document, offering)
        row = {"result": result, "score": found[document.text][0].confidence, "model_version": PREDICTED}
        tasks.append(json.dumps({"data": own, "predictions": [row] if document.text else []}))
    progress.say(f"Labelled {len(tasks):,} texts.")
    click.echo("[\n" + ",\n".join(tasks) + "\n]")


def _with_the_others(example: Document, data: Json, form: Form) -> Document:
    sources = [control.source for control in form.controls]
    return Document.of(example.id, [example.text if own == sources[0] else own.text_of(data) for own in sources])


COMMANDS = [export, predict]
