import json
import threading

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from winnow.backend.environment import Environment
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.demo.launcher import free_port


@pytest.fixture
def mock():
    """A server that gives these answers in turn. Yields a client of it, and the paths that were asked for."""
    answers, asked = [], []
    server = make_server("127.0.0.1", 0, Request.application(lambda r: asked.append(r.path) or answers.pop(0)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield LabelStudio(f"http://127.0.0.1:{server.port}", "secret", pauses=(0, 0)), answers, asked
    server.shutdown()


def test_a_locked_database_is_tried_again_but_an_import_is_not_repeated(mock):
    client, answers, asked = mock
    answers += [Response(status=500), Response(status=429), Response("7"), Response(status=500)]
    assert client.get("/read") == 7
    with pytest.raises(LabelStudioError, match="500"):
        client.post("/import", [])
    assert asked == ["/read"] * 3 + ["/import"]


def test_a_task_that_was_pushed_off_a_full_looking_page_is_still_read(mock):
    client, answers, _ = mock
    answers += [
        Response(json.dumps({"total": len(ids), "tasks": [{"id": n} for n in ids]})) for ids in ([1, 2], [3], [])
    ]
    assert [task["id"] for page in client.tasks(1, "id") for task in page] == [1, 2, 3]


def test_the_token_does_not_follow_a_redirect(mock):
    client, answers, asked = mock
    answers.append(Response(status=302, headers={"Location": client.url + "/elsewhere"}))
    with pytest.raises(LabelStudioError, match="redirects"):
        client.get("/read")
    assert asked == ["/read"]


def test_an_unreachable_server_is_named():
    with pytest.raises(LabelStudioError, match="Cannot reach Label Studio at http://127"):
        LabelStudio(f"http://127.0.0.1:{free_port()}", "secret", pauses=()).get("/")


@pytest.mark.parametrize("ending", ["", "/", "/projects/", "/projects/3/data?tab=1"])
def test_the_address_keeps_its_prefix_only(monkeypatch, ending):
    monkeypatch.setenv("LABEL_STUDIO_URL", "http://localhost:8080/studio" + ending)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "secret")
    assert Environment.read().url == "http://localhost:8080/studio"
