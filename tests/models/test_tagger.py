import os
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from tests.samples import SPANS, STRATEGIES, TAGGED, Solo, answered, build_model
from winnow import kinds
from winnow.core import storage
from winnow.core.types import Span, WinnowError, silent
from winnow.demo.launcher import free_port
from winnow.demo.projects import marked_up
from winnow.kinds.base import Problem
from winnow.learning.learner import Lesson
from winnow.models.encoders import frozen, hub, loading, runtimes
from winnow.models.encoders.frozen import SentenceEncoder, WordEncoder
from winnow.models.encoders.store import SENTENCE_ENCODER, WORD_ENCODER, FeatureStore
from winnow.models.tagging.finetuned import FineTuned
from winnow.quality.disputes import find_disputes
from winnow.settings import Settings


def found(model, text):
    return [(text[span.start : span.end], span.label) for span in model.predict([text])[0].answer]


def test_it_learns_entities(tagger):
    held_out = TAGGED[400:]
    predicted = [prediction.answer for prediction in tagger.predict([example.text for example in held_out])]
    assert kinds.SPANS.score([example.answer for example in held_out], predicted) > 80


@pytest.mark.parametrize("before", ["🎉🎉 ", "Cafe\u0301 news: ", "First line.\r\n\r\n", "\ud83d "])
def test_offsets_slice_to_the_span_after_unusual_characters(tagger, before):
    assert ("Lisbon", "LOC") in found(tagger, before + "The team flew to Lisbon on Monday.")


def test_chinese_without_spaces(resources):
    people, places = ["王伟", "李娜", "张敏", "刘洋", "陈静"], ["北京", "上海", "广州", "成都"]
    frames = ["[{}|PER]昨天去了[{}|LOC]。", "听说[{}|PER]住在[{}|LOC]附近。"]
    examples = [marked_up(0, frame.format(a, b)) for frame in frames for a in people for b in places]
    model = build_model(SPANS, Settings(), resources)
    model.fit(examples, seed=0)
    assert found(model, "听说李娜昨天去了成都。") == [("李娜", "PER"), ("成都", "LOC")]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.slow
def test_texts_score_the_same_together_and_alone(tagger, resources, tmp_path, strategy):
    filler = "the weather was mild and the trains ran on time . "
    texts = ["Anna left .", filler * 4 + "They flew to Lisbon .", filler * 272 + "In the end they all flew to Lisbon"]
    alone = build_model(SPANS, Settings(), replace(resources, cache=tmp_path))  # its own cache, so it encodes alone
    alone.restore(tagger.snapshot())
    separately = [alone.uncertainty([text], strategy, seed=0)[0] for text in texts]
    assert tagger.uncertainty(texts, strategy, seed=0) == pytest.approx(separately, abs=1e-3)
    assert tagger.predict(texts)[2].answer[-1] == Span(len(texts[2]) - 6, len(texts[2]), "LOC")


def test_it_learns_from_the_end_of_long_documents(resources):
    documents = [marked_up(0, "it rained all day . " * 60 + f"We saw [{city}|LOC]") for city in ("Rome", "New Delhi")]
    model = build_model(SPANS, Settings(), resources)
    model.fit(documents, seed=0)
    assert found(model, "it rained all day . We saw New Delhi") == [("New Delhi", "LOC")]


@pytest.mark.parametrize("onednn", {False, torch.backends.mkldnn.is_available()})
def test_features_are_what_transformers_gives_for_each_text_alone(onednn, monkeypatch):
    monkeypatch.setattr(runtimes, "_onednn_is_quicker", lambda: onednn)
    monkeypatch.setattr(frozen, "_loaded", {})
    texts = ["It was cold", "The old man left the city early"]  # a subword a word, and padded in their batch
    tokenizer, network = loading.load_encoder(WORD_ENCODER, silent)
    for text, features in zip(texts, WordEncoder(WORD_ENCODER, "words", None, silent).features(texts), strict=True):
        layers = network(**tokenizer(" " + text, return_tensors="pt"), output_hidden_states=True).hidden_states
        expected = (sum(layers[1:5]) / 4)[0, 1:-1].detach().numpy()
        assert features[:, :768] == pytest.approx(expected, rel=2e-3, abs=1e-4)


def test_each_text_is_encoded_once(tmp_path):
    messages = []
    first, second = (WordEncoder(WORD_ENCODER, "words", tmp_path, messages.append) for _ in range(2))
    features = first.features(["It rained."])
    assert any("Encoding" in message for message in messages)
    messages.clear()
    assert np.array_equal(second.features(["It rained."])[0], features[0])
    assert not messages


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings(model="cnn-bilstm"),
        Settings(model="bilstm-bilstm"),
        Settings(model="fine-tuned", encoder=SENTENCE_ENCODER),
    ],
    ids=lambda settings: settings.model,
)
@pytest.mark.slow
def test_each_tagger_learns_one_label_a_token_and_is_stored_whole(settings, resources, tmp_path):
    nouns, adjectives = ["dog", "cat", "bird", "horse", "fish"], ["big", "red", "old", "shy"]
    examples = [
        marked_up(0, f"[the|DET] [{a}|ADJ] [{b}|ADJ] [{noun}|NOUN]" + " [sleeps|VERB]" * (a < b))
        for noun in nouns
        for a in adjectives
        for b in adjectives
    ]
    problem = Problem(kinds.SPANS, ("ADJ", "DET", "NOUN", "VERB"))
    learner, restored = (Solo(problem, settings.changed(suggestions="always"), resources) for _ in range(2))
    learner.fit(examples[::2])
    assert learner.evaluate(examples[1::2]) > 90
    storage.write_snapshots(tmp_path / "model", learner.snapshots())
    restored.restore(storage.read_snapshots(tmp_path / "model"))
    texts = ["the old shy cat sleeps", "", "the red dog " * 200]
    assert restored.suggest(texts) == learner.suggest(texts)
    assert found(restored.model, texts[0])[1:3] == [("old", "ADJ"), ("shy", "ADJ")]
    assert learner.model.uncertainty(texts, "bald", seed=0).shape == (3,)


@pytest.mark.slow
def test_given_vectors_carry_a_label_to_words_that_were_never_labelled(resources):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(120)]
    vectors = rng.normal(0, 0.1, (120, 8)) + (np.arange(120) % 2)[:, None]
    examples = [marked_up(n, f"see [{word}|LOC]" if n % 2 else f"see {word}") for n, word in enumerate(words)]
    settings = Settings(model="cnn-bilstm", suggestions="never")
    learner = Solo(SPANS, settings, replace(resources, vectors=(words, vectors)))
    learner.fit(examples[:80])
    assert learner.evaluate(examples[80:]) > 95


def fetch(model, **variables):
    program = f"from winnow.models.encoders.hub import fetch; fetch({model!r}, print)"
    return subprocess.run([sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.slow
def test_a_download_shows_progress_and_is_not_repeated(tmp_path):
    assert " MB" in fetch(SENTENCE_ENCODER, HF_HUB_CACHE=str(tmp_path)).stdout
    again = fetch(SENTENCE_ENCODER, HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert (again.returncode, again.stdout) == (0, "")


def test_an_unreachable_hub_gets_a_clear_message(tmp_path):
    result = fetch(WORD_ENCODER, HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert f"WinnowError: Cannot download the model {WORD_ENCODER}" in result.stderr


@pytest.mark.parametrize(
    ("kind", "settings", "advice"),
    [
        (kinds.SPANS, Settings(encoder="no/model"), ["cnn-bilstm"]),
        (kinds.SPANS, Settings(encoder="no/model", model="fine-tuned"), ["cnn-bilstm"]),
        (kinds.CLASSES, Settings(encoder="no/model"), []),
        (kinds.TRANSLATION, Settings(translator="no/model"), ["translator=lstm"]),
        (kinds.TRANSLATION, Settings(languages="fi-ja"), ["translator=lstm"]),
    ],
)
def test_the_advice_after_a_failed_download_fits_the_project(kind, settings, advice, resources, monkeypatch):
    def unreachable(*_, **__):
        raise OSError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", unreachable)
    model = build_model(Problem(kind, ()), settings, resources)
    for attempt in (
        lambda: model.fit([answered(0, "Text", ())], 0),
        lambda: kind.download(settings, FeatureStore(None)),
    ):
        with pytest.raises(WinnowError, match="HF_HOME") as raised:
            attempt()
        assert re.findall("cnn-bilstm|translator=lstm", str(raised.value)) == advice


def joined(examples):
    text, spans = "", []
    for example in examples:
        spans += [replace(span, start=span.start + len(text), end=span.end + len(text)) for span in example.answer]
        text += example.text + " "
    return answered(examples[0].id, text, tuple(spans))


def test_a_document_is_about_as_confident_as_its_sentences(tagger):
    sentences = TAGGED[400:440]
    alone = np.array([prediction.confidence for prediction in tagger.predict([e.text for e in sentences])])
    assert tagger.predict([joined(sentences).text])[0].confidence == pytest.approx(alone.mean(), abs=0.05)


def test_confidence_counts_a_span_that_may_be_missed_and_not_the_number_of_copies(tagger, resources):
    def emit(lead, inputs):
        """Every word is plain, but for one in four that is nearly as likely to start a span."""
        emissions = torch.full((1, len(inputs[0]), len(tagger._scheme.continues)), -30.0)
        emissions[..., 0], emissions[:, 1::4, 1] = 0, lead
        return torch.zeros(len(inputs[0]), 1), emissions, np.array([len(inputs[0])])

    model = build_model(SPANS, Settings(), resources)
    model.restore(tagger.snapshot())
    for scores in model._layers.crf.parameters():
        scores.data.zero_()
    for lead, expected in ((np.log(0.4 / 0.6), 0.6), (-30, 1)):
        model._layers.forward = partial(emit, lead)
        predictions = [model.predict(["We saw it . " * copies])[0] for copies in (1, 40)]
        assert [(p.answer, p.confidence) for p in predictions] == [((), pytest.approx(expected, abs=1e-3))] * 2


@pytest.mark.usefixtures("short_training")
def test_a_slip_in_a_long_document_is_disputed(resources):
    opening = "The team flew to [Lisbon|{}] on Monday, and it rained there for all of that day and the next."
    labels = ["LOC", "LOC", "PER", "LOC", "LOC", "LOC"]
    documents = [joined([marked_up(n, opening.format(label)), *TAGGED[n:120:6]]) for n, label in enumerate(labels)]
    learner = Solo(SPANS, Settings(), resources)
    disputes = find_disputes(kinds.SPANS, lambda rest: learner.trial(Lesson(rest), []), documents)
    assert [label for label, _ in disputes[:1]] == [documents[2]]


@pytest.fixture(scope="module")
def thin(tmp_path_factory):
    """An encoder as wide as a real one, that takes no time."""
    folder, tokenizer = tmp_path_factory.mktemp("thin"), loading.load_tokenizer(hub.fetch(WORD_ENCODER, silent))
    sizes = {"hidden_size": 384, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def encoders(name):
    return WordEncoder(name, "words", None, silent), SentenceEncoder(name, None, silent)


def test_a_long_text_takes_little_more_memory_than_its_features(thin, monkeypatch):
    monkeypatch.setattr(frozen, "_SUBWORDS_HELD", 1000, raising=False)
    for reader in encoders(thin):
        reader.features(["Loaded."])
        tracemalloc.start()
        (features,) = reader.features(["It rained all day . " * 2000])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < features.nbytes + 1000 * 10_000


def test_only_the_start_of_an_absurdly_long_word_is_read(thin):
    for reader in encoders(thin):
        whole, start = reader.features([f"Before {'ab' * 500}{tail} and after" for tail in ("xq" * 3000, "")])
        assert whole == pytest.approx(start, abs=2e-3)


def test_a_word_in_two_windows_is_the_mean_of_all_its_subwords(thin, monkeypatch):
    monkeypatch.setattr(WordEncoder, "_mix_layers", lambda _, layers: torch.ones_like(layers[0]))
    (features,) = encoders(thin)[0].features(["xqzjxqzjxqzjxqzjxq " * 97])
    assert features[:, :384] == pytest.approx(np.ones((97, 384)), abs=2e-3)


def test_the_fine_tuned_tagger_reads_a_long_text_a_part_at_a_time(thin):
    network, sizes = FineTuned(thin, "words", silent).new([]), []
    network.encoder.register_forward_hook(lambda _, __, output: sizes.append(output[0].shape[:2].numel()))
    (rows,) = network.inputs(["It rained all day . " * 2000])
    with torch.no_grad():
        assert len(network(torch.as_tensor(rows), np.array([len(rows)]))) == 10_000
    assert max(sizes) < 5000


def test_a_text_reads_the_same_whether_or_not_it_was_just_scored(tagger):
    texts = [example.text for example in TAGGED[150:170]]
    tagger.uncertainty([], "entropy", 0)
    fresh = tagger.read(texts)
    tagger.uncertainty(texts[:4:-1], "entropy", 0)
    for before, after in zip(fresh, tagger.read(texts), strict=True):
        assert after.states == pytest.approx(before.states, abs=1e-3)
        assert after.weights == pytest.approx(before.weights, abs=1e-3)
