from playwright.sync_api import expect

from tests.live.harness import submit_in
from winnow.backend.state.model_store import load_team
from winnow.core.types import silent
from winnow.models.translation.languages import T5

TEMPLATE = """<View><View style="display: grid; grid-template: auto/1fr 1fr; column-gap: 1em">
  <Header value="Read the sentence"/><Header value="Translate it"/>
  <Text name="english" value="$text"/>
  <TextArea name="german" toName="english" showSubmitButton="true" maxSubmissions="1" editable="true" required="true"/>
</View></View>"""
ANIMALS = ["dog", "horse", "bird", "cat", "cow"]
DOINGS = ["sleeps", "runs home", "eats slowly", "waits outside", "is old", "drinks cold water"]


def test_a_draft_is_in_the_box_and_its_post_edit_is_learned(new_project, page):
    project = new_project(0, config=TEMPLATE)
    project.add([f"The {animal} {doing}." for animal in ANIMALS for doing in DOINGS])
    project.start(translator=T5, languages="en-de", strategy="least-confidence", evaluation_size=1, beam=2)
    first = project.queue()
    draft = first[0]["result"][0]["value"]["text"][0]
    project.open_in(page)
    expect(page.get_by_text(draft)).to_be_visible(timeout=90_000)
    page.get_by_label("Edit Region").click()
    page.keyboard.press("Control+A")
    page.keyboard.type(f"Tja: {draft}")
    page.get_by_text("Read the sentence").click()
    assert submit_in(page)["result"][0]["value"]["text"] == [f"Tja: {draft}"]

    for row in [row for row in first[1:] if row["result"]][:19]:
        edited = row["result"][0] | {"value": {"text": ["Tja: " + row["result"][0]["value"]["text"][0]]}}
        project.client.post(f"/api/tasks/{row['task']}/annotations/", {"result": [edited]})
    (held,) = project.folder.manifest().evaluation
    project.client.post(f"/api/tasks/{held}/annotations/", {"result": [edited]})
    engine = load_team(project.folder, silent).lead.model._engine
    lesson = engine.source_ids([project.texts[first[0]["task"]]]), engine.target_ids([f"Tja: {draft}"])
    before = engine.loss(*lesson).item()
    project.refresh()
    assert load_team(project.folder, silent).lead.model._engine.loss(*lesson).item() < 0.8 * before
    status, second = project.status, [row["task"] for row in project.queue()]
    assert (status["metric"], status["trained_on"], status["history"][-1]["evaluated"]) == ("BLEU", 20, 1)
    assert status["history"][-1]["chrf"] > 0
    assert second != [row["task"] for row in first if row["task"] in second]
