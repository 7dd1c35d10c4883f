"""The controls that are served together, and one result for them all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from winnow.core.text import json_digest
from winnow.core.types import Answer, Document, Region, WinnowError
from winnow.formats.studio.config import Refused, all_controls, parse_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import marks, read_result, write_result
from winnow.formats.studio.sources import Json
from winnow.kinds.base import Problem
from winnow.settings import ALL_CONTROLS, Settings

Result = list[dict[str, Any]]


@dataclass(frozen=True)
class Form:
    """Lists have an entry for each control, in their order. A joint answer holds all of theirs: see `joined`."""

    controls: tuple[Control, ...]
    left_out: tuple[str, ...] = ()  # the config's other controls that could be served

    @property
    def first(self) -> Control:
        return self.controls[0]

    @property
    def names(self) -> list[str]:
        return [control.name for control in self.controls]

    @property
    def problems(self) -> list[Problem]:
        return [control.problem for control in self.controls]

    @property
    def called(self) -> str:
        return f"the control{'s' * (len(self.controls) > 1)} {', '.join(map(repr, self.names))}"

    @property
    def remedy(self) -> str | None:
        """For the controls that are left out."""
        if not self.left_out:
            return None
        return (
            f"Winnow serves {self.called} alone, and neither learns nor suggests: {', '.join(self.left_out)}. To serve "
            f"{'that' if len(self.left_out) == 1 else 'them'} too, set control={ALL_CONTROLS}, or list them: "
            f"control={','.join([*self.names, self.left_out[0]])}."
        )

    @property
    def identity(self) -> list[Any]:
        """What a published queue depends on."""
        if len(self.controls) == 1:
            return self.first.identity
        return [[*control.identity, _conditions(control)] for control in self._heeding]

    @property
    def has_labels(self) -> bool:
        return all(control.kind.has_labels for control in self.controls)

    @property
    def by_url(self) -> bool:
        return any(control.source.by_url for control in self.controls)

    @property
    def has_open_labels(self) -> bool:
        return any(control.has_open_labels for control in self.controls)

    @property
    def vocabulary(self) -> Control:
        """A control with the labels of them all: one file of terms, or of descriptions, serves every control."""
        having = [control for control in self.controls if control.kind.has_labels] or [self.first]
        if len(having) == 1:
            return having[0]
        titles = {label: title for own in having for label, title in zip(own.labels, own.titles, strict=True)}
        own = next((control.label_field for control in having if control.label_field), None)
        return replace(having[0], labels=tuple(titles), titles=tuple(titles.values()), label_field=own)

    @property
    def phrased(self) -> list[Control]:
        """The controls that phrases can teach. Classes come first, since a phrase saves them a whole text's reading."""
        able = [control for control in self.controls if control.kind.takes_phrases and not control.per_region]
        return sorted(able, key=lambda control: control.kind.has_offsets)

    def check(self, settings: Settings) -> None:
        """Refuse the settings that none of the controls can use."""
        kinds = [control.kind for control in self.controls]
        for kind in kinds:
            kind.check(kind.among(kinds, settings))

    def with_owners(self) -> Form:
        """Itself, unless it has the classes of spans without those spans."""
        for control in self.controls:
            if control.per_region and not set(self.names) & set(owners := control.per_region.controls):
                raise WinnowError(
                    f"The control {control.name!r} is per region, so it needs the control of its spans: "
                    f"control={owners[0]},{control.name}."
                )
        return self

    def fetching(self, fetch: Callable[[str], str]) -> Form:
        return replace(self, controls=tuple(control.fetching(fetch) for control in self.controls))

    def with_labels_of(self, tasks: Sequence[Json]) -> Form:
        return replace(self, controls=tuple(control.with_labels_of(tasks) for control in self.controls))

    def with_labels(self, problems: Sequence[Problem]) -> Form:
        """Where tasks can add labels: with those that these models know. As it is if they are for other controls."""
        if len(problems) != len(self.controls):
            return self
        pairs = zip(self.controls, problems, strict=True)
        return replace(self, controls=tuple(c.with_labels(p.labels) if c.has_open_labels else c for c, p in pairs))

    # Texts

    def document(self, number: int, data: Json) -> Document:
        return Document.of(number, [control.source.text_of(data) for control in self.controls])

    def reading(self, content: str) -> Document:
        """For the content of the first control's field. A control that reads another has no text. Raises `NoText`."""
        paths = self.first.source.paths
        return Document.of(0, [c.source.text_in(content) if c.source.paths == paths else "" for c in self.controls])

    def text_of(self, data: Json) -> str:
        return self.document(0, data).text

    # Answers

    def joined(self, answers: Sequence[Answer | None]) -> Answer:
        """Each part with its control's place. One control's answer is its own joint answer."""
        if len(self.controls) == 1:
            return answers[0] or ()
        return tuple((place, part) for place, answer in enumerate(answers) for part in answer or ())

    def split(self, answer: Answer) -> list[Answer]:
        if len(self.controls) == 1:
            return [answer]
        return [tuple(part for own, part in answer if own == place) for place in range(len(self.controls))]

    def to_plain(self, answer: Answer) -> list[Any]:
        plain = [control.kind.to_plain(own) for control, own in zip(self.controls, self.split(answer), strict=True)]
        return plain[0] if len(self.controls) == 1 else plain

    def from_plain(self, plain: Sequence[Any]) -> Answer:
        each = zip(self.controls, [plain] if len(self.controls) == 1 else plain, strict=True)
        return self.joined([control.kind.from_plain(own) for control, own in each])

    def labels_of(self, answer: Answer) -> list[str]:
        """With several controls, each after its control's name."""
        return [
            f"{control.name}: {label}" if len(self.controls) > 1 else label
            for control, own in zip(self.controls, self.split(answer), strict=True)
            for label in control.kind.labels_of(own)
        ]

    def gates(self, place: int) -> list[int]:
        """The controls whose answers decide whether this one is shown."""
        control = self._heeding[place]
        deciding = {name for condition in control.conditions for name in condition.controls if not control.per_region}
        return [other for other, name in enumerate(self.names) if name in deciding]

    def asked(self, answers: Sequence[Answer], document: Document) -> list[Answer | None]:
        """None for a control that the others' answers hide. Classes of spans are moved onto the spans' own edges."""
        if not self._is_conditional:
            return list(answers)
        return [
            None if own is None else self._read(own, place, document, set()) if control.per_region else answers[place]
            for place, (control, own) in enumerate(zip(self.controls, self._shown(answers, document), strict=True))
        ]

    # Results

    def write(self, answers: Sequence[Answer], document: Document, data: Json | None = None) -> Result:
        """Only what the editor would show. With the task's `data`, only the labels that the task offers."""
        return [region for own in self._shown(answers, document, data) for region in own or ()]

    def read(self, result: Sequence[Json], document: Document, notes: set[str]) -> list[Answer]:
        """Empty for a control that the result does not mention. Raises `Unusable`."""
        return [self._read(result, place, document, notes) for place in range(len(self.controls))]

    def said(self, result: Sequence[Any]) -> str:
        """A digest of each control's part, without its confidences. Empty if the result says nothing."""
        each = [json_digest(sorted(found))[:10] if (found := marks(result, own)) else "" for own in self.controls]
        return ".".join(each).rstrip(".")

    def _read(self, result: Sequence[Json], place: int, document: Document, notes: set[str]) -> Answer:
        control = self.controls[place]
        is_silent = len(self.controls) > 1 and not mentions(result, control)
        return () if is_silent else read_result(result, document.read_by(place).text, control, notes)

    @cached_property
    def _heeding(self) -> list[Control]:
        """A condition on controls that are not served is left to the editor."""
        return [
            replace(control, conditions=tuple(c for c in control.conditions if set(c.controls) & set(self.names)))
            for control in self.controls
        ]

    @cached_property
    def _is_conditional(self) -> bool:
        return any(control.conditions or control.per_region for control in self._heeding)

    def _shown(self, answers: Sequence[Answer], document: Document, data: Json | None = None) -> list[Result | None]:
        texts = [document.read_by(place).text for place in range(len(self.controls))]
        if document.texts:  # a control whose own text is missing has nothing to go by
            answers = [answer if text else () for answer, text in zip(answers, texts, strict=True)]
        whole = [write_result(*own, data) for own in zip(answers, texts, self.controls, strict=True)]
        owners = {name for control in self.controls if control.per_region for name in control.per_region.controls}
        for place, own in enumerate(whole):
            for number, region in enumerate(region for region in own if region["from_name"] in owners):
                region["id"] = f"span-{place}-{number}"
        shown: list[Result | None] = list(whole)
        for _ in range(len(self.controls) * self._is_conditional):  # the longest that a chain of conditions can be
            result = [region for own in shown for region in own or ()]
            shown = [
                (_on_spans(answer, control, control.asked_of(result), text, data) if control.per_region else own)
                if control.was_shown(result)
                else None
                for control, answer, own, text in zip(self._heeding, answers, whole, texts, strict=True)
            ]
        return shown


def served_form(xml: str, settings: Settings, unset_means_all: bool = False) -> Form:
    """The controls that the setting `control` names: one, a list, or all. A control's own name always wins."""
    listed = all_controls(xml, settings.translates)
    known, wanted = {control.name: control for control in listed}, settings.control
    if (wanted == ALL_CONTROLS and wanted not in known) or (wanted is None and unset_means_all):
        first = parse_config(xml, None, settings.translates)
        controls = [first, *_companions([first], listed)]
    else:
        names = [wanted] if wanted is None or wanted in known else [name.strip() for name in wanted.split(",")]
        controls = [_named(xml, name, known, settings.translates) for name in dict.fromkeys(names)]
    return Form(tuple(controls), tuple(control.name for control in _companions(controls, listed))).with_owners()


def said_to(place: int, said: str) -> str:
    """One control's part of `Form.said`."""
    return "".join(said.split(".")[place : place + 1])


def mentions(result: Iterable[Any], control: Control) -> bool:
    return any(isinstance(region, Mapping) and region.get("from_name") == control.name for region in result)


def _named(xml: str, name: str | None, known: Mapping[str, Control | Refused], translates: bool) -> Control:
    control = known.get(name or "")
    return control if isinstance(control, Control) and control.per_region else parse_config(xml, name, translates)


def _companions(served: Sequence[Control], listed: Sequence[Control | Refused]) -> list[Control]:
    """A second text area is for comments, also in a translator's project."""
    names = {control.name for control in served}
    return [own for own in listed if isinstance(own, Control) and own.name not in names and own.kind.has_labels]


def _conditions(control: Control) -> list[Any]:
    every = [*control.conditions, *filter(None, [control.per_region])]
    return [[one.controls, sorted(one.values or ()), one.negated] for one in every]


def _on_spans(answer: Answer, control: Control, spans: Sequence[Json], text: str, data: Json | None) -> Result:
    """Each span gets the class of the stretch that shares most with it. A model of classes finds its own edges.

    A stretch that is just one span says nothing of those that overlap it. So what was audited is written unchanged.
    """
    offered, result = control.offered(data) if data is not None else control.labels, []
    classes = [region for region in control.kind.write(answer) if set(region.names) <= set(offered)]
    places = [control.source.offsets(span["value"], text) for span in spans]
    taken = set(places)
    for span, where in zip(spans, places, strict=True):
        own = [region for region in classes if region.where == where or region.where not in taken]
        if (best := max((_shared(region, where) for region in own), default=0)) > 0:
            nearest = sorted((r for r in own if _shared(r, where) == best), key=lambda r: -(r.confidence or 0))
            names = [*dict.fromkeys(name for region in nearest for name in region.names)]
            value = {key: part for key, part in span["value"].items() if key != span["type"]}
            value |= control.value_for(names if control.multiple else names[:1])
            about = {"from_name": control.name, "to_name": control.source.name, "type": control.type}
            result.append(about | {"id": span["id"], "value": value})
    return result


def _shared(region: Region, where: tuple[int, int]) -> float:
    """Of the stretch that the two cover together. Not above 0 if they do not overlap."""
    start, end = region.where or (0, 0)
    return (min(end, where[1]) - max(start, where[0])) / (max(end, where[1]) - min(start, where[0]))
