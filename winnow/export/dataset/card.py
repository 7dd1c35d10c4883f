"""The data card: whose labels a file holds, and what is promised of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from winnow import __version__
from winnow.core.types import PERSON
from winnow.export.dataset.rows import About, Row
from winnow.export.markdown import code, escaped
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW

FIRST_LINE = "<!-- A data card by Winnow, which replaces it together with its data set. -->"
_LIMITS = (
    "The bound is on Winnow's labels taken together. It says nothing of one label, or of one class: a rare class can "
    "be all wrong within it. It compares Winnow with your annotators, and so does not count mistakes that they would "
    "make too. It does not cover people's labels. To test a model, do not use Winnow's labels, which are those of the "
    "easier tasks."
)


def data_card(
    name: str, rows: Sequence[Row], controls: Sequence[Control], about: About, warnings: Sequence[str]
) -> str:
    origins = Counter[str](row.origin for row in rows)
    held = ", and ".join(f"{control.kind} in the control {code(control.name)}" for control in controls)
    parts = [
        FIRST_LINE,
        f"# {escaped(about.title.strip()) or f'Project {about.project}'}",
        f"{code(name)} holds {len(rows):,} labelled task(s), with {held}. "
        f"Winnow {__version__} wrote it on {date.today()} from Label Studio's project {about.project}.",
        _table(("Labelled by", "Tasks"), [("People", origins[PERSON]), ("Winnow", origins[WINNOW])]),
        *_promise(about, origins[WINNOW], controls[0]),
        *(
            part
            for place, own in enumerate(controls)
            for part in _labels([r.of(place) for r in rows], own, len(controls) > 1)
        ),
        "## Left out",
        *_left_out(about),
    ]
    if warnings:
        parts += ["## About this file", "\n".join(f"- {escaped(warning)}" for warning in warnings)]
    return "\n\n".join(parts) + "\n"


def _promise(about: About, own: int, control: Control) -> list[str]:
    if not (own or about.promise):
        return []
    said = [escaped(about.promise or "No bound on the errors of Winnow's labels is on record.")]
    said += [escaped(about.audit)] if about.audit else []
    if about.offer_classes:
        held = sorted(about.offer_classes.items(), key=lambda item: -item[1])
        said.append(f"The offer holds: {', '.join(f'{escaped(_title(name, control))} ({n:,})' for name, n in held)}.")
    return ["## The promise", *said, *[_LIMITS] * bool(about.promise)]


def _labels(rows: Sequence[Row], control: Control, is_named: bool) -> list[str]:
    if not control.kind.has_labels:
        return []
    uses = Counter[tuple[str, str]](
        (name, row.origin) for row in rows for name in control.kind.labels_of(row.answer or ())
    )
    names = dict.fromkeys([*control.labels, *(name for name, _ in uses)])
    lines = [(_title(name, control), uses[name, PERSON], uses[name, WINNOW]) for name in names]
    counted = "Spans" if control.kind.has_offsets else "Tasks"
    parts = [
        "## Labels" + f" of {code(control.name)}" * is_named,
        _table(("Label", f"{counted} by people", f"{counted} by Winnow"), lines),
    ]
    if empty := Counter[str](row.origin for row in rows if row.answer == ()):
        parts.append(
            f"In {empty.total():,} task(s) the answer is that no label applies: {empty[PERSON]:,} by people and "
            f"{empty[WINNOW]:,} by Winnow."
        )
    return parts


def _title(label: str, control: Control) -> str:
    """As the file spells it, and for an alias also as annotators see it."""
    title = dict(zip(control.labels, control.titles, strict=False)).get(label, label)
    return label if label.endswith(title) else f"{label}: {title}"


def _left_out(about: About) -> list[str]:
    reasons = [(reason, count) for reason, count in about.left_out.items() if count]
    if not reasons:
        return ["Nothing: every task has a label."]
    total = sum(count for _, count in reasons)
    return [f"{total:,} task(s) have no usable label, and are not in the file.", _table(("Why", "Tasks"), reasons)]


def _table(header: Sequence[str], lines: Sequence[tuple[str, *tuple[int, ...]]]) -> str:
    body = [[escaped(name), *(f"{count:,}" for count in counts)] for name, *counts in lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---", *["--:"] * (len(header) - 1)], *body))
