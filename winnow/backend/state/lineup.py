"""The schemas of the queue, which the round and the fast loop share. Both files can be made again."""

from typing import Any

from pydantic import BaseModel

from winnow.backend.state.records import Record


class Suggestion(BaseModel):
    result: list[dict[str, Any]] = []
    said: str = ""  # a digest of each control's result without its confidences; empty if it says nothing
    text: str = ""  # a digest of the text that it is for; empty if any will do


class Plan(Record):
    """What a round, or a refill, wants annotators to get."""

    FILE = "plan.json"
    name: str = ""  # tells it from every other
    suggestions: dict[int, Suggestion] = {}  # by task, the first first
    blind: list[int] = []  # tasks on which nothing may be suggested
    doubted: list[int] = []  # those that are queued for the model's doubt, which a later label may settle
    imported: dict[int, list[Any]] = {}  # other people's predictions, in their kind's plain form
    more_imported: list[dict[int, list[Any]]] = []  # the same for the controls after the first
    taught: list[int] | None = None  # what the stored model learned from; None if it takes no updates
    screens: int = 1  # so many of the first tasks may be open
    synced_at: str = ""  # by Label Studio's clock


class Row(BaseModel):
    """A prediction of the live version."""

    id: int
    score: float
    said: str = ""
    text: str = ""
    earlier: list[str] = []  # what it said before, while its task may have been open
    plan: str = ""  # the last under which its suggestion was looked at
    ended: int | None = None  # the round in which its task was found finished


class Lineup(Record):
    """What Label Studio holds, and the order that it is being brought to."""

    FILE = "lineup.json"
    version: str | None = None
    basis: str | None = None  # a digest of what all the rows' suggestions rest on
    rows: dict[int, Row] = {}  # by task
    strays: int = 0  # second rows of a task, which Winnow leaves alone
    doomed: dict[int, int] = {}  # rows that are yet to be deleted, with their tasks
    is_unsure: bool = False  # whether a write may have been made and not noted
    plan: str = ""
    order: list[int] = []
    heard: dict[int, bool] = {}  # whether each task is finished that the fast loop has seen annotated before the mirror
    displaced: list[int] = []  # tasks that were moved back just as somebody may have opened them
    former: list[int] = []  # the tasks of the version before
