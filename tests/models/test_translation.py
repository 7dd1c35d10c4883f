import json
import math
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.models.translators import ENGLISH, PAIRS, PROBLEM, copy_of, drafts
from tests.samples import Solo, answered, unlabelled, written
from winnow import kinds
from winnow.core import metrics, segments
from winnow.core.types import Document, Translation, WinnowError
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.models.encoders import hub
from winnow.models.translation import languages, translator
from winnow.models.translation.lstm_engine import LstmEngine
from winnow.selection import uncertainty
from winnow.settings import Settings, parse_settings

TEMPLATE = """<View><Text name="english" value="$english"/>
  <TextArea name="spanish" toName="english" maxSubmissions="1" editable="true"/>
  <Choices name="hard" toName="english"><Choice value="yes"/></Choices></View>"""


def test_coverage_by_hand():
    attention = np.array([[0.9, 0.1, 0.0], [0.6, 0.4, 0.0]])  # the columns sum to 1.5, 0.5 and 0
    assert uncertainty.coverage(attention) == pytest.approx((0 + math.log(0.5) + math.log(1e-4)) / 3)
    assert uncertainty.coverage(np.full((4, 4), 0.25)) == 0


def test_distraction_by_hand():
    # One-hot on four: deviations 3/4 and three of -1/4, so (84/1024) / (12/64)² = 7/3.
    assert uncertainty.distraction(np.array([[1.0, 0, 0, 0]])) == pytest.approx(-7 / 3)
    assert uncertainty.distraction(np.array([[1.0, 0, 0, 0], [0.25] * 4])) == pytest.approx(-(7 / 3 + 1) / 2)
    assert uncertainty.distraction(np.full((2, 3), 1 / 3, dtype=np.float32)) == -1
    assert uncertainty.distraction(np.ones((2, 1))) == -1


@pytest.mark.parametrize("strategy", ["least-confidence", "coverage", "distraction"])
@pytest.mark.parametrize("name", ["lstm", "t5"])
def test_a_score_does_not_depend_on_the_padding_of_its_batch(request, name, strategy):
    model = request.getfixturevalue(name).model
    texts = ENGLISH if name == "t5" else [example.text for example in PAIRS[600:606]]
    model._decoded.clear()
    together = model.uncertainty(texts, strategy, 0)
    model._decoded.clear()
    assert together == pytest.approx(
        [model.uncertainty([text], strategy, 0)[0] for text in texts], abs=0.02 if name == "t5" else 1e-3
    )  # int8
    assert len(set(together)) > 1


def test_the_lstm_learns_a_toy_language(lstm):
    assert lstm.evaluate(PAIRS[600:]) > 90
    assert lstm.suggests


def test_an_lstm_that_knows_too_little_orders_but_drafts_nothing(resources):
    assert Solo(PROBLEM, Settings(translator="lstm"), resources).selector.strategy == "random"
    learner = Solo(PROBLEM, Settings(translator="lstm", strategy="coverage"), resources)
    assert {pick.reason for pick in learner.run_round(PAIRS[:3], unlabelled(PAIRS[3:50]), 5).picks} == {"diverse"}
    assert (learner.trained, learner.suggest(["red cat"])[0].answer) == (False, ())


@pytest.mark.parametrize("grouping", ["siamese", "integrated", "cosine", "isolated", "sentence", "copies", "none"])
@pytest.mark.parametrize("name", ["lstm", "t5"])
@pytest.mark.usefixtures("short_training")
def test_every_filter_orders_both_translators(request, resources, tmp_path, name, grouping):
    strategy = ["least-confidence", "coverage", "distraction"][len(grouping) % 3]
    trained = request.getfixturevalue(name)
    learner = copy_of(trained, resources, tmp_path, strategy=strategy, filter=grouping, clusters=2)
    learner.model._decoded = trained.model._decoded
    pool = [*unlabelled(PAIRS[600:615]), Document(1, "12 / 7"), Document(2, " ")]
    picks = [pick.id for pick in learner.choose([], pool, 4).picks]
    assert len(set(picks)) == 4
    assert not {1, 2} & set(picks)


def test_rounds_go_on_from_the_last_weights_and_forget_what_was_withdrawn(lstm, resources, tmp_path, monkeypatch):
    learner = copy_of(lstm, resources, tmp_path, suggestions="never")
    assert drafts(learner, [PAIRS[650].text]) == drafts(lstm, [PAIRS[650].text])
    lessons = []
    monkeypatch.setattr(translator.Translator, "_train", lambda self, new, *rest: lessons.append(len(new)))
    learner.fit(PAIRS[:510])
    assert sum(lessons) == 10
    for _ in range(4):
        learner.fit(PAIRS[1:510])
    assert sum(lessons) == 10
    learner.fit(PAIRS[1:510])
    assert sum(lessons) == 10 + 509
    learner.fit(PAIRS[1:100])  # with few pairs there is no reason to wait
    assert sum(lessons) == 10 + 509 + 99


def test_t5_drafts_as_the_library_does_and_sentence_by_sentence(t5, resources, tmp_path):
    engine, greedy = t5.model._engine, copy_of(t5, resources, tmp_path, beam=1)
    inputs = engine.tokenizer(
        [f"translate English to German: {text}" for text in ENGLISH], padding=True, return_tensors="pt"
    )
    expected = engine.tokenizer.batch_decode(
        engine.network.generate(**inputs, max_new_tokens=50), skip_special_tokens=True
    )
    assert drafts(greedy, ENGLISH) == expected
    document = f"{ENGLISH[0]} {ENGLISH[2]}\r\n\r\n42\n{ENGLISH[0]}"
    assert drafts(greedy, [document, "", "😀"]) == [f"{expected[0]} {expected[2]}\r\n\r\n42\n{expected[0]}", "", "😀"]


@pytest.mark.slow
def test_a_handful_of_post_edits_harms_no_draft_and_no_other_project(t5, resources, tmp_path):
    before, learner = drafts(t5, ENGLISH), copy_of(t5, resources, tmp_path)
    learner.fit([answered(1, "A cat sleeps.", (Translation("Eine Katze pennt."),))])
    t5.model._decoded.clear()
    assert drafts(t5, ENGLISH) == before
    assert metrics.chrf(before, drafts(learner, ENGLISH)) > 90


def test_a_language_pair_finds_marian_which_is_tagged_and_adapted(marian, resources, monkeypatch):
    monkeypatch.setattr(hub, "fetch", lambda name, *_: {"Helsinki-NLP/opus-mt-en-nl": marian}[name])
    learner = Solo(PROBLEM, parse_settings({"languages": "EN > nl", "beam": 2}), resources)
    learner.fit([])
    engine, held = learner.model._engine, PAIRS[600:620]
    sources = engine.source_ids([example.text for example in held])
    targets = engine.target_ids([written(example.answer) for example in held])
    assert engine.tokenizer.convert_ids_to_tokens(sources[0][0]) == ">>nl<<"
    before = engine.loss(sources, targets).item()
    learner.fit(PAIRS[:400])
    assert engine.loss(sources, targets).item() < 0.9 * before
    assert all(drafts(learner, [example.text for example in held[:3]]))


def test_without_marian_t5_serves_its_pairs_and_others_say_what_to_set(monkeypatch, t5):
    def refuse(*_):
        raise WinnowError("Cannot download.")

    monkeypatch.setattr(hub, "fetch", refuse)
    assert languages.model_for(Settings(languages="en-ro"), print) == languages.T5
    with pytest.raises(WinnowError, match="translator=lstm"):
        languages.model_for(Settings(languages="fi-ja"), print)
    engine = t5.model._engine
    with pytest.raises(WinnowError, match="prefix="):
        languages.prepare("t5", engine.network.config, engine.tokenizer, Settings(languages="de-en"))
    with pytest.raises(WinnowError, match="set languages"):
        kinds.TRANSLATION.check(Settings())
    with pytest.raises(WinnowError, match="such as en-de"):
        parse_settings({"languages": "English to German"})


@pytest.mark.parametrize(
    ("given", "pair"), [("en-US-nl", "en-nl"), ("pt_BR-en", "pt-en"), ("zh-Hans > en", "zh-en"), ("pt > br", "pt-br")]
)
def test_marian_reads_any_variety_of_its_source(monkeypatch, given, pair):
    monkeypatch.setattr(hub, "fetch", lambda *_: None)
    assert languages.model_for(parse_settings({"languages": given}), print) == hub.MARIAN + pair


def test_a_variety_that_no_model_would_write_and_a_lone_locale_are_refused(monkeypatch):
    monkeypatch.setattr(hub, "fetch", lambda *_: None)
    with pytest.raises(WinnowError, match="Write languages=en-zh,"):
        languages.model_for(parse_settings({"languages": "en-zh_TW"}), print)
    settings = parse_settings({"languages": "es-AR", "translator": "many/languages"})
    tokenizer = SimpleNamespace(src_lang="", lang_code_to_id={"es": 0, "ar": 1})
    with pytest.raises(WinnowError, match="not a pair"):
        languages.prepare("many", transformers.M2M100Config(), tokenizer, settings)
    kinds.TRANSLATION.check(settings)
    assert languages.prepare("one pair", transformers.MarianConfig(), SimpleNamespace(), settings) == ""


def test_a_multilingual_model_gets_its_language_tags():
    tokenizer = transformers.NllbTokenizer()
    languages.prepare("nllb", transformers.M2M100Config(), tokenizer, Settings(languages="eng-deu_Latn"))
    assert (tokenizer.src_lang, tokenizer.tgt_lang) == ("eng_Latn", "deu_Latn")
    with pytest.raises(WinnowError, match="its own codes"):
        languages.prepare("nllb", transformers.M2M100Config(), tokenizer, Settings(languages="en-de"))


@given(st.text(st.sampled_from("ab A.!。中😀\r\n,\u0301"), max_size=40), st.integers(1, 60))
def test_pieces_are_short_and_lose_nothing(unit, times):
    pieces = segments.pieces(unit * times)
    assert "".join(pieces) == unit * times
    assert all(len(piece.encode()) <= 500 for piece in pieces)


def test_texts_are_paired_by_sentence():
    assert segments.aligned("Mr. Lee left. It rained!", "Herr Lee ging am 3. Mai. Es regnete!") == [
        ("Mr. Lee left.", "Herr Lee ging am 3. Mai."),
        ("It rained!", "Es regnete!"),
    ]
    assert segments.aligned("He left. It rained.", "Er ging, und es regnete.") == [
        ("He left. It rained.", "Er ging, und es regnete.")
    ]
    rng = random.Random(0)
    sentences = [f"Line {'word ' * rng.randint(2, 30)}number{n}." for n in range(60)]
    merged = " ".join(sentences).replace("number20. Line", "number20, line")
    pairs = segments.aligned(" ".join(sentences), merged)
    assert len(pairs) > 40
    assert all(source.split()[-1] == target.split()[-1] for source, target in pairs)
    assert segments.aligned("word " * 300, "Wort " * 300) == [None]


def test_what_a_translation_project_learns():
    assert parse_config(TEMPLATE).name == "hard"
    control = parse_config(TEMPLATE, translates=True)

    def task(number, *entries, source="Hello"):
        result = [{"from_name": "spanish", "type": "textarea", "value": {"text": list(entries)}}]
        return {"id": number, "data": {"english": source}, "annotations": [{"result": result}]}

    found = read_tasks([task(1, "Hola"), task(2, "Draft", "Buenas"), task(3, " "), task(4, "x", source="")], control)
    assert [(e.id, written(e.answer)) for e in found.labelled] == [(1, "Hola"), (2, "Buenas")]
    assert sorted(found.notes.values()) == [[2], [3], [4]]
    assert write_result(found.labelled[0].answer, "Hello", control) == [
        {"from_name": "spanish", "to_name": "english", "type": "textarea", "value": {"text": ["Hola"]}}
    ]


def test_a_target_beside_a_source_is_a_translation_and_beside_a_text_a_class(tmp_path):
    for header, kind in (("Source,Target", kinds.TRANSLATION), ("text,target", kinds.CLASSES)):
        (tmp_path / "a.csv").write_text(f"{header}\nyes,ja\nno,[nein]\n")
        assert read_dataset(tmp_path / "a.csv").control.kind is kind


def test_bleu_and_chrf():
    # Precisions 5/6, 3/5, 2/4 and 1/3, at equal lengths.
    assert metrics.bleu(["a b c d e f"], ["a b c d x f"]) == pytest.approx(100 * (5 / 6 * 3 / 5 * 2 / 4 / 3) ** 0.25)
    # One word is replaced and two are moved together, of five and a full stop.
    assert metrics.ter(["a b c d e."], ["c d a b E."]) == pytest.approx(100 * 2 / 6)
    assert metrics.bleu(["今天天气很好"], ["今天天气很坏"]) > 50
    assert (metrics.chrf(["Haus"], ["Haus"]), metrics.chrf(["Haus"], [""])) == (100, 0)


@pytest.mark.slow
def test_rank_and_simulate(winnow, tmp_path, monkeypatch):
    monkeypatch.setattr(LstmEngine, "first_course", replace(LstmEngine.first_course, least_steps=10, epochs=1))
    for name, pairs in (("train.tsv", PAIRS[:60]), ("test.tsv", PAIRS[600:610])):
        rows = [f"{example.text}\t{written(example.answer)}\n" for example in pairs]
        (tmp_path / name).write_text("source\ttarget\n" + "".join(rows))
    (tmp_path / "pool.txt").write_text("\n".join(ENGLISH))
    assert "set languages" in winnow("simulate", "train.tsv", "--test", "test.tsv").stderr
    options = ["--seeds=1", "--batch=15", "--json=out.json", "--set=translator=lstm"]
    assert "chrF" in winnow("simulate", "train.tsv", "--test", "test.tsv", *options).stdout
    study = json.loads((tmp_path / "out.json").read_text())
    assert (study["metric"], [[p["examples"] for p in run["curve"]] for run in study["runs"]]) == (
        "BLEU",
        [[15, 30]] * 2,
    )
    ranked = winnow("rank", "pool.txt", f"--set=translator={languages.T5}", "--set=languages=en-de").stdout
    by_text = {line["text"]: line["result"][0]["value"]["text"][0] for line in map(json.loads, ranked.splitlines())}
    assert "Hund" in by_text["A dog runs."]
    (tmp_path / "terms.csv").write_text("source,target\ndog,Vierbeiner\n")
    t5 = [f"--set=translator={languages.T5}", "--set=languages=en-de", "--set=terms=terms.csv"]
    assert "Vierbeiner" in winnow("rank", "pool.txt", *t5).stdout
    started = winnow("rank", "pool.txt", "--set=translator=lstm", "--set=parallel=train.tsv")
    assert "by a model" in started.stderr
