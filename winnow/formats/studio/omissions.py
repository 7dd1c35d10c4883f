"""What a project asks for or shows that Winnow neither learns nor reads."""

from collections.abc import Iterable, Mapping, Sequence

from winnow.formats.studio.config import Refused, all_controls
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form
from winnow.formats.studio.layout import Layout, tag_of
from winnow.formats.studio.sources import Json

RELATIONS = "Winnow neither learns nor suggests relations. People have to draw them."
_MOST_NAMED = 10


def omissions(xml: str, form: Form, tasks: Iterable[Json] = ()) -> list[str]:
    """What connecting, the doctor and status all say. First what a setting would change."""
    return [*filter(None, [form.remedy]), *not_served(xml, form.controls, tasks)]


def not_served(xml: str, served: Sequence[Control], tasks: Iterable[Json] = ()) -> list[str]:
    """In whole sentences, for whatever no setting can change. People can draw relations without any tag for them."""
    names, translates = {control.name for control in served}, not all(control.kind.has_labels for control in served)
    reasons = [
        own.reason if isinstance(own, Refused) else f"The TextArea control {own.name!r} is taken to be for comments."
        for own in all_controls(xml, translates)
        if own.name not in names and (isinstance(own, Refused) or not own.kind.has_labels)
    ]
    found = reasons[:_MOST_NAMED]
    if rest := len(reasons) - len(found):
        found.append(f"{rest:,} more control(s) cannot be served either.")
    if any(tag_of(element) == "relations" for element in Layout(xml).root.iter()) or any(map(_has_relations, tasks)):
        found.append(RELATIONS)
    for unread in [*dict.fromkeys(control.around.unread for control in served if control.around.unread)][:_MOST_NAMED]:
        own = [repr(control.name) for control in served if control.around.unread == unread]
        model = "The model" if len(own) == len(served) else f"For {', '.join(own)}, the model"
        found.append(
            f"{model} reads only the text that its control points to (toName), and not: {', '.join(unread)}. "
            "Where the answer depends on that, as on a question, its suggestions cannot be right."
        )
    return found + [
        f"The control {control.name!r} takes its choices from each task. Winnow learns them by their values, and does "
        "not read what they show, so it cannot pick among candidates such as search results."
        for control in served
        if control.label_field and control.type == "choices"
    ]


def _has_relations(task: Json) -> bool:
    parts = (part for annotation in task.get("annotations") or [] for part in annotation.get("result") or [])
    return any(isinstance(part, Mapping) and part.get("type") == "relation" for part in parts)
