"""Each shape of result in Label Studio's own editor: drawn in the right place, submitted, and read back equal."""

import json
from html import escape

from playwright.sync_api import expect

from tests.formats.shapes import PAGES, TURNS, names_in
from tests.live.harness import QUICK, submit_in
from tests.live.test_interactive import BOX_OF_WORD
from tests.samples import TAGGED
from winnow.backend.commands import doctor
from winnow.backend.commands.applying import apply
from winnow.backend.commands.auditing import begin
from winnow.backend.http.handlers import Backend
from winnow.core.types import Span, silent
from winnow.formats.studio.config import all_controls
from winnow.formats.studio.results import marks, read_result, write_result
from winnow.models.tagging.nesting import arranged

TREE = (
    '<Choice value="Life"><Choice value="Plant"><Choice value="Oak"/></Choice><Choice value="age > 9"/></Choice>'
    '<Choice value="Rock"/>'
)


def spans(tag, name, target):
    return f'<{tag} name="{name}" toName="{target}"><Label value="A"/><Label value="B"/></{tag}>'


def opened(new_project, page, tags, data, answer_of, in_bulk=True):
    """One task with Winnow's suggestions, on screen. Returns each control with its text and its answer."""
    project = new_project(0, config=(config := f"<View>{tags}</View>"), shares_features=False)
    (task,) = project.client.post(project.path + "import?return_task_ids=true", [{"data": data}])["task_ids"]
    texts = [(control, control.source.read(data)) for control in all_controls(config)]
    asked = [(control, text, answer_of(control, text)) for control, text in texts]
    result = [region for control, text, answer in asked for region in write_result(answer, text, control, data)]
    row = {"task": task, "result": result, "score": 0.5, "model_version": "winnow-1"}
    assert project.client.import_predictions(project.id, [row]) == in_bulk
    assert in_bulk or project.client.add_prediction(row)
    project.client.projects.update(project.id, {"model_version": "winnow-1"})
    page.set_viewport_size({"width": 1400, "height": 2400})
    project.open_in(page)
    return asked


def drawn(scope):
    """The characters of each region that is highlighted there."""
    expect(scope.locator(".htx-highlight").first).to_be_visible(timeout=40_000)
    return scope.evaluate(
        """root => Object.values(Object.groupBy(root.querySelectorAll(".htx-highlight"), part => part.className))
        .map(parts => parts.map(part => part.textContent).join("").replace(/\\s/g, ""))"""
    )


def marked(text, answer):
    return ["".join(text[span.start : span.end].split()) for span in answer]


def drag_over(page, scope, label, word):
    label.click()
    box, frame = scope.evaluate(BOX_OF_WORD, word), scope.element_handle().owner_frame()
    corner = frame.frame_element().bounding_box() if frame.parent_frame else {"x": 0, "y": 0}
    page.mouse.move(corner["x"] + box["left"] + 1, middle := corner["y"] + box["top"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(corner["x"] + box["right"] - 1, middle, steps=4)
    page.mouse.up()


def read_back(result, asked):
    notes = set()
    answers = [read_result(result, text, control, notes) for control, text, _ in asked]
    assert not notes
    return answers


def test_html_framed_and_inline(new_project, page):
    tags = "".join(
        spans("Labels" if inline else "HyperTextLabels", f"{name}_{inline}", f"of_{name}_{inline}")
        + f'<HyperText name="of_{name}_{inline}" value="${name}" inline="{str(inline).lower()}"/>'
        for inline in (False, True)
        for name in PAGES
    )
    data = {name: html for name, (html, _) in PAGES.items()}
    asked = opened(new_project, page, tags, data, lambda control, text: names_in(text))
    bodies = [page.frame_locator("iframe.lsf-htx-richtext").nth(n).locator("body") for n in range(len(PAGES))]
    bodies += [page.locator("div.lsf-htx-richtext").nth(n) for n in range(len(PAGES))]
    found = [drawn(body) for body in bodies]
    assert found == [marked(text, answer) for _, text, answer in asked]

    drag_over(page, bodies[1], page.locator(".lsf-label", has_text="B").nth(1), "&bogus;")
    result, expected = submit_in(page)["result"], [answer for *_, answer in asked]
    expected[1] = tuple(sorted([*expected[1], Span(at := asked[1][1].index("&bogus;"), at + 7, "B")]))
    assert read_back(result, asked) == expected
    assert all("/text()[" in region["value"]["start"] for region in result)


def test_dialogues_with_an_intent(new_project, page):
    shown = '<Paragraphs name="{}" value="${}" nameKey="who" textKey="said" layout="dialogue" contextScroll="{}"/>'
    tags = (
        spans("ParagraphLabels", "slots", "chat")
        + shown.format("chat", "turns", "false")
        + spans("Labels", "timed", "call")
        + shown.format("call", "timed", "true")
        + '<Choices name="intent" toName="chat"><Choice value="Greet"/><Choice value="Ask"/></Choices>'
    )
    data = {"turns": TURNS, "timed": TURNS}
    asked = opened(new_project, page, tags, data, lambda c, text: names_in(text) if c.kind.has_offsets else ("Ask",))
    dialogues = page.locator(".lsf-paragraphs")
    expect(page.get_by_role("checkbox", name="Ask")).to_be_checked(timeout=40_000)
    for n, (_, text, answer) in enumerate(asked[:2]):
        parts = ["".join(part.split()) for part in dialogues.nth(n).locator(".htx-highlight").all_text_contents()]
        assert "".join(parts) == "".join(marked(text, answer))

    drag_over(page, dialogues.first, page.locator(".lsf-label", has_text="B").first, "here")
    result, expected = submit_in(page)["result"], [answer for *_, answer in asked]
    expected[0] = tuple(sorted([*expected[0], Span(at := asked[0][1].index("here"), at + 4, "B")]))
    assert read_back(result, asked) == expected


def test_overlapping_spans_hierarchies_and_a_rating(new_project, page):
    tags = spans("Labels", "spans", "t") + (
        '<Text name="t" value="$text"/><Rating name="stars" toName="t" maxRating="7"/>'
        f'<View className="one"><Choices name="one" toName="t" allowNested="true">{TREE}</Choices></View>'
        f'<View className="many"><Choices name="many" toName="t" allowNested="true" choice="multiple">{TREE}</Choices>'
        f'</View><Taxonomy name="tree" toName="t">{TREE}</Taxonomy>'
    )
    answers = {"one": ("Life",), "many": ("Life > Plant > Oak", "Rock"), "stars": ("6",)}
    answers["tree"] = ("Life > Plant", "Life > age >\u00a09")
    data = {"text": "😀 Bank of Velm Road"}
    answers["spans"] = arranged([Span(2, 14, "A"), Span(10, 14, "A"), Span(10, 14, "B"), Span(10, 19, "B")])
    asked = opened(new_project, page, tags, data, lambda control, _: answers[control.name], in_bulk=False)
    assert sorted(drawn(page.locator(".lsf-htx-richtext"))) == ["BankofVelm", "Velm", "Velm", "VelmRoad"]
    expect(page.locator(".ant-rate-star-full")).to_have_count(6, timeout=40_000)
    ticked = "boxes => boxes.map(box => box.name)"
    assert page.locator(".one :checked").evaluate_all(ticked) == ["Life", "Plant", "Oak", "age > 9"]
    assert page.locator(".many :checked").evaluate_all(ticked) == ["Plant", "Oak", "Rock"]
    expect(page.locator(".lsf-taxonomy .ant-select-selection-item")).to_have_text(["Plant", "age > 9"])

    for _ in range(2):  # so that the editor writes this answer itself
        page.locator(".many").get_by_role("checkbox", name="Rock").click()
    result = submit_in(page)["result"]
    own = [region["value"] for control, text, answer in asked for region in write_result(answer, text, control)]
    assert [region["value"] for region in result] == own
    task = {"data": {}, "annotations": [{"result": result}]}
    learned = [(control.with_labels_of([task]), text, answer) for control, text, answer in asked]
    assert read_back(result, learned) == [answer for *_, answer in asked]


def test_a_project_of_these_shapes_from_its_first_round_to_its_data_set(new_project, service, winnow):
    config = f"""<View><HyperText name="page" value="$page"/><Paragraphs name="chat" value="$chat"/>
      {spans("HyperTextLabels", "marks", "page")}{spans("ParagraphLabels", "slots", "chat")}
      <Choices name="tree" toName="chat" allowNested="true">{TREE}</Choices>
      <Rating name="stars" toName="page"/></View>"""
    controls, project = all_controls(config), new_project(0, config=config)
    data, gold = [], []
    for example in TAGGED[:90]:
        chat = [{"author": "A", "text": "😀 Hi"}, {"author": "B", "text": example.text}]
        data.append({"page": f"<style>p {{}}</style><h1>😀  Hi</h1><p>{escape(example.text)}", "chat": chat})
        found = tuple(Span(s.start + 5, s.end + 5, "AB"[s.label == "PER"]) for s in example.answer)
        has_person = any(span.label == "B" for span in found)
        classes = {"tree": ("Life" if has_person else "Rock",), "stars": ("5" if has_person else "1",)}
        answers = [(classes.get(own.name, found), own.source.read(data[-1]), own) for own in controls]
        gold.append([region for answer in answers for region in write_result(*answer)])
    gold[0] = [gold[0][0] | {"id": "a"}, *gold[0][1:], {"type": "relation", "from_id": "a", "to_id": "a"}]
    tasks = [{"data": own, "annotations": [{"result": gold[n]}] * (n < 40)} for n, own in enumerate(data)]
    ids = project.client.post(project.path + "import?return_task_ids=true", tasks)["task_ids"]
    backend = Backend(project.environment, lambda number: None)
    backend.setup({"project": project.id, "schema": config, "extra_params": QUICK | {"evaluation_size": 0}})

    def submit(task):
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": gold[ids.index(task)], "lead_time": 3})

    def check(results):
        """Most of each control's suggestions are right."""
        for control in controls:
            pairs = [(marks(result, control), marks(gold[ids.index(task)], control)) for task, result in results]
            assert sum(len(own & true) for own, true in pairs) > 0.5 * sum(len(own) for own, _ in pairs), control.name

    status = project.refresh().status
    assert [(own["trained_on"], own["not_learned"]) for own in status["controls"]] == [(40, {})] * 4
    examined = next(one for one in doctor.examine(project.environment, project.id, silent) if "config" in one.check)
    for told in (examined.message, " ".join(status["notices"])):
        assert "suggests relations" in told and "For 'marks', 'stars', the model reads only" in told
    for _ in range(2):
        submit(project.next()["id"])
        check([(row["task"], row["result"]) for row in project.follow().queue()])
    request = {"project": project.id, "label_config": config, "tasks": [{"data": own} for own in data[60:]]}
    check([(task, entry["result"]) for task, entry in zip(ids[60:], backend.predict(request), strict=True)])

    (related,) = project.client.get(f"/api/tasks/{ids[0]}/annotations/")
    project.client.patch(f"/api/annotations/{related['id']}/", {"result": gold[0][:-1]})
    begin(project.refresh().environment, project.id, 0.9, silent)
    for task in project.folder.manifest().attempts[-1].audit:
        submit(task)
    assert apply(project.environment, project.id, None, silent).state == "applied"
    assert winnow("dataset", project.id, "out.jsonl", **service.variables).exit_code == 0
    rows = map(json.loads, (service.state / "out.jsonl").read_text().splitlines())
    check([(row["id"], row["result"]) for row in rows if row["origin"] == "winnow"])
