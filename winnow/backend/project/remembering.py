"""A project's annotations as a memory of people's answers."""

from collections.abc import Iterable, Mapping

from winnow.core.protocols import Memory
from winnow.core.types import Label
from winnow.formats.studio.authors import last_edit
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form
from winnow.formats.studio.sources import Json
from winnow.formats.studio.tasks import Annotated
from winnow.settings import Settings


def in_order_of_edits(labels: Iterable[Label], tasks: Mapping[int, Json]) -> list[Label]:
    return sorted(labels, key=lambda label: last_edit(tasks[label.id]))


def memories_of(each: Iterable[Annotated], tasks: Mapping[int, Json], form: Form, settings: Settings) -> list[Memory]:
    return [_memory_of(own.labelled, tasks, one, settings) for own, one in zip(each, form.controls, strict=True)]


def _memory_of(labels: Iterable[Label], tasks: Mapping[int, Json], control: Control, settings: Settings) -> Memory:
    memory = control.kind.new_memory(control.problem, settings)
    for label in in_order_of_edits(labels, tasks):
        memory.learn(label)
    return memory
