"""What a refresh, or a look at status, does to a project's folder."""

import json
import os

from winnow.backend.environment import Environment
from winnow.backend.jobs.refresh import refresh
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.report import project_status
from winnow.settings import Settings


def registered(state, **manifest):
    folder = ProjectFolder(state, 1)
    folder.register(Settings())
    (folder.path / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_a_project_that_had_no_sampling_mode_keeps_its_manifest(tmp_path):
    folder = registered(tmp_path, format=1, earlier={"sampling": None, "model_version": ""}, evaluation=[4, 2])
    assert (folder.manifest().evaluation, folder.damaged_files()) == ([4, 2], [])


def test_a_refresh_of_an_unknown_project_leaves_nothing(tmp_path):
    assert not refresh(Environment("http://127.0.0.1:1", "token", tmp_path), 7)
    assert not list(tmp_path.iterdir())


def test_a_newer_folder_is_named_and_left_as_it_is(tmp_path, caplog):
    folder = registered(tmp_path, format=99)
    assert not refresh(Environment("http://127.0.0.1:1", "token", tmp_path), 1)
    assert "newer Winnow" in caplog.text
    assert {file.name for file in folder.path.iterdir()} == {"manifest.json", "settings.json"}


def test_only_the_folders_owner_takes_its_own_rights_for_the_servers(tmp_path, monkeypatch):
    folder = registered(tmp_path, format=2)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert project_status(folder).state == "failed"
    monkeypatch.setattr(os, "geteuid", lambda: folder.path.stat().st_uid + 1)
    assert project_status(folder).state == "starting"
