"""The larger encoder: who gets it, and that a model keeps what it has."""

import json

import pytest

from tests.samples import CLASSES, CLASSIFIED, SPANS, TAGGED, Solo
from winnow.api import load
from winnow.core.types import WinnowError, silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.export import portable
from winnow.learning import team
from winnow.models.encoders import hub
from winnow.models.encoders.store import LARGER_ENCODER, SENTENCE_ENCODER
from winnow.settings import Settings

TEXTS = [example.text for example in CLASSIFIED[:40]]


@pytest.fixture
def small_pool(monkeypatch):
    return lambda tokens: monkeypatch.setenv("WINNOW_SMALL_POOL", str(tokens))


@pytest.mark.slow
@pytest.mark.parametrize(("first", "later", "kept"), [(0, 10**5, None), (1000, 300, LARGER_ENCODER), (1000, 50, None)])
def test_a_model_keeps_its_encoder_until_the_pool_has_far_outgrown_it(resources, small_pool, first, later, kept):
    learner, restored = (Solo(CLASSES, Settings(), resources) for _ in range(2))
    small_pool(first)
    learner.fit(CLASSIFIED[:12], TEXTS[12:])
    small_pool(later)
    restored.restore(learner.snapshots())
    assert restored.model.pretrained == (LARGER_ENCODER if first else SENTENCE_ENCODER)
    assert restored.model.predict(TEXTS) == learner.model.predict(TEXTS)
    restored.fit(CLASSIFIED[:12], TEXTS[12:])
    assert restored.model.pretrained == (kept or SENTENCE_ENCODER)


def test_without_the_download_the_usual_encoder_serves(resources, small_pool, monkeypatch):
    def refuse(name, *_):
        raise WinnowError(f"Cannot download the model {name}")

    small_pool(1000)
    monkeypatch.setattr(team, "LARGER_ENCODER", "nobody/nothing")
    monkeypatch.setattr(
        hub, "_download", lambda name, *rest, real=hub._download: (refuse if "nobody" in name else real)(name, *rest)
    )
    learner = Solo(CLASSES, Settings(), resources)
    learner.fit(CLASSIFIED[:12], TEXTS[12:])
    assert (learner.model.pretrained, learner.snapshots()["learner"].facts["larger"]) == (SENTENCE_ENCODER, None)


@pytest.mark.slow
@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize(("control", "labels", "written"), [(ENTITIES, TAGGED, 2), (TOPICS, CLASSIFIED, 1)])
def test_it_is_exported_with_the_model(resources, small_pool, tmp_path, monkeypatch, control, labels, written):
    small_pool(1000)
    learner = Solo(control.problem, Settings(suggestions="never"), resources)
    learner.fit(labels[:30], TEXTS[30:])
    companion = control.kind.companion(learner.features)
    portable.save(tmp_path, control, learner.settings, learner.model, silent, companion)
    assert json.loads((tmp_path / "winnow.json").read_text())["format"] == written
    expected = [prediction.confidence for prediction in learner.model.predict(TEXTS[30:])]
    monkeypatch.setattr(hub, "_downloaded", None)  # the folder must be enough
    assert [one.confidence for one in load(tmp_path).predict(TEXTS[30:])] == pytest.approx(expected, abs=0.02)
    if control.problem == SPANS:
        (tmp_path / "companion" / "config.json").unlink()
        with pytest.raises(WinnowError, match="not a whole exported model"):
            load(tmp_path)


def test_a_bad_limit_is_refused(resources, small_pool):
    small_pool("many")
    with pytest.raises(WinnowError, match="WINNOW_SMALL_POOL"):
        Solo(CLASSES, Settings(), resources).fit([], TEXTS)
