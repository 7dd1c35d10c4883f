"""A release's state folder goes on serving its project."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.backend.test_released_state import NAMES, RELEASED, released
from tests.live.harness import ACCOUNT, Project
from winnow.demo.launcher import free_port, running_label_studio


@pytest.fixture
def database(empty_database, tmp_path):
    return shutil.copy(empty_database, tmp_path / "label_studio.sqlite3")


@pytest.fixture
def label_studio(database):
    """One of its own, so that the tasks get their old numbers."""
    with running_label_studio(database.parent, ACCOUNT, free_port()) as client:
        yield client


def restore(client, database, stored):
    def change(statement, *values):
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            connection.execute(statement, values)

    change("DELETE FROM sqlite_sequence WHERE name = 'project'")
    change("INSERT INTO sqlite_sequence VALUES ('project', ?)", stored["id"] - 1)
    client.post("/api/projects/", {key: stored[key] for key in ("title", "description", "label_config")})
    change("UPDATE project SET created_at = ? WHERE id = ?", stored["created_at"][:-1].replace("T", " "), stored["id"])
    path = f"/api/projects/{stored['id']}/"
    client.post(path + "import", [{key: task[key] for key in ("data", "annotations")} for task in stored["tasks"]])
    if stored["predictions"]:
        client.post(path + "import/predictions", stored["predictions"])
        client.patch(path, {key: stored[key] for key in ("model_version", "sampling")})


def test_it_needs_no_round_and_the_next_keeps_the_history_and_the_evaluation_tasks(label_studio, database, tmp_path):
    for name in NAMES:
        folder, expected = released(name, tmp_path)
        for stored in json.loads((RELEASED / name / "label-studio.json").read_text()):
            restore(label_studio, database, stored)
        project, before = Project.existing(label_studio, folder), expected["status"]
        status = project.refresh().status
        for key in ("state", "history", "version", "queue", "labelled", "phrases", "acceptance", "labels_until_round"):
            assert status[key] == before[key], (name, key)
        task = project.next()
        assert task["id"] == before["queue"][0]["task"]
        status = project.retrain().status
        assert status["history"][:-1] == before["history"]
        assert [status["history"][-1][key] for key in ("labels", "evaluated")] == [
            before["history"][-1][key] for key in ("labels", "evaluated")
        ]
        assert folder.manifest().evaluation == expected["evaluation"]
        assert project.submit(task)["parent_prediction"] == task["predictions"][0]["id"]
