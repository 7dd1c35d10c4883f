"""Keeping count of what annotators made of the queue."""

from collections.abc import Mapping, Sequence

from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state.lineup import Lineup, Row
from winnow.core.types import Pick
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.forms import said_to

_RECENT = 100
_WATCHED, _OUTSIDE = 20, 16  # of so many annotations, so many outside the queue mean that it is not in use
_ALIKE = 3  # look-alikes that status shows for a task


class Ledger:
    def __init__(self, visit: Visit, labels: ProjectLabels) -> None:
        self._visit, self._offers, self._labels = visit, visit.state.offers, labels

    @property
    def queue_is_bypassed(self) -> bool:
        return sum(self._offers.outside) >= _OUTSIDE

    def offer(self, picks: Sequence[Pick]) -> None:
        offers = self._offers
        offers.alike = {pick.id: list(pick.alike[:_ALIKE]) or offers.alike.get(pick.id, []) for pick in picks}
        offers.newest = self._labels.mirror.extent()[1]

    def count(self, queue_has_tasks: bool) -> None:
        """Take in the annotations that are new."""
        offers, labelled, seen = self._offers, self._labels.annotated.labelled, set(self._offers.seen)
        seen |= {example.id for example in self._labels.corrections()}  # they were never queued
        lineup = self._visit.folder.read(Lineup)
        for task in (example.id for example in labelled if example.id not in seen):
            row = lineup.rows.get(task)
            for place, name in enumerate(self._labels.form.names):
                if row and self._visit.prelabelling and (accepted := self._was_accepted(task, row, place)) is not None:
                    fate = offers.fate(place, name)
                    fate.accepted, fate.changed = fate.accepted + accepted, fate.changed + (not accepted)
                    fate.recent = [*fate.recent, accepted][-_RECENT:]
            if task <= offers.newest and queue_has_tasks:
                offers.outside = [*offers.outside, row is None and task not in lineup.former][-_WATCHED:]
        offers.seen = [example.id for example in labelled]

    def _was_accepted(self, task: int, row: Row, place: int) -> bool | None:
        """Whether a task's first annotation is the suggestion on its screen. None without one, or if it is unknown.

        The row may have changed since the task was opened, but the editor marks what it filled in.
        """
        first = min(submitted_by_people(self._labels.tasks[task]), key=lambda annotation: annotation["id"])
        result, control = first["result"] or [], self._labels.form.controls[place]
        offered = {said_to(place, whole) for whole in (row.said, *row.earlier)}
        origins = {r.get("origin") for r in result if isinstance(r, Mapping) and r.get("from_name") == control.name}
        if said_to(place, self._labels.form.said(result)) in offered - {""} and origins <= {None, "prediction"}:
            return True
        was_shown = "" not in offered or not origins.isdisjoint({"prediction", "prediction-changed"})
        return False if was_shown and offered != {""} else None
