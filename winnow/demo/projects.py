"""The projects that the demo offers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from winnow.core.types import Document, Label, Span, WinnowError
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import write_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
from winnow.formats.studio.sources import Text
from winnow.settings import Settings

ENTITIES = Control("label", "labels", Text("text", "text"), ("PER", "ORG", "LOC"))
TOPICS = Control("topic", "choices", Text("text", "text"), ("Sports", "Business", "Science", "Travel"))
_PHRASES = 100
_HEAD_START = 60  # tasks that come labelled, so that the first task has suggestions
_RETRAIN_EVERY = 10  # sooner than usual, so that a visitor sees a round
_MARKUP = re.compile(r"\[([^|\]]+)\|(\w+)\]")


@dataclass(frozen=True)
class DemoProject:
    title: str
    description: str
    control: Control
    examples: Sequence[Label | Document]  # the labels are imported as annotated
    settings: Settings  # for its first start
    chosen: dict[str, Any]  # with --set, which wins over what has been saved in Label Studio since

    @property
    def config(self) -> str:
        return write_config(self.control)

    @property
    def tasks(self) -> list[dict[str, Any]]:
        return [
            {"data": {self.control.source.field: e.text}}
            | (
                {"annotations": [{"result": write_result(e.answer, e.text, self.control)}]}
                if isinstance(e, Label)
                else {}
            )
            for e in self.examples
        ]


def sample_texts() -> list[tuple[str, Label]]:
    """Each sample text's topic, and the text with its entities."""
    rows = [line.split("\t") for line in (files(__package__) / "texts.tsv").read_text("utf-8").splitlines()[1:]]
    return [(topic, marked_up(number, text)) for number, (topic, text) in enumerate(rows, 1)]


def marked_up(number: int, markup: str) -> Label:
    """From `[Paris|LOC] is large`."""
    text, *rest = _MARKUP.split(markup)
    spans = []
    for name, label, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        spans.append(Span(len(text), len(text) + len(name), label))
        text += name + after
    return Label(Document(number, text), tuple(spans))


def samples(settings: Settings) -> list[DemoProject]:
    labels = [label for _, label in sample_texts()]
    examples = _with_head_start(labels, _HEAD_START)
    description = f"Model-written sample texts. {_HEAD_START} come model-labelled."
    by_phrases = _for_visitors(Settings(phrases=_PHRASES))
    chosen = settings.model_dump(exclude_unset=True)
    return [
        DemoProject("Winnow demo: entities", description, ENTITIES, examples, _for_visitors(settings), chosen),
        DemoProject(
            "Winnow demo: topics", "Model-written sample texts.", TOPICS, _with_head_start(labels, 0), by_phrases, {}
        ),
    ]


def from_file(path: Path, labels: tuple[str, ...], settings: Settings) -> DemoProject:
    dataset = read_dataset(path, wanted=settings.control, translates=settings.translates).by_people()
    control, labelled = dataset.control, dataset.tasks.labelled
    control.kind.check(settings)
    translates = not control.kind.has_labels
    if not (control.labels or labels or translates):
        raise WinnowError(
            " ".join([f"{path} has no labels. Name some, such as --labels PER,ORG,LOC.", *dataset.remarks])
        )
    shown: Sequence[Label | Document] = labelled
    if not dataset.tasks.pool:  # everything is labelled, so hide most of it
        shuffled = [labelled[index] for index in np.random.default_rng(0).permutation(len(labelled))]
        shown = _with_head_start(shuffled, min(_HEAD_START, len(labelled) // 4))
    control = replace(
        ENTITIES,
        type="choices" if control.type == "taxonomy" else control.type,
        labels=() if translates else control.labels or labels,
        multiple=control.multiple,
    )
    examples = sorted([*shown, *dataset.tasks.pool], key=lambda example: example.id)
    chosen = settings.model_dump(exclude_unset=True, exclude={"control"})
    settings = _for_visitors(dataset.adapt(settings)).changed(control=None)
    return DemoProject(f"Winnow demo: {path.name}"[:50], f"From {path.name}.", control, examples, settings, chosen)


def _with_head_start(examples: Sequence[Label], count: int) -> list[Label | Document]:
    return [*examples[:count], *(example.document for example in examples[count:])]


def _for_visitors(settings: Settings) -> Settings:
    return settings if "retrain_every" in settings.model_fields_set else settings.changed(retrain_every=_RETRAIN_EVERY)
