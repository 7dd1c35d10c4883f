"""What stands in the way of an offer, whatever the model can do."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from typing import Any

from winnow.backend.project.labels import ProjectLabels
from winnow.formats.studio.authors import submitted_by_people
from winnow.settings import ALL_CONTROLS

_FEWEST_PAIRS = 10


def written_answers(labels: ProjectLabels) -> str | None:
    if labels.form.has_labels:
        return None
    return (
        "Winnow does not label a translation project by itself: two good translations differ, so no audit could tell "
        "how many are wrong. Let people correct its drafts."
    )


def other_controls(labels: ProjectLabels) -> str | None:
    unserved = [name for name in labels.form.first.around.unserved if name not in labels.form.names]
    used = (
        (None if region.get("type") == "relation" else region.get("from_name"), number)
        for number, task in labels.tasks.items()
        for annotation in submitted_by_people(task)
        for region in annotation["result"] or []
        if isinstance(region, Mapping) and (region.get("from_name") in unserved or region.get("type") == "relation")
    )
    if (found := next(used, None)) is None:
        return None
    name, number = found
    asked, remedy = f"the control {name!r}" if name else "relations", "Ask that question in a project of its own."
    if name in labels.form.left_out:
        remedy = f"Set control={ALL_CONTROLS} to serve it too."
    return (
        f"People also answer {asked} (as on task {number}), and Winnow serves only {labels.form.called}. Its "
        f"tasks would look finished without that answer. {remedy}"
    )


def overlap(project: Mapping[str, Any]) -> str | None:
    if (wanted := project["maximum_annotations"] or 1) == 1:
        return None
    return (
        f"This project asks for {wanted} annotations a task, so Winnow's one would not finish its tasks, and Label "
        "Studio would serve them before all others. `winnow dataset` takes an offer away without writing it. For "
        "--apply, set the project's maximum_annotations to 1."
    )


def disagreement(labels: ProjectLabels, error: float) -> str | None:
    """Where two people differ, any answer differs from one of them. So half of their rate is a floor for Winnow's."""
    by_text = defaultdict[str, list[object]](list)
    for label in labels.annotated.labelled:
        by_text[label.text] += [
            labels.form.said(a["result"] or []) for a in submitted_by_people(labels.tasks[label.id])
        ]
    rates = [
        sum(pairs) / len(pairs)
        for answers in by_text.values()
        if (pairs := [one != other for one, other in combinations(answers[:10], 2)])
    ]
    if len(rates) < _FEWEST_PAIRS or (rate := sum(rates) / len(rates)) <= 2 * error:
        return None
    return (
        f"Your annotators differ from each other {rate:.0%} of the time, on the {len(rates):,} texts that were "
        f"labelled twice. On texts like those, no model can differ from them less than {rate / 2:.0%} of the time, so "
        "this bound is out of reach there. Make the instructions clearer, or allow a larger error."
    )
