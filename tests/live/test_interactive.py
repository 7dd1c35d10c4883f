"""Marking the other mentions, in Label Studio's own editor."""

from playwright.sync_api import expect

from tests.live.harness import submit_in
from winnow.core.types import Span
from winnow.demo.projects import ENTITIES
from winnow.formats.studio.results import write_result

TEXT = "Velm 😀 is old. Ossa left Velm for good, and Velm Bank says that Velm is quiet."
BOX_OF_WORD = """(element, word) => {
    const range = new Range(), texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!texts.nextNode().data.includes(word));
    const text = texts.currentNode, start = text.data.indexOf(word);
    range.setStart(text, start), range.setEnd(text, start + word.length);
    return range.getBoundingClientRect().toJSON();
}"""


def mark_as_place(page, word):
    """Drags over its first mention, and returns what Winnow adds."""
    page.locator(".lsf-label", has_text="LOC").click()
    box = page.locator(".lsf-htx-richtext").evaluate(BOX_OF_WORD, word)
    with page.expect_response(lambda response: "interactive-annotating" in response.url) as answer:
        page.mouse.move(box["left"] + 1, middle := box["top"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["right"] - 1, middle, steps=4)
        page.mouse.up()
    return answer.value.json()["data"]["result"]


def test_one_mention_marks_the_others_and_a_deleted_one_stays_away(new_project, service, page):
    project = new_project(0)
    (task,) = project.add([TEXT])
    service.serve()
    service.connect(project, "evaluation_size=0", "model=bilstm-bilstm")
    project.wait_for_round(1)
    (row,), bank = project.queue(), write_result((Span(44, 53, "ORG"),), TEXT, ENTITIES)
    project.client.patch(f"/api/predictions/{row['id']}/", {"task": task, "result": bank})
    project.open_in(page)
    spans = page.locator(".htx-highlight")
    expect(spans).to_have_text(["Velm Bank"], timeout=90_000)
    page.get_by_text("Auto-Annotation").click()

    assert len(mark_as_place(page, "Velm")) == 2
    expect(spans).to_have_text(["Velm", "Velm", "Velm Bank", "Velm"])
    spans.nth(1).click()
    page.keyboard.press("Backspace")
    expect(spans).to_have_count(3)
    assert mark_as_place(page, "Ossa") == []
    expect(spans).to_have_text(["Velm", "Ossa", "Velm Bank", "Velm"])
    saved = sorted((r["value"]["start"], *r["value"]["labels"], r["origin"]) for r in submit_in(page)["result"])
    assert saved == [(0, "LOC", "manual"), (15, "LOC", "manual"), (44, "ORG", "prediction"), (64, "LOC", "prediction")]

    (backend,) = project.client.get("/api/ml/", project=project.id)
    switched_off = {"project": project.id, "url": backend["url"], "is_interactive": False}
    project.client.patch(f"/api/ml/{backend['id']}", switched_off)
    service.connect(project)
    assert not project.client.get(f"/api/ml/{backend['id']}")["is_interactive"]
