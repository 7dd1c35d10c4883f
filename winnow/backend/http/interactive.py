"""Answers to "Interactive preannotations": marking one mention marks the others in that task.

The editor calls after a span is drawn or changed, and after some deletions. It sends the spans on screen that have
that span's label, without saying which one it was, and adds whatever is answered. So what was never seen is new.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from winnow.backend.environment import Environment
from winnow.backend.project.serving import project_form
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.text import Split, token_spans
from winnow.core.types import Region, Span, Unusable
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import named_labels, write_result
from winnow.formats.studio.sources import Json
from winnow.kinds.memory.passages import may_be_written

_REMEMBERED_TASKS = 500
_MOST_ADDED = 100  # for one mention; more would stall the editor, and are most likely a slip on a word such as "the"
_UNTOUCHED = "prediction"  # the origin of a span that was filled in


class OpenTasks:
    """Knows what has been on the screen in the tasks that were worked on last."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._lock = environment, threading.Lock()
        self._seen = OrderedDict[tuple[int, int, str], set[Span]]()

    def additions(self, folder: ProjectFolder, config: str, task: Json, context: Any) -> list[dict[str, Any]]:
        settings, number = folder.settings(), task.get("id")
        if not isinstance(number, int) or settings.suggestions == "never" or number in folder.manifest().blind:
            return []
        form = project_form(folder, config, settings).with_labels_of([task])
        form = form.fetching(UrlTexts(self._environment, LabelStudio.of(self._environment), folder.path))
        return [
            region
            for control in form.controls
            if control.kind.has_offsets and not control.per_region
            for region in self._added(folder.id, control, {*form.names} - {control.name}, task, context, settings.split)
        ]

    def _added(
        self, project: int, control: Control, others: Collection[str], task: Json, context: Any, split: Split
    ) -> list[dict[str, Any]]:
        """The `others` are served too, and have layers of their own."""
        text = control.source.text_of(task["data"])
        predicted, drafted, submitted = (
            {span for span, _ in _spans(task.get(key), text, control, others)}
            for key in ("predictions", "drafts", "annotations")
        )
        shown = dict(_spans([context], text, control, others))
        touched = {
            span
            for span, region in shown.items()
            if region.get("origin") != _UNTOUCHED
            and region.get("from_name") == control.name
            and span.label in control.labels
        }
        with self._lock:
            seen = self._seen_in((project, task["id"], control.name))
            seen.update(drafted, submitted, shown.keys() - touched)
            added = _other_mentions(touched - seen - predicted, seen - predicted, predicted, text, split)
            seen.update(touched, added)
        regions = [Region((span.label,), (span.start, span.end)) for span in added]
        answer = control.kind.read(regions, text, control.problem, set())
        return [region | {"origin": _UNTOUCHED} for region in write_result(answer, text, control, task["data"])]

    def _seen_in(self, control: tuple[int, int, str]) -> set[Span]:
        """It is given with its project and its task."""
        seen = self._seen[control] = self._seen.pop(control, set())
        if len(self._seen) > _REMEMBERED_TASKS:
            self._seen.popitem(last=False)
        return seen


def _spans(entries: Any, text: str, control: Control, others: Collection[str]) -> Iterator[tuple[Span, Json]]:
    """Untidied, each with its result. Those of every control but the `others` take up room."""
    for region in (region for entry in _objects(entries) for region in _objects(entry.get("result"))):
        is_own = region.get("to_name") == control.source.name and str(region.get("from_name")) not in others
        if is_own and isinstance(value := region.get("value"), Mapping):
            with suppress(Unusable):
                start, end = control.source.offsets(value, text)
                yield from (
                    (Span(start, end, name), region)
                    for name in named_labels(value, str(region.get("type", control.type)))
                )


def _objects(listed: Any) -> list[Json]:
    return [item for item in listed if isinstance(item, Mapping)] if isinstance(listed, list) else []


def _other_mentions(
    new: Collection[Span], earlier: Collection[Span], predicted: Collection[Span], text: str, split: Split
) -> list[Span]:
    """The same words are spread once. So what was removed stays away even when only a draft is left to go by."""
    if not new:
        return []
    spread = {_wording(span, text) for span in earlier}
    taken = {place for span in (*new, *earlier, *predicted) for place in range(span.start, span.end)}
    bounds, added = token_spans(text, split), list[Span]()
    starts, ends = {start for start, _ in bounds}, {end for _, end in bounds}
    for span in sorted(new, key=lambda span: (span.start - span.end, span)):
        if span.start not in starts or span.end not in ends or (wording := _wording(span, text)) in spread:
            continue
        spread.add(wording)
        marked = text[span.start : span.end]
        found = [
            Span(*match.span(), span.label)
            for match in re.finditer(r"\s+".join(map(re.escape, marked.split())), text, re.IGNORECASE)
            if match.start() in starts and match.end() in ends and taken.isdisjoint(range(*match.span()))
            if may_be_written(marked, match[0])
        ][:_MOST_ADDED]
        taken.update(place for other in found for place in range(other.start, other.end))
        added += found
    return added


def _wording(span: Span, text: str) -> str:
    return " ".join(text[span.start : span.end].casefold().split())
