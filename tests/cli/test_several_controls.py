"""`rank` and `simulate` keep to one control until the setting says more."""

import json

import pytest

from tests.samples import TAGGED
from tests.several import ASKED_OF, CONFIG, GOLD, said

pytestmark = pytest.mark.usefixtures("short_training")


def export(path, labelled, pool=()):
    tasks = [{"data": {"text": x.text}, "annotations": [{"result": GOLD[x.text]}]} for x in labelled]
    path.write_text(json.dumps([*tasks, *({"data": {"text": x.text}} for x in pool)]))
    return path


def test_rank(winnow, tmp_path):
    file = export(tmp_path / "a.json", TAGGED[:60], TAGGED[60:100])

    def rank(*arguments):
        result = winnow("rank", file, "--set", "suggestions=always", "--set", "filter=cosine", *arguments)
        results = [json.loads(line)["result"] for line in result.stdout.splitlines()]
        return results, {region["from_name"] for own in results for region in own}, result.stderr

    for config in ([], ["--config", CONFIG]):
        _, filled, told = rank("--set", "control=topic", *config)
        assert filled == {"topic"} and "neither learns nor suggests: ner, " in told and "control=all" in told
    results, filled, told = rank("--set", "control=topic,who", "--config", CONFIG)
    assert filled == {"topic", "who"} and "'note' is free text" in told
    assert all(said(own, "topic")[0]["value"]["choices"] == [ASKED_OF] for own in results if said(own, "who"))
    results, filled, told = rank("--set", "control=all")
    assert filled >= {"ner", "topic", "alive"} and "control=all" not in told
    assert all({r["id"] for r in said(own, "alive")} <= {r["id"] for r in said(own, "ner")} for own in results)


@pytest.mark.parametrize("extent", [("--first", 30), ("--until", 0.4, "--batch", 20)])
def test_simulate(winnow, tmp_path, extent):
    files = export(tmp_path / "a.json", TAGGED[:100]), "--test", export(tmp_path / "b.json", TAGGED[100:160])
    options = "--config", CONFIG, "--set", "control=topic,who", "--seeds", 1, "--json", "curves.json"
    result = winnow("simulate", *files, *options, *extent)
    study = json.loads((tmp_path / "curves.json").read_text())
    first, other = ([run["curve"] for run in own["runs"]] for own in (study, study["others"]["who"]))
    assert [[p["examples"] for p in curve] for curve in first] == [[p["examples"] for p in curve] for curve in other]
    assert first != other and study["full"] > 50 and "\ntopic: " in result.stdout and "\nwho: " in result.stdout
