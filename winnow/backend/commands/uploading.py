"""Sending an exported model's predictions to a project."""

import time
from collections.abc import Mapping, Sequence

from winnow.backend.environment import Environment
from winnow.backend.studio.client import LabelStudio, condition
from winnow.core.types import Prediction, Progress, WinnowError
from winnow.formats.studio.forms import Form, served_form
from winnow.formats.studio.versions import PREDICTED
from winnow.settings import Settings

_UPLOADED = 5000  # at a time; more can hold SQLite's lock for longer than a Submit waits


def upload(
    environment: Environment, project: int, form: Form, rows: Mapping[str, Sequence[Prediction]], progress: Progress
) -> int:
    """Give each unannotated task with one of these texts its prediction. Returns how many got one."""
    client = LabelStudio.of(environment)
    theirs = served_form(client.project(project)["label_config"], Settings(control=",".join(form.names)))
    if theirs.by_url:
        raise WinnowError(f"Project {project} holds the addresses of texts. Import the printed tasks into a new one.")
    version, wanted = f"{PREDICTED}-{time.strftime('%Y%m%d-%H%M%S')}", []
    for page in client.tasks(project, "id,data", [condition("total_annotations", "equal", "Number", 0)]):
        for task in page:
            if found := rows.get((document := theirs.document(task["id"], task["data"])).text):
                result = theirs.write([own.answer for own in found], document, task["data"])
                wanted.append(
                    {"task": task["id"], "result": result, "score": found[0].confidence, "model_version": version}
                )
    created = 0
    for first in range(0, len(wanted), _UPLOADED):
        progress(f"Uploading: {first:,} of {len(wanted):,}")
        if any(control.nested for control in theirs.controls):  # a bulk import drops their paths
            created += sum(bool(client.add_prediction(row)) for row in wanted[first : first + _UPLOADED])
        else:
            created += client.import_predictions(project, wanted[first : first + _UPLOADED])
    if created < len(wanted):
        raise WinnowError(
            f"Label Studio took only {created:,} of {len(wanted):,}. Do the project's labels still fit the model?"
        )
    return created
