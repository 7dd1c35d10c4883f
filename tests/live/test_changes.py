"""The config, the settings or the pretrained model change under a project."""

import shutil

import safetensors.torch

from tests.backend.test_released_state import RELEASED
from tests.live.harness import QUICK
from tests.samples import CLASSIFIED, CONFIG, GOLD, TAGGED, toy_pairs
from winnow.backend.jobs.refresh import refresh
from winnow.backend.queue.publisher import Publisher
from winnow.backend.state.model_store import load_team
from winnow.backend.state.records import Findings
from winnow.core.types import silent
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import parse_config, write_config
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Learner
from winnow.models.translation.translator import Translator
from winnow.settings import Settings

TINY = {"encoder": "tiny", **QUICK}
TRANSLATING = '<View><Text name="t" value="$text"/><TextArea name="es" toName="t"/></View>'


def translations(count):
    return {label.text: write_result(label.answer, label.text, parse_config(TRANSLATING)) for label in toy_pairs(count)}


def with_tiny_model(project, name="tagger"):
    shutil.copytree(RELEASED / name / "state" / "files", project.folder.state / "files")
    return project


def test_a_control_that_is_added_learns_only_from_those_who_saw_it(new_project, fitted):
    gold = {label.text: write_result(label.answer, label.text, TOPICS) for label in CLASSIFIED}
    project = with_tiny_model(new_project(60, config=write_config(TOPICS), gold=gold)).start(**TINY)
    before, old = project.folder.manifest().evaluation, [task["id"] for task in project.label(10)]
    both = write_config(TOPICS).replace("<View>", CONFIG[: CONFIG.index("<Text")])
    project.client.patch(project.path, {"label_config": both})
    status, project.gold = project.start(control="label", **TINY).status, GOLD
    assert (status["state"], status["labelled"], [*status["not_learned"].values()]) == ("cold start", 0, [sorted(old)])
    assert before[0] in old and before[0] not in project.folder.manifest().evaluation
    project.label(5)
    project.retrain()
    assert fitted[-1] and not {label.id for label in fitted[-1]} & set(old)


def test_a_setting_is_taken_back_after_its_round_was_cut_short(new_project, monkeypatch):
    project = with_tiny_model(new_project(30, annotated=10)).start(**TINY)
    project.folder.register(Settings(model="cnn-bilstm", **QUICK))
    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "publish", None)
        refresh(project.environment, project.id)
    assert project.start(**TINY).retrain().status["state"] == "learning"
    assert load_team(project.folder, silent).lead.model.pretrained.endswith("tiny")


def test_suggestions_are_taken_back_after_their_round_was_cut_short(new_project, monkeypatch):
    settings = TINY | {"suggestions": "never"}
    project = with_tiny_model(new_project(30, annotated=10)).start(**settings)
    project.folder.register(Settings(**TINY))
    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "publish", None)
        refresh(project.environment, project.id)
    assert not load_team(project.start(**settings).folder, silent).lead.suggests


def test_other_weights_under_the_same_name_are_never_mixed_with_the_old(new_project, winnow):
    project = with_tiny_model(new_project(30, annotated=10, shares_features=False)).start(**TINY)
    encoder, text = load_team(project.folder, silent).features.words, [TAGGED[0].text]
    path = project.folder.state / "files" / "tiny"
    (old,) = encoder(str(path), "words").features(text)
    weights = safetensors.torch.load_file(path / "model.safetensors")
    safetensors.torch.save_file({name: 2 * values for name, values in weights.items()}, path / "model.safetensors")
    assert "no model" in winnow("export", project.id, "model", WINNOW_STATE_DIR=str(project.folder.state)).stderr
    assert project.refresh().status["round"] == 2
    assert abs(encoder(str(path), "words").features(text)[0] - old).max() > 0.1
    assert len(list(project.folder.features.iterdir())) == 1


def test_a_setting_that_does_not_shape_the_model_keeps_it(new_project, monkeypatch):
    gold = translations(20)
    project = with_tiny_model(new_project(0, config=TRANSLATING, gold=gold), "translator")
    project.add(list(gold), annotated=8)
    settings, taught, train = {"translator": "tiny", "prefix": ""}, [], Translator._train
    project.start(**settings)
    monkeypatch.setattr(Translator, "_train", lambda self, new, *rest: taught.extend(new) or train(self, new, *rest))
    assert project.start(retrain_every=20, **settings).status["round"] == 1
    assert (project.start(annotators=2, **settings).status["round"], taught) == (2, [])
    assert (project.start(seed=1, **settings).status["round"], len(taught)) == (3, 8)


def test_an_lstm_is_not_trained_again_to_check_annotations(new_project, monkeypatch):
    gold = translations(60)
    project = new_project(0, config=TRANSLATING, gold=gold)
    project.add(list(gold), annotated=50)
    monkeypatch.setattr(Learner, "trial", None)
    assert project.start(translator="lstm").status["trained_on"] == project.folder.read(Findings).disputed_at == 50
