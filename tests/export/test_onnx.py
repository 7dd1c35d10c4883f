"""An exported predict.py answers as Winnow does."""

import json
import random
import shutil
import sys
from dataclasses import asdict, replace
from itertools import pairwise

import pytest
import torch
import transformers
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, SentencePieceUnigramTokenizer, pre_tokenizers

from tests.export.onnx_script import imported_predictions, run_script
from tests.samples import CLASSIFIED, TAGGED, answered, documents, overlapping
from tests.several import FORM, GOLD
from winnow import api
from winnow.core.text import token_spans
from winnow.core.types import Resources, Span, WinnowError, silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.export import portable
from winnow.export.onnx import patterns, predict, writing
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import HyperText, Paragraphs, Text
from winnow.formats.studio.tasks import read_for_all
from winnow.kinds import KINDS
from winnow.models.encoders.store import FeatureStore
from winnow.models.tagging.finetuned import FineTuned
from winnow.models.tagging.nesting import overlap
from winnow.selection.terms import terms_of
from winnow.settings import Settings

SENTENCES = [example.text for example in TAGGED]
TEXTS = [
    *SENTENCES[::6],
    *(example.text for example in overlapping(12)),
    "",
    " \t\n",
    "?",
    "\u200b",
    "  Two lines,\r\nfrom   Oslo\u00a0to Lima. ",
    "王小明在北京工作。東京タワー 서울에서 กรุงเทพมหานคร Москва القاهرة नई दिल्ली",
    "Anna 👩‍👩‍👧 flew to Paris 🇫🇷🇩🇪 👍🏽 cafe\u0301 half \ud83d a pair",
    "<s> [SEP] <mask> <br />isn't &amp; O’Neill",
    f"In Rome {'x' * 1500} met Maria in Berlin.",
    "\n".join(SENTENCES[:40]),  # fills many windows
]


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    """Small untrained ones with short windows, of the architectures that Winnow chooses by itself."""
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(SENTENCES, 900, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    pairs = json.loads(trained.to_str())["model"]
    words = sorted({word for text in SENTENCES for word in text.lower().replace(".", " ").split()})
    pieces = {word: n for n, word in enumerate(["<s>", "<pad>", "</s>", "[UNK]", "<mask>", "##s", *words])}
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "max_position_embeddings": 64}
    folders = {}
    for name, layers, tokenizer in [
        ("roberta", 2, transformers.RobertaTokenizer(vocab=pairs["vocab"], merges=[*map(tuple, pairs["merges"])])),
        ("mpnet", 3, transformers.MPNetTokenizer(vocab=pieces)),
        ("bert", 1, transformers.BertTokenizer(vocab=pieces, cls_token="<s>", sep_token="</s>")),
    ]:
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(
            name, vocab_size=len(tokenizer), num_hidden_layers=layers, initializer_range=0.2, **sizes
        )
        folders[name] = str(tmp_path_factory.mktemp(name))
        transformers.AutoModel.from_config(config).save_pretrained(folders[name])
        tokenizer.save_pretrained(folders[name])
    return folders


def exported(folder, control, examples, settings, companion=None):
    features = FeatureStore(None, larger=companion)
    model = control.kind.new_model(control.problem, settings, Resources(None), features)
    model.fit(examples, 0, documents([example.text for example in examples]))
    portable.save(folder, control, settings, model, silent, companion)
    writing.add(folder, control, settings, model.snapshot(), silent)
    return folder


def nearly(content):
    if isinstance(content, dict):
        return {key: nearly(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [*map(nearly, content)]
    return pytest.approx(content, abs=2e-3) if isinstance(content, float) else content


def agreed_answers(folder):
    """Those of the script, run from a copy of only the files that the card says it needs."""
    model = api.load(folder)
    expected = [asdict(prediction) for prediction in model.predict(TEXTS)]
    shutil.copytree(folder / writing.PARTS, folder / "copy" / writing.PARTS)
    shutil.copy(folder / writing.SCRIPT, folder / "copy")
    found = imported_predictions(folder / "copy", TEXTS)
    for text, own, wanted in zip(TEXTS, found, expected, strict=True):
        assert own == nearly({"text": text} | {key: wanted[key] for key in (model.kind, "confidence", "result")})
    return [own[model.kind] for own in found]


@pytest.mark.slow
def test_a_tagger_with_a_companion(tmp_path, encoders, short_training):
    exported(tmp_path, ENTITIES, TAGGED[:120], Settings(encoder=encoders["roberta"]), encoders["mpnet"])
    answers = agreed_answers(tmp_path)
    assert len(answers[-1]) > 10
    assert any(" " in span["text"] for spans in answers for span in spans)
    for file in (tmp_path / writing.PARTS).iterdir():
        assert not any(path.encode() in file.read_bytes() for path in (sys.prefix, str(tmp_path), "winnow/export"))


@pytest.mark.slow
def test_a_tagger_of_spans_that_overlap(tmp_path, encoders, short_training):
    exported(tmp_path, ENTITIES, [*overlapping(60), *TAGGED[:40]], Settings(encoder=encoders["roberta"]))
    pairs = [pair for spans in agreed_answers(tmp_path) for pair in pairwise((s["start"], s["end"]) for s in spans)]
    assert {overlap(one, other) for one, other in pairs if other[0] < one[1]} == {"inside", "same", "across"}


@pytest.mark.slow
def test_several_controls_share_their_encoders_and_heed_their_conditions(tmp_path, encoders, short_training):
    tasks = [
        {"id": n, "data": {"text": t}, "annotations": [{"result": GOLD[t]}]} for n, t in enumerate(SENTENCES[:120])
    ]
    settings, copies, graphs = Settings(encoder=encoders["bert"]), {}, {}
    for control, own in zip(FORM.controls, read_for_all(tasks, FORM), strict=True):
        model = control.kind.new_model(control.problem, settings, Resources(None), FeatureStore(None))
        model.fit(own.labelled, 0, documents(SENTENCES[:120]))
        portable.save(tmp_path, control, settings, model, silent, copies=copies)
        writing.add(tmp_path, control, settings, model.snapshot(), silent, graphs)
    assert [len(list(tmp_path.glob(pattern))) for pattern in ("pretrained*", "*/*.onnx")] == [1, 2]
    agreed_answers(tmp_path)
    filled = {region["from_name"] for own in api.load(tmp_path).predict(TEXTS) for region in own.result}
    assert filled == set(FORM.names)


@pytest.mark.slow
def test_a_fine_tuned_tagger_that_splits_at_spaces(tmp_path, encoders, monkeypatch):
    monkeypatch.setattr(FineTuned, "recipe", replace(FineTuned.recipe, rate=5e-3, least_steps=20))
    settings = Settings(encoder=encoders["roberta"], model="fine-tuned", split="spaces")
    # Every word is a span, or so short a training would end in finding none.
    words = [
        [Span(a, b, ENTITIES.labels[(b - a) % 3]) for a, b in token_spans(text, "spaces")] for text in SENTENCES[:40]
    ]
    examples = [answered(number, SENTENCES[number], tuple(spans)) for number, spans in enumerate(words)]
    answers = agreed_answers(exported(tmp_path, ENTITIES, examples, settings))
    assert {span["label"] for span in answers[-1]} == set(ENTITIES.labels)


@pytest.mark.slow
def test_a_classifier_with_an_embedding_and_several_leaves_of_a_taxonomy(tmp_path, encoders):
    leaves = (*(f"News > {topic}" for topic in TOPICS.labels), "Long")
    control = Control("topic", "taxonomy", Text("body", "text"), leaves, multiple=True)
    examples = [replace(e, answer=("Long",) * (len(e.text) > 80) + (f"News > {e.answer[0]}",)) for e in CLASSIFIED[::4]]
    answers = agreed_answers(exported(tmp_path, control, examples, Settings(encoder=encoders["bert"])))
    assert {0, 1, 2} <= set(map(len, answers))


@pytest.mark.slow
def test_a_tagger_of_dialogues_counts_turns_and_html_is_refused(tmp_path, encoders, short_training):
    control = replace(ENTITIES, type="paragraphlabels", source=Paragraphs("chat", "turns"))
    answers = agreed_answers(exported(tmp_path, control, TAGGED[:60], Settings(encoder=encoders["bert"])))
    assert max(span["start"] for span in answers[-1]) > len(SENTENCES[0])
    html = replace(ENTITIES, source=HyperText("page", "html"))
    with pytest.raises(WinnowError, match="not for HyperText"):
        writing.check_source(html, html)


def test_a_classifier_for_which_most_texts_have_one_class(tmp_path):
    def long(example, answer):
        return answered(example.id, f"{example.text} " * 12, answer)

    examples = [long(e, e.answer) for e in CLASSIFIED[1::12]]
    examples += [long(CLASSIFIED[0], ()), *(long(e, TOPICS.labels[:2]) for e in CLASSIFIED[6:24:6])]
    answers = agreed_answers(exported(tmp_path, replace(TOPICS, multiple=True), examples, Settings()))
    assert answers[0] == [] and {1, 2} <= set(map(len, answers))


@pytest.fixture(scope="module")
def terms_only(tmp_path_factory):
    by_topic = {topic: [e.text for e in CLASSIFIED if e.answer == (topic,)] for topic in TOPICS.labels}
    by_topic["Travel"][0] += TEXTS[-5]
    texts = [(topic, " ".join(own[first : first + 12])) for topic, own in by_topic.items() for first in (0, 12, 24)]
    examples = [answered(number, text, (topic,)) for number, (topic, text) in enumerate(texts)]
    return exported(tmp_path_factory.mktemp("terms"), TOPICS, examples, Settings())


def test_a_classifier_of_long_texts_needs_no_encoder(terms_only):
    assert not [*terms_only.rglob("*.onnx")]
    assert {name for names in agreed_answers(terms_only) for name in names} == set(TOPICS.labels)


def test_the_script_answers_each_line_of_a_file_or_of_its_input(terms_only, tmp_path):
    lines = [SENTENCES[0], "", "Москва\u2028😀 "]
    (tmp_path / "texts.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    printed = run_script(terms_only, tmp_path / "texts.txt").stdout
    assert printed == run_script(terms_only, given="\n".join(lines) + "\n").stdout
    expected = [(text, p.result) for text, p in zip(lines, api.load(terms_only).predict(lines), strict=True)]
    assert [(row["text"], row["result"]) for row in map(json.loads, printed.splitlines())] == expected


def test_the_script_says_what_is_wrong(terms_only, tmp_path):
    def complaint(*arguments):
        done = run_script(*arguments)
        assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
        return done.stderr

    (tmp_path / "texts.txt").write_text("Zürich", "utf-16")
    assert "not in UTF-8" in complaint(terms_only, tmp_path / "texts.txt")
    assert "absent.txt" in complaint(terms_only, tmp_path / "absent.txt")
    shutil.copy(terms_only / writing.SCRIPT, tmp_path)
    assert "Copy all of onnx-model/" in complaint(tmp_path)
    (tmp_path / writing.PARTS).mkdir()
    (tmp_path / writing.PARTS / "model.json").write_text('{"format": 99}')
    assert "another Winnow" in complaint(tmp_path)
    with pytest.raises(TypeError, match="list of strings"):
        predict.Model(terms_only).predict("One text.")


@pytest.mark.parametrize("split", ["words", "spaces"])
def test_the_script_finds_the_same_tokens_and_terms_in_any_script(split):
    alphabet = "aZ9 \t\r\n\x00\x1c\x85\xa0'’-_<>/&#;.éİß©中あ한하مกำकषកက👩👧🏽❤🇩🇪🇫\ud800"
    alphabet += "\u0301\u200c\u200d\ufe0f\u20e3\u1100\u1161\u11a8\u094d\u093f\u17d2\u1039\u0e48\u0600\U000e0067"
    splitter = predict._Classifier({"patterns": patterns.token_patterns(split) | patterns.term_patterns()}, {}, [])
    rng = random.Random(0)
    for text in ("".join(rng.choices(alphabet, k=rng.randrange(12))) for _ in range(5000)):
        assert (splitter.tokens(text), [*splitter._terms(text)]) == (token_spans(text, split), terms_of(text))


@pytest.mark.parametrize(
    ("make", "continuing", "first"),
    [
        (ByteLevelBPETokenizer, "", []),
        (BertWordPieceTokenizer, "##", []),
        (SentencePieceUnigramTokenizer, "", []),
        (SentencePieceUnigramTokenizer, "", [pre_tokenizers.WhitespaceSplit()]),  # as the multilingual encoder's
    ],
)
def test_subwords_are_found_where_a_tokenizer_does_not_give_their_offsets(tmp_path, make, continuing, first):
    trained, more = make(), {"unk_token": "[UNK]"} if make is SentencePieceUnigramTokenizer else {}
    trained.pre_tokenizer = pre_tokenizers.Sequence([*first, trained.pre_tokenizer])
    trained.train_from_iterator([*SENTENCES, "北京 Москва"], vocab_size=600, special_tokens=["[UNK]"], **more)
    trained.save(str(tmp_path / "tokenizer.json"))
    subwords = predict._Subwords(tmp_path / "tokenizer.json", {"unknown": 0, "continuing": continuing})

    def of_tokens(text, offsets):
        offsets = list(offsets)
        return [
            [n for n, (a, b) in enumerate(offsets) if a < end and start < b]
            for start, end in token_spans(text, "words")
        ]

    odd = ["王小明在北京工作。", "Great😀😀, Москва!  (Zürich's)\n\n## ﬁnal… 🇫🇷a", "a\u00a0b \t c "]
    for text in (f" {text}" for text in [*SENTENCES[::6], *odd]):
        assert of_tokens(text, subwords.measured(text)) == of_tokens(text, trained.encode(text).offsets), text


def test_translators_and_bilstms_are_refused_with_another_way():
    with pytest.raises(WinnowError, match="Export without --onnx"):
        writing.check(KINDS["textarea"], Settings(), fine_tune=True)
    for model in ("cnn-bilstm", "bilstm-bilstm"):
        with pytest.raises(WinnowError, match="Add --fine-tune"):
            writing.check(ENTITIES.kind, Settings(model=model), fine_tune=False)
        writing.check(ENTITIES.kind, Settings(model=model), fine_tune=True)
