"""A Data Manager tab in Winnow's order, for a Label Studio that does not follow the sampling mode."""

from winnow.backend.studio.client import LabelStudio, condition

TITLE = "Winnow queue"


def ensure_tab(client: LabelStudio, project: int) -> None:
    tabs = client.tabs.where(project=project)
    if any((tab["data"] or {}).get("title") == TITLE for tab in tabs):
        return
    if not tabs:  # the tab of all tasks is only stored once there is another
        client.tabs.create({"project": project, "data": {"title": "Default"}})
    waiting = [
        condition("predictions_score", "empty", "Number", False),
        condition("total_annotations", "equal", "Number", 0),
    ]
    data = {
        "title": TITLE,
        "ordering": ["tasks:predictions_score"],
        "filters": {"conjunction": "and", "items": waiting},
    }
    client.tabs.create({"project": project, "data": data})


def remove_tab(client: LabelStudio, project: int) -> None:
    for tab in client.tabs.where(project=project):
        if (tab["data"] or {}).get("title") == TITLE:
            client.tabs.delete(tab["id"])
