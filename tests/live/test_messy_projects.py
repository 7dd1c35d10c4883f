"""Untidy projects in a real Label Studio, and the files that it exports."""

from dataclasses import replace

import pytest
import requests
from playwright.sync_api import expect

from tests.live.harness import QUICK, submit_in
from tests.samples import CLASSIFIED, CONFIG, GOLD, TAGGED, answered, toy_pairs
from winnow.backend.http.handlers import Backend
from winnow.core.types import Translation
from winnow.demo.projects import ENTITIES, TOPICS, marked_up
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import write_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
from winnow.formats.studio.sources import Text


def signed(project):
    return {"Authorization": f"Token {project.client.token}"}


def test_a_crowded_config_with_a_template_and_labels_from_the_tasks(new_project, page, proxy):
    config = """<View><View><Choices name="mood" toName="t"><Choice value="good"/></Choices></View>
      <Relations><Relation value="in"/></Relations><TextArea name="comment" toName="t"/><!-- spans: -->
      <Labels name="ner" toName="t" value="$offer"/><Text name="t" value="🎉 $from: $body"/>
      <Text name="aside" value="$aside"/></View>"""
    control, lead = replace(ENTITIES, name="ner", source=Text("t", "text")), "🎉 Desk: "
    offer = [{"value": "A person", "alias": "PER"}, {"value": "ORG"}, {"value": "LOC"}]
    tasks = []
    for number, example in enumerate(TAGGED[:40]):
        spans = tuple(replace(s, start=s.start + len(lead), end=s.end + len(lead)) for s in example.answer)
        annotations = [{"result": write_result(spans, lead + example.text, control)}] * (number < 30)
        data = {"from": "Desk", "aside": "Unread", "body": example.text, "offer": offer if number < 30 else offer[:2]}
        tasks.append({"data": data, "annotations": annotations})
    project = new_project(0, config=config)
    ids = project.client.post(project.path + "import?return_task_ids=true", tasks)["task_ids"]
    bodies = {task: example.text for task, example in zip(ids, TAGGED, strict=False)}
    project.environment = replace(project.environment, url=proxy(project.client.url, "/studio").url)
    status = project.start(evaluation_size=0, **QUICK).status
    assert (status["control"], status["trained_on"], status["not_learned"]) == ("ner", 30, {})
    assert [own["control"] for own in status["controls"]] == ["ner", "mood"]
    named = ("'comment' is free text", "neither learns nor suggests relations", "and not: aside.")
    assert all(words in notice for words, notice in zip(named, status["notices"], strict=True))
    suggested = [region["value"] for row in project.queue() for region in row["result"]]
    assert {value["labels"][0] for value in suggested} == {"PER", "ORG"}
    project.open_in(page)
    for row in project.queue()[:3]:
        expect(page.locator(".lsf-htx-richtext").first).to_contain_text(lead + bodies[row["task"]], timeout=90_000)
        expect(page.locator(".htx-highlight")).to_have_text([r["value"]["text"] for r in row["result"]], timeout=90_000)
        assert submit_in(page)["parent_prediction"] == row["id"]
    assert (project.refresh().status["not_learned"], project.status["acceptance"]["accepted"] > 0) == ({}, True)


def test_an_uploaded_text_file_is_tagged_and_not_its_address(new_project):
    project = new_project(0, config=CONFIG.replace('value="$text"', 'value="$text" valueType="url"'))
    examples = [*TAGGED[:12], marked_up(0, "🎉 Line one.\r\n" + "[Maria Lopez|PER] flew to [Lisbon|LOC].")]
    files = {f"{number}.txt": example.text.encode() for number, example in enumerate(examples)}
    address = f"{project.client.url}{project.path}import?commit_to_project=false"
    uploaded = requests.post(address, files=files, headers=signed(project)).json()["file_upload_ids"]
    project.client.post(project.path + "reimport", {"file_upload_ids": uploaded, "files_as_tasks_list": False})
    (stranger,) = project.add(["http://127.0.0.1:9/a.txt"])
    uploads = sorted(project.client.get("/api/tasks/", project=project.id)["tasks"], key=lambda task: task["id"])[:-1]
    by_name = {int(task["data"]["text"].rpartition("-")[2].removesuffix(".txt")): task for task in uploads}
    for number, example in enumerate(examples[:-1]):
        result = [r | {"value": {k: v for k, v in r["value"].items() if k != "text"}} for r in GOLD[example.text]]
        project.client.post(f"/api/tasks/{by_name[number]['id']}/annotations/", {"result": result})
    status = project.start(**QUICK).status
    assert (status["trained_on"], status["not_learned"]) == (
        12,
        {"a text on a host that WINNOW_TEXT_HOSTS does not list": [stranger]},
    )
    (row,) = project.queue()
    assert examples[-1].text[row["result"][-1]["value"]["start"] : row["result"][-1]["value"]["end"]] == "Lisbon"
    body = {
        "project": project.id,
        "tasks": [by_name[12]],
        "label_config": project.client.get(project.path)["label_config"],
    }
    assert Backend(project.environment, print).predict(body)[0]["result"] == row["result"]


AWKWARD = '"Yes," said [Zoë|PER];\tthen\n[北京|LOC] 🎉 [Rome|LOC]'
EXPORTED = {
    "spans": (
        replace(ENTITIES, source=Text("text", "body")),
        [*TAGGED[:4], marked_up(0, AWKWARD), marked_up(0, "it rained")],
    ),
    "classes": (TOPICS, [*CLASSIFIED[:4], answered(0, marked_up(0, AWKWARD).text, ("Travel",))]),
    "several": (replace(TOPICS, multiple=True), [*CLASSIFIED[:3], answered(0, "Both", ("Sports", "Travel"))]),
    "translation": (
        Control("spanish", "textarea", Text("english", "english"), ()),
        [*toy_pairs(3), answered(0, '"Hi," he said', (Translation('"Hola", dijo'),))],
    ),
}


@pytest.mark.parametrize("kind", EXPORTED)
def test_every_export_reads_as_the_project_does(new_project, tmp_path, kind):
    control, examples = EXPORTED[kind]
    project = new_project(0, config=write_config(control))
    tasks = [
        {"data": {control.source.field: e.text}, "annotations": [{"result": write_result(e.answer, e.text, control)}]}
        for e in examples
    ]
    tasks.append({"data": {control.source.field: "Nobody has labelled this."}})
    for task in tasks * (kind != "translation"):  # only a config could tell `english` from these
        task["data"] |= {"category": "news", "meta": {"page": 1}}
    project.client.post(project.path + "import", tasks)

    def exported(form, suffix):
        options = {"exportType": form, "download_all_tasks": "true"}
        answer = requests.get(project.client.url + project.path + "export", options, headers=signed(project))
        answer.raise_for_status()
        (tmp_path / f"export.{suffix}").write_bytes(answer.content)
        return tmp_path / f"export.{suffix}"

    for form, suffix in (("JSON", "json"), ("JSON_MIN", "json"), ("CSV", "csv"), ("TSV", "csv")):
        path = exported(form, suffix)
        for given in (control, None):
            found = read_dataset(path, given, translates=kind == "translation").tasks
            assert {(e.text, e.answer) for e in found.labelled} == {(e.text, e.answer) for e in examples}, (form, given)
            assert ([e.text for e in found.pool], found.notes) == (["Nobody has labelled this."], {})
    if kind == "spans":
        for given in (control, None):
            found = read_dataset(exported("CONLL2003", "conll"), given).tasks.labelled
            spans = [
                {(e.text[s.start : s.end], s.label) for e in side for s in e.answer} for side in (found, examples[:4])
            ]
            assert spans[0] >= spans[1]
