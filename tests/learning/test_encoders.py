"""The larger encoder and int8: who gets them, and that a model keeps what it has."""

import json

import numpy as np
import pytest

from tests.samples import CLASSES, CLASSIFIED, SPANS, TAGGED, Solo
from winnow.api import load
from winnow.core.types import WinnowError, silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.export import portable
from winnow.learning import team
from winnow.models.encoders import hub, runtimes
from winnow.models.encoders.frozen import Encoder
from winnow.models.encoders.store import LARGER_ENCODER, SENTENCE_ENCODER, FeatureStore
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


@pytest.mark.parametrize("first", [0, 1])
def test_a_tagger_and_a_classifier_share_its_pass_and_get_their_own_features(tmp_path, monkeypatch, first):
    texts, passes, run = [*TEXTS[:6], " ", "so long " * 200], [], Encoder._run
    monkeypatch.setattr(Encoder, "_run", lambda own, *rest: passes.append(len(rest[1])) or run(own, *rest))

    def features(name, split):
        store = FeatureStore(tmp_path / name, larger=SENTENCE_ENCODER, precision="float32", shared_split=split)
        encoders = [store.joined_words(SENTENCE_ENCODER, "words", ""), store.sentences()]
        passes.clear()
        for encoder in (encoders[first], encoders[1 - first]):
            encoder.prepare(texts)
        return sum(passes), [rows for encoder in encoders for rows in encoder.features(texts)]

    (apart, expected), (together, found) = features("apart", None), features("together", "words")
    assert apart - together == 6
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, atol=0.005)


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
    portable.save(tmp_path, control, learner.settings, learner.model, silent, companion, learner.features.precision)
    assert json.loads((tmp_path / "winnow.json").read_text())["format"] == (
        2 if learner.features.precision == "int8" else written
    )
    expected = [prediction.confidence for prediction in learner.model.predict(TEXTS[30:])]
    monkeypatch.setattr(hub, "_downloaded", None)  # the folder must be enough
    assert [one.confidence for one in load(tmp_path).predict(TEXTS[30:])] == pytest.approx(expected, abs=0.02)
    if control.problem == SPANS:
        (tmp_path / "companion" / "config.json").unlink()
        with pytest.raises(WinnowError, match="not a whole exported model"):
            load(tmp_path)


@pytest.mark.parametrize(("first", "later"), [("int8", "float32"), ("float32", "int8")])
def test_a_model_keeps_its_precision_on_a_machine_that_prefers_another(resources, tmp_path, monkeypatch, first, later):
    monkeypatch.setattr(runtimes, "quickest_precision", lambda: first)
    learner = Solo(CLASSES, Settings(), resources)
    learner.fit(CLASSIFIED[:12], TEXTS[12:])
    expected = pytest.approx([prediction.confidence for prediction in learner.model.predict(TEXTS)], abs=1e-4)
    portable.save(tmp_path, TOPICS, learner.settings, learner.model, silent, None, learner.features.precision)
    assert json.loads((tmp_path / "winnow.json").read_text())["format"] == (2 if first == "int8" else 1)
    monkeypatch.setattr(runtimes, "quickest_precision", lambda: later)
    restored, parts = Solo(CLASSES, Settings(), resources), learner.snapshots()
    if first == "float32":
        del parts["learner"].facts["precision"]  # as the release wrote it
    restored.restore(parts)
    for model in (restored.model, load(tmp_path)):
        assert [prediction.confidence for prediction in model.predict(TEXTS)] == expected
    restored.fit(CLASSIFIED[:14], TEXTS[14:])
    assert restored.snapshots()["learner"].facts["precision"] == first


def test_an_encoder_that_the_user_names_runs_in_float32(resources, monkeypatch):
    monkeypatch.setattr(runtimes, "quickest_precision", lambda: "int8")
    learner = Solo(CLASSES, Settings(encoder=SENTENCE_ENCODER), resources)
    learner.fit(CLASSIFIED[:12], TEXTS[12:])
    assert learner.snapshots()["learner"].facts["precision"] == "float32"


def test_a_bad_limit_is_refused(resources, small_pool):
    small_pool("many")
    with pytest.raises(WinnowError, match="WINNOW_SMALL_POOL"):
        Solo(CLASSES, Settings(), resources).fit([], TEXTS)
