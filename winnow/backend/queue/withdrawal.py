"""Deleting rows without making a Submit fail: Label Studio rejects one whose prediction is gone."""

import math
import time
from collections.abc import Collection, Sequence

from winnow.backend.project.visit import Visit
from winnow.backend.queue.board import at_board
from winnow.backend.state.lineup import Lineup
from winnow.formats.studio.forms import Form
from winnow.formats.studio.versions import HELD, queue_number

# Any task may be open from the table, which leaves no trace, also while somebody else finishes it.
_KEPT_ROUNDS, _KEPT_FINISHED, _KEPT_WAITING = 12, 1500, 3000
_KEPT_VERSIONS = 3  # besides the live one
_LARGEST_DELETE = 600  # rows; a larger one can hold SQLite's lock for longer than a Submit waits
# On SQLite a deletion fails at once if anybody else is writing. Label Studio then tries again by itself, with pauses
# that grow to minutes, and the queue would run dry meanwhile. So clean-ups wait briefly, and look again next time.
_DELETE_SECONDS, _CLEANING_SECONDS = 3.0, 10.0


def clean_up(visit: Visit, form: Form, may_be_open: Collection[int]) -> None:
    """Keep the rows bounded."""
    if not visit.mirror.complete:  # a task that is not read yet would seem deleted, and lose its row
        return
    versions, queue = visit.client.versions(visit.id), visit.manifest.queue
    with at_board(visit.folder, visit.client, form) as board:
        _doom(visit, board.lineup, may_be_open)
        doomed, live = list(board.lineup.doomed), {board.lineup.version, queue.version}
    old = sorted((name for name in versions if queue_number(name) and name not in live), key=queue_number)
    is_done = withdraw(visit, old[:-_KEPT_VERSIONS], may_be_open, _DELETE_SECONDS)
    has_shrunk = not is_done and visit.client.versions(visit.id).get(old[0], 0) < versions[old[0]]
    if HELD in versions:
        held = {row["id"]: row["task"] for row in visit.client.rows(visit.id, HELD)}
        states = visit.mirror.states(held.values())
        doomed += [row for row, task in held.items() if task in states and states[task].finished]
    deleted, deadline = set[int](), time.monotonic() + _CLEANING_SECONDS
    while is_done and doomed and time.monotonic() < deadline:
        if is_done := visit.client.predictions.delete(row := doomed.pop(), patience=_DELETE_SECONDS):
            deleted.add(row)
    queue.stuck_since = None if is_done or deleted or has_shrunk else queue.stuck_since or time.time()
    queue.has_leftovers = bool(doomed) or not is_done
    if deleted:
        with at_board(visit.folder, visit.client, form) as board:
            board.lineup.doomed = {row: task for row, task in board.lineup.doomed.items() if row not in deleted}


def _doom(visit: Visit, lineup: Lineup, may_be_open: Collection[int]) -> None:
    rows, states, rounds = lineup.rows, visit.mirror.states(lineup.rows), visit.manifest.rounds
    ended, spared = dict[int, int](), {*may_be_open, *lineup.order}
    for task, row in rows.items():
        row.ended = min(rounds, row.ended or rounds) if task in states and states[task].finished else None
        ended |= {} if row.ended is None else {task: row.ended}
    old = sorted(ended, key=ended.__getitem__)[:-_KEPT_FINISHED]
    old += [task for task, at in ended.items() if rounds >= at + _KEPT_ROUNDS]
    old += sorted(rows.keys() - ended.keys(), key=lambda task: rows[task].score)[_KEPT_WAITING:]
    lineup.doomed |= {rows.pop(task).id: task for task in set(old) - spared}


def withdraw(visit: Visit, versions: Sequence[str], may_be_open: Collection[int], patience: float | None) -> bool:
    """Delete versions, first moving to `HELD` the rows that may be on a screen.

    With `patience`, it returns False at a deletion that takes longer, or when it has had its share of time.
    """
    client, deadline = visit.client, time.monotonic() + (_CLEANING_SECONDS if patience else math.inf)
    for version in versions:
        rows, held = client.rows(visit.id, version), {*may_be_open, *client.drafted(visit.id)}
        for row in rows:
            if row["task"] in held:
                client.predictions.update(row["id"], {"model_version": HELD})
        singly = [row["id"] for row in rows if row["task"] not in held][_LARGEST_DELETE:]
        is_small = all(client.predictions.delete(row, patience) and time.monotonic() < deadline for row in singly)
        if not (is_small and client.delete_version(visit.id, version, patience)):
            return False
    return True


def release(visit: Visit, except_for: Collection[int]) -> None:
    for row in visit.client.rows(visit.id, HELD):
        if row["task"] not in except_for:
            visit.client.predictions.delete(row["id"])
