"""Each way to run an encoder gives what transformers gives, and int8 nearly so."""

import numpy as np
import pytest
import torch
import transformers

from tests.samples import TAGGED
from winnow.core.types import silent
from winnow.models.encoders import frozen, int8, runtimes
from winnow.models.encoders.store import FeatureStore

TEXTS = [*(example.text for example in TAGGED[:8]), "", "王小明在北京工作。 👍🏽 !!!!!!!! 0x1F"]
needs_kernel = pytest.mark.skipif(not int8.has_kernel(), reason="needs an x86 processor with AVX2")


def encoder(kind, precision, folder=None):
    store = FeatureStore(folder, precision=precision)
    return store.words(None, "words") if kind == "words" else store.sentences()


def least_cosine(some, others):
    some, others = (torch.from_numpy(np.concatenate(features)).float() for features in (some, others))
    return torch.cosine_similarity(some, others).min()


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "mpnet", "distilbert"])
def test_windows_of_several_lengths_get_the_states_that_each_gets_alone(architecture):
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2, "initializer_range": 0.3}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, vocab_size=50, **sizes)
    network = transformers.AutoModel.from_config(config).eval()
    windows = [torch.randint(2, 50, (length,)).tolist() for length in (2, 5, 5, 40)]
    with torch.inference_mode():
        alone = [network(torch.tensor([ids]), output_hidden_states=True).hidden_states for ids in windows]
        found = runtimes.runtime(config, network, "float32")(windows)  # a config has a tokenizer's pad_token_id
    for states, expected in zip(found, zip(*alone, strict=True), strict=True):
        torch.testing.assert_close(states, torch.cat(expected, dim=1)[0], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["words", "sentences"])
def test_int8_is_close_to_float32_and_the_same_in_any_batch(kind):
    together = encoder(kind, "int8").features(TEXTS)
    assert least_cosine(together, encoder(kind, "float32").features(TEXTS)) > 0.99
    for text, features in zip(TEXTS, together, strict=True):
        assert encoder(kind, "int8").features([text])[0] == pytest.approx(features, rel=1e-3, abs=1e-4)


def test_a_processor_without_the_kernel_chooses_float32_and_can_still_run_int8(monkeypatch):
    here = encoder("sentences", "int8").features(TEXTS)
    monkeypatch.setattr(int8, "has_kernel", lambda: False)
    monkeypatch.setattr(int8, "_IntegerProduct", None)
    monkeypatch.setattr(frozen, "_loaded", {})
    assert runtimes.quickest_precision() == "float32"
    assert least_cosine(encoder("sentences", "int8").features(TEXTS), here) > 0.997


def test_a_gpu_keeps_float32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert runtimes.quickest_precision() == "float32"


def test_the_kernel_is_found_on_x86():
    """It fails quietly, so a torch that drops or changes the operator would only be slower."""
    assert int8.has_kernel() == (torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"))


@needs_kernel
@pytest.mark.parametrize("kernel", [None, lambda *_: lambda rows: rows * 0])
def test_a_missing_or_wrong_kernel_is_not_used(monkeypatch, kernel):
    monkeypatch.setattr(int8, "_IntegerProduct", kernel or (lambda *_: torch.ops.onednn.absent))
    assert not int8.has_kernel.__wrapped__()


@pytest.mark.parametrize("follows_gelu", [False, True])
@torch.inference_mode()
def test_the_largest_weights_and_inputs_do_not_overflow(follows_gelu):
    linear = torch.nn.Linear(64, 32)
    linear.weight[:] = torch.linspace(-1, 1, 32)[:, None]
    linear.weight[3] = 0
    layer, rows = int8.Int8Linear(linear, follows_gelu), torch.tensor([[900.0], [3], [0], [-0.1699]]).repeat(1, 64)
    layer(torch.linspace(0, 1, 20)[:, None].repeat(1, 64))
    torch.testing.assert_close(layer(rows.clone()), linear(rows), rtol=0.02, atol=0.3)


def test_each_precision_has_its_own_cache(tmp_path):
    for precision in ("float32", "int8"):
        assert encoder("sentences", precision, tmp_path).missing(TEXTS[:1]) == TEXTS[:1]
        encoder("sentences", precision, tmp_path).prepare(TEXTS[:1])
    assert not frozen.SentenceEncoder(FeatureStore(None).sentence_model(None), tmp_path, silent).missing(TEXTS[:1])
