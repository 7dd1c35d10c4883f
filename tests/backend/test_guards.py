"""What Winnow refuses, on servers and files of the test's own."""

import gzip
import json
import shutil
import tracemalloc

import numpy as np
import pytest
from werkzeug import Response

from tests.backend.test_routes import Backend
from tests.live.proxy import Proxy
from tests.samples import CONFIG
from winnow.backend.environment import Environment
from winnow.backend.http import routes
from winnow.backend.studio import url_texts
from winnow.backend.studio.client import LabelStudio
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.types import WinnowError, silent
from winnow.formats.files import decoding
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.sources import LONGEST_TEXT, NoText
from winnow.formats.studio.tasks import read_tasks
from winnow.models.encoders import hub, loading
from winnow.models.encoders.cache import FeatureCache
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.models.encoders.store import SENTENCE_ENCODER

TOKEN = "a-token-for-tests"


@pytest.fixture
def hosts(tmp_path):
    """Stand-ins for Label Studio, a listed host and another, and the fetcher between them."""
    servers = [Proxy("") for _ in range(3)]
    for server in servers:
        server.meddle = lambda *_: Response("\ufeffA text.")
    studio, listed, other = servers
    environment = Environment(studio.url, TOKEN, tmp_path, text_hosts=(listed.url.removeprefix("http://"),))
    yield studio, listed, other, UrlTexts(environment, LabelStudio(studio.url, TOKEN, ()), tmp_path)
    for server in servers:
        server.stop()


def test_the_token_goes_to_label_studio_alone_and_each_text_is_fetched_once(hosts):
    studio, listed, _, fetch = hosts
    addresses = ["/data/upload/1/a.txt", f"{studio.url}/data/upload/1/b.txt", f"{listed.url}/c.txt"]
    assert {fetch(address) for address in addresses * 2} == {"A text."}
    assert [request.headers["Authorization"] for request in studio.asked] == [f"Token {TOKEN}"] * 2
    assert [TOKEN in str(request.headers) for request in listed.asked] == [False]


def test_a_pass_over_many_texts_fetches_none_again(hosts, monkeypatch, tmp_path):
    studio, _, _, fetch = hosts
    addresses = [f"/data/upload/1/{number}.txt" for number in range(5)]
    texts = list(map(fetch, addresses))
    monkeypatch.setattr(url_texts, "_SINGLE_LOOKUPS", 2)
    later = UrlTexts(Environment(studio.url, TOKEN, tmp_path), LabelStudio(studio.url, TOKEN), tmp_path)
    assert (list(map(later, addresses)), len(studio.asked)) == (texts, 5)


def test_other_addresses_are_never_asked(hosts):
    studio, listed, other, fetch = hosts
    bare = other.url.removeprefix("http://")
    disguised = [f"//{bare}/data/a", f"{studio.url}@{bare}/data/a", f"{listed.url}@{bare}/a", f"{other.url}/data/a"]
    for address in [
        *disguised,
        "/api/current-user/token",
        "/data/../api/users",
        "/data/%2e%2e/api/users",
        "s3://b/a",
        "word",
    ]:
        with pytest.raises(NoText):
            fetch(address)
    assert studio.asked == listed.asked == other.asked == []


def test_a_redirect_is_not_followed_and_a_huge_text_is_not_kept(hosts, monkeypatch):
    studio, listed, other, fetch = hosts
    studio.meddle = listed.meddle = lambda *_: Response(status=302, headers={"Location": other.url + "/a"})
    for address in ("/data/a", f"{listed.url}/a"):
        with pytest.raises(NoText, match="302"):
            fetch(address)
    assert other.asked == []
    listed.meddle = lambda *_: Response(b"x" * 2**16 for _ in range(1000))
    assert LONGEST_TEXT < len(fetch(f"{listed.url}/huge")) < 5 * LONGEST_TEXT
    monkeypatch.setattr(url_texts, "_FETCHING_SECONDS", 0)
    with pytest.raises(NoText, match="not been fetched yet"):
        fetch(f"{listed.url}/later")
    assert fetch.pending


def test_a_host_and_a_token_in_a_request_are_not_used(hosts, tmp_path):
    other, backend = hosts[2], Backend(tmp_path)
    body = {"project": "1.17", "schema": CONFIG, "hostname": other.url, "access_token": "theirs"}
    assert backend.post("/setup", body).status_code == 200
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert (other.asked, other.url in stored, "theirs" in stored) == ([], False, False)


def test_serving_beyond_loopback_needs_a_password_or_a_flag(winnow, monkeypatch, hosts):
    listened = []
    monkeypatch.setattr("winnow.backend.http.server.listen", lambda _, host, port: lambda: listened.append(host))
    variables = {
        "LABEL_STUDIO_URL": hosts[0].url,
        "LABEL_STUDIO_API_KEY": TOKEN,
        "BASIC_AUTH_USER": "",
        "BASIC_AUTH_PASS": "",
    }
    monkeypatch.setattr("winnow.cli.live.prepare_service", lambda: None)
    assert "--allow-no-auth" in winnow("serve", "--host", "0.0.0.0", **variables).stderr
    assert listened == []
    winnow("serve", "--host", "0.0.0.0", "--allow-no-auth", **variables)
    winnow("serve", "--host", "0.0.0.0", **variables | {"BASIC_AUTH_USER": "a", "BASIC_AUTH_PASS": "b"})
    assert listened == ["0.0.0.0"] * 2


@pytest.mark.parametrize("key", ["encoder", "translator", "pairs", "vectors", "parallel"])
def test_extra_parameters_cannot_name_a_path(tmp_path, key):
    assert "cannot be a path" in Backend(tmp_path).setup(extra_params={key: str(tmp_path)}).json["error"]


def test_a_models_own_code_is_not_run(tmp_path):
    shutil.copytree(
        hub.fetch(SENTENCE_ENCODER, silent), tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors")
    )
    (tmp_path / "model" / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    path = tmp_path / "model" / "config.json"
    config = json.loads(path.read_text())
    own_class = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    for change, message in ((own_class, "custom code"), ({"attn_implementation": "nobody/nothing"}, "never runs")):
        path.write_text(json.dumps(config | change))
        with pytest.raises(WinnowError, match=message):
            loading.load_encoder(str(path.parent), silent)
    assert not (tmp_path / "ran").exists()


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (f'<!DOCTYPE View [<!ENTITY e0 "ha">{LAUGHS}]><View>&e9;</View>', "plain, valid XML"),
        ("<View>" * 51 + "</View>" * 51, "more than 50 deep"),
        ("<View>" * 70_000 + "</View>" * 70_000, "more than 50 deep"),
        (
            CONFIG.replace("<Label ", "".join(f'<Label value="{n}"/>' for n in range(5000)) + "<Label ", 1),
            "at most 5,000",
        ),
        (CONFIG + " " * 10**6, "1,000,000 characters"),
    ],
    ids=["entities", "deep", "very deep", "labels", "long"],
)
def test_a_config_past_a_limit_is_refused_in_bounded_memory(config, message):
    tracemalloc.start()
    with pytest.raises(WinnowError, match=message):
        parse_config(config)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_request_past_a_limit_is_refused_unread(tmp_path):
    http = Backend(tmp_path).app.test_client()
    for path, size in (("/setup", 5 * 2**20), ("/webhook", routes.MAX_REQUEST_BYTES + 1)):
        claimed = {"CONTENT_LENGTH": str(size)}
        assert http.post(path, json={}, environ_overrides=claimed).status_code == 413
    assert http.post("/predict", data="[" * 10**6, content_type="application/json").status_code == 400


def test_a_text_or_a_gzip_file_past_its_limit_is_named(tmp_path, monkeypatch):
    found = read_tasks([{"id": 1, "data": {"text": "x" * (LONGEST_TEXT + 1)}}], parse_config(CONFIG))
    assert (found.pool, found.notes) == ([], {"a text of more than 500,000 characters (split it)": [1]})
    monkeypatch.setattr(decoding, "_LARGEST_UNPACKED", 2**20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 2**23))
    with pytest.raises(WinnowError, match="unpacks to more than"):
        decoding.read_text(tmp_path / "a.gz")


def test_the_feature_cache_stays_within_its_bound_and_drops_the_oldest(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE_GB", "0.001")
    cache, texts = FeatureCache(tmp_path / "cache"), [str(number) for number in range(1000)]
    for first in range(0, 1000, 20):
        cache.put({text: np.ones((8, 256)) for text in texts[first : first + 20]})
    missing = cache.missing(texts)
    assert (tmp_path / "cache").stat().st_size < 1.3e6
    assert missing == texts[: len(missing)] and 700 < len(missing) < 900


def test_features_do_not_depend_on_the_cache(tmp_path, monkeypatch):
    texts = ["One text.", "Another."]
    cached = SentenceEncoder(SENTENCE_ENCODER, tmp_path / "roomy", silent).embed(texts)
    monkeypatch.setenv("WINNOW_CACHE_GB", "0")
    for folder in (tmp_path / "full", None):
        assert np.array_equal(SentenceEncoder(SENTENCE_ENCODER, folder, silent).embed(texts), cached)
