"""What a user knows reaches the annotators' screens before any label, in the order that the simulator has too."""

from playwright.sync_api import expect

from tests.live.harness import submit_in
from tests.live.test_classes import GOLD
from tests.samples import CLASSES, CLASSIFIED, TAGGED, answered
from winnow.backend.http.predict import retrieve
from winnow.backend.jobs.refresh import refresh
from winnow.backend.state import model_store
from winnow.backend.state.lineup import Plan
from winnow.backend.studio.mirror import Mirror
from winnow.core.knowledge import NOTHING
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.learning.team import Team
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop


def suggested(project):
    return {row["task"]: row["result"] for row in project.queue() if row["result"]}


def test_the_first_queue_has_the_terms_before_any_model(new_project, monkeypatch, page):
    project, queues, fit = new_project(60), [], Team.fit
    listed = {(e.text[span.start : span.end], span.label) for e in TAGGED[:60] for span in e.answer[:1]}
    (project.folder.state / "files").mkdir()
    (project.folder.state / "files" / "my.tsv").write_text("\n".join(map("\t".join, [("term", "label"), *listed])))
    monkeypatch.setattr(Team, "fit", lambda *arguments: queues.append(suggested(project)) or fit(*arguments))
    status = project.start(terms="my.tsv", filter="cosine").status
    assert (status["state"], status["labelled"], status["suggestions"]) == ("learning", 0, True)
    blind, before, after = project.folder.manifest().evaluation, queues[0], suggested(project)
    assert len(before) > 40 and sum(map(len, after.values())) > sum(map(len, before.values()))
    assert len(blind) == 6 and not {*before, *after} & set(blind)
    tasks = [{"id": task, "data": {"text": project.texts[task]}} for task in (blind[0], next(iter(after)))]
    config = project.client.project(project.id)["label_config"]
    nothing, answer = retrieve(project.environment, project.folder, tasks, config, "v")
    assert (nothing, len(answer["result"])) == ([], len(next(iter(after.values()))))
    project.open_in(page)
    expect(page.locator(".htx-highlight").first).to_be_visible(timeout=90_000)
    assert submit_in(page)["result"]


def test_imported_predictions_are_shown_but_not_on_blind_tasks(new_project):
    project = new_project(50, config=write_config(TOPICS), gold=GOLD)
    rows = [{"task": task, "result": GOLD[text], "model_version": "llm"} for task, text in project.texts.items()]
    project.client.import_predictions(project.id, rows)
    shown, blind = suggested(project.start()), project.folder.manifest().evaluation
    assert shown == {task: GOLD[text] for task, text in project.texts.items() if task not in blind}
    assert not suggested(project.start(suggestions="never"))


def test_names_get_one_more_round_when_the_pool_is_encoded(new_project, monkeypatch):
    monkeypatch.setattr(model_store, "_ENCODING_SLICE", 300)
    project = new_project(250, config=write_config(TOPICS), gold=GOLD, shares_features=False).start()
    assert not all(refresh(project.environment, project.id) for _ in range(30))
    first, second = project.status["history"]
    assert first["scored"] < 100 and second["scored"] == 225
    shown = {task: own.result for task, own in project.folder.read(Plan).suggestions.items() if own.result}
    assert sum(result == GOLD[project.texts[task]] for task, result in shown.items()) > 0.8 * len(shown) > 80


def test_the_simulator_asks_what_label_studio_serves(new_project, resources, monkeypatch):
    monkeypatch.setattr(Mirror, "first_untouched", lambda *_: [])  # nobody had a task open before Winnow came
    project = new_project(120, config=write_config(TOPICS), gold=GOLD).start(annotators=1)
    truth = {example.text: example.answer for example in CLASSIFIED}
    pool = [answered(task, text, truth[text]) for task, text in project.texts.items()]
    simulated, served = ShippedLoop(CLASSES, pool, Settings(), resources, NOTHING).run(pool[:5], [20]), [project.next()]
    while len(served) < 20:
        project.submit(served[-1])
        served.append(project.next())
        project.follow()
    assert [task["id"] for task in served] == simulated.chosen
    shown = [
        (task["predictions"][0]["result"], write_result(truth[task["data"]["text"]], "", TOPICS)) for task in served
    ]
    # The simulated annotator had opened the first task before there was a model.
    assert sum(result == right for result, right in shown[1:]) == simulated.suggestions.right
