"""The schemas of attempts at labelling the rest."""

from typing import Any

from pydantic import BaseModel

from winnow.core.storage import Stored


class Attempt(BaseModel):
    """All but `error` and what follows it is fixed before anybody sees an audit task."""

    number: int
    control: str  # or several, with commas between
    config: str  # a digest of the labeling config
    risk: float  # its share of the project's
    risk_left: float  # for later attempts
    audit: list[int]  # tasks, in the order in which they are queued
    ceilings: list[int]
    expected: int  # tasks in the offer
    error: float
    aided: dict[int, bool] = {}  # by annotation: whether the prediction that it names held a suggestion
    exposed: list[int] = []  # tasks that have been at the head of the queue since, and so may be open
    closed: bool = False  # whether the audit has ended, so that its labels train
    void: str | None = None  # why the stored answers no longer hold
    texts_checked_at: float = 0
    applying: bool = False  # whether `--apply` or `--undo` was cut short
    applied: bool = False
    reach: int = 0  # what was written lies among so many first answers
    most_wrong: int | None = 0  # among those; None if edited audit answers leave no bound


class Refusal(BaseModel):
    """Of an attempt that never began."""

    error: float
    message: str
    labels: int = 0  # at that time


class StoredAnswers(Stored):
    """An attempt's answer to every open task, the surest first. It is written once."""

    tasks: list[int]
    texts: list[str]  # digests
    confidences: list[float]
    answers: list[list[Any]]  # joint ones, in their plain form
    population: int  # the first so many were the audit's to draw from


class Prospect(BaseModel):
    """What the model's last look at the open tasks promised."""

    round: int
    labels: int
    untouched: int
    tasks: int  # those of them that Winnow could take
    error: float
    attempts: int
    is_due: bool
    audit_size: int
    expected: int
    more_labels: int
    expected_then: int
