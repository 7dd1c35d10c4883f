"""Winnow's tabs in the Data Manager."""

from collections.abc import Sequence
from typing import Any

from winnow.backend.studio.client import LabelStudio, condition

TITLE = "Winnow queue"
DISPUTES = "Winnow disputes"


def ensure_tab(client: LabelStudio, project: int) -> None:
    """One in Winnow's order, for a Label Studio that does not follow the sampling mode."""
    tabs = client.tabs.where(project=project)
    if any(_title(tab) == TITLE for tab in tabs):
        return
    waiting = [
        condition("predictions_score", "empty", "Number", False),
        condition("total_annotations", "equal", "Number", 0),
    ]
    data = {
        "title": TITLE,
        "ordering": ["tasks:predictions_score"],
        "filters": {"conjunction": "and", "items": waiting},
    }
    _create(client, project, data, is_first=not tabs)


def show_disputes(client: LabelStudio, project: int, tasks: Sequence[int], create: bool) -> None:
    """An emptied tab stays, since a reviewer may have it open. Their choice of columns and order stays too."""
    # Without any condition the tab would show every task, and none has the number 0.
    filters = {"conjunction": "or", "items": [condition("id", "equal", "Number", task) for task in tasks or [0]]}
    tabs = client.tabs.where(project=project)
    if own := next((tab for tab in tabs if _title(tab) == DISPUTES), None):
        client.tabs.update(own["id"], {"project": project, "data": own["data"] | {"filters": filters}})
    elif create:
        _create(client, project, {"title": DISPUTES, "filters": filters}, is_first=not tabs)


def remove_tab(client: LabelStudio, project: int) -> None:
    """Both of them."""
    for tab in client.tabs.where(project=project):
        if _title(tab) in (TITLE, DISPUTES):
            client.tabs.delete(tab["id"])


def _create(client: LabelStudio, project: int, data: dict[str, Any], is_first: bool) -> None:
    if is_first:  # the tab of all tasks is only stored once there is another
        client.tabs.create({"project": project, "data": {"title": "Default"}})
    client.tabs.create({"project": project, "data": data})


def _title(tab: dict[str, Any]) -> str | None:
    return (tab["data"] or {}).get("title")
