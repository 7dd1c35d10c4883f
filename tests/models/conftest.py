"""Translators that several test files use."""

import json
from dataclasses import replace

import pytest
import sentencepiece
import torch
import transformers

from tests.models.translators import PAIRS, PROBLEM
from tests.samples import Solo, written
from winnow.models.translation import languages
from winnow.models.translation.lstm_engine import LstmEngine
from winnow.settings import Settings


@pytest.fixture(scope="session")
def lstm(resources):
    learner = Solo(PROBLEM, Settings(translator="lstm"), resources)
    with pytest.MonkeyPatch.context() as patch:  # the toy language needs a fraction of the usual training
        patch.setattr(
            LstmEngine, "first_course", replace(LstmEngine.first_course, least_steps=120, batch_tokens=200, epochs=1)
        )
        learner.fit(PAIRS[:500])
    return learner


@pytest.fixture(scope="session")
def t5(resources):
    learner = Solo(PROBLEM, Settings(translator=languages.T5, languages="en-de"), resources)
    learner.fit([])
    return learner


@pytest.fixture(scope="session")
def marian(tmp_path_factory):
    """A tiny Marian model with random weights, in the files that Helsinki-NLP publishes."""
    folder = tmp_path_factory.mktemp("marian")
    sentences = [text for example in PAIRS for text in (example.text, written(example.answer))]
    for name in ("source.spm", "target.spm"):
        with (folder / name).open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(sentences), model_writer=file, vocab_size=50, minloglevel=2
            )
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "source.spm"))
    vocabulary = ["</s>", "<unk>", *map(pieces.id_to_piece, range(3, 50)), ">>de<<", ">>nl<<", "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(vocabulary)}))
    (folder / "tokenizer_config.json").write_text('{"source_lang": "en", "target_lang": "gem"}')
    sizes = {
        f"{side}_{what}": n
        for side in ("encoder", "decoder")
        for what, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 64))
    }
    pad = len(vocabulary) - 1
    config = transformers.MarianConfig(
        vocab_size=pad + 1,
        d_model=32,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        init_std=0.1,
        **sizes,
    )
    config.save_pretrained(folder)
    torch.manual_seed(0)
    torch.save(transformers.MarianMTModel(config).state_dict(), folder / "pytorch_model.bin")
    return folder
