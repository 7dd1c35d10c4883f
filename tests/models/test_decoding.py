"""Beam search, and the runtime under it."""

import math

import numpy as np
import pytest
import torch
import transformers

from tests.models.translators import ENGLISH, PAIRS, PROBLEM
from tests.samples import Solo
from winnow.models.encoders import int8
from winnow.models.translation import languages, precision, runtime
from winnow.models.translation.beam import Pruning, beam_search
from winnow.models.translation.pretrained_engine import _runtimes
from winnow.selection import uncertainty
from winnow.settings import Settings


class Table:
    """A decoder whose next token depends on its last alone. Token 0 starts and ends."""

    first_token = end_token = 0
    limits = (5, 5)
    NEXT = torch.tensor(
        [[1e-9, 0.6, 0.4, 1e-9], [0.4, 0.3, 1e-9, 0.3], [0.95, 0.05, 1e-9, 1e-9], [1.0, 1e-9, 1e-9, 1e-9]]
    )

    def step(self, tokens):
        return self.NEXT[tokens].log(), torch.tensor([[0.1, 0.3, 0.6]] * len(tokens)), torch.zeros(len(tokens), 1)

    def keep(self, rows):
        pass

    def source_mask(self, sentence):
        return np.array([True, True, sentence == 0])


def test_a_beam_finds_what_greedy_misses_and_padding_gets_no_attention():
    (greedy, padded), (beam, _) = beam_search(Table(), 1), beam_search(Table(), 2)
    assert (greedy.tokens, beam.tokens) == ([1, 0], [2, 0])
    assert np.exp(beam.log_probabilities) == pytest.approx([0.4, 0.95])
    score = uncertainty.least_confidence(greedy.log_probabilities.sum(), np.array(2))
    assert score == pytest.approx(-math.log(0.6 * 0.4) / 2)
    assert (greedy.attention[0], padded.attention[0]) == (pytest.approx([0.1, 0.3, 0.6]), pytest.approx([0.25, 0.75]))


def test_a_required_phrase_goes_where_it_costs_least_and_gets_no_ending():
    assert [found.tokens for found in beam_search(Table(), 2, [[((3,),)], []])] == [[1, 3, 0], [2, 0]]
    assert beam_search(Table(), 2, [[((3,), (2, 1))], []])[0].tokens == [1, 3, 0]  # the likelier way to write it
    assert beam_search(Table(), 2, [[((2,),), ((2,),)], []])[0].tokens.count(2) == 2
    assert beam_search(Table(), 2, [[((2,),)], []])[0].tokens == [2, 0]
    assert beam_search(Table(), 2, [[((2,),)], []], endings=[0])[0].tokens == [2, 1, 0]


@pytest.mark.parametrize("name", ["t5", "marian"])
def test_the_runtime_decodes_as_the_library_does_with_an_adapter(request, resources, monkeypatch, name):
    monkeypatch.setattr(int8, "has_kernel", lambda: False)
    monkeypatch.setattr("winnow.models.translation.pretrained_engine._runtimes", _runtimes.__wrapped__)
    folder = str(request.getfixturevalue(name)) if name == "marian" else languages.T5
    learner = Solo(PROBLEM, Settings(translator=folder, languages="en-de"), resources)
    learner.fit([])
    engine = learner.model._engine
    for up in engine.trainable.up:
        torch.nn.init.normal_(up, std=0.02, generator=torch.Generator().manual_seed(0))
    sources = engine.source_ids(ENGLISH if name == "t5" else [example.text for example in PAIRS[:6]])
    with torch.inference_mode():
        ours = beam_search(engine.decoder(sources), 4, pruning=Pruning(hopeless=5))
        monkeypatch.setattr(runtime, "knows", lambda config: False)
        theirs = beam_search(engine.decoder(sources), 4, pruning=Pruning(hopeless=5))
    for own, other in zip(ours, theirs, strict=True):
        assert own.tokens == other.tokens
        for part in ("log_probabilities", "attention", "states"):
            assert getattr(own, part) == pytest.approx(getattr(other, part), abs=1e-3)


@pytest.mark.skipif(not int8.has_kernel(), reason="this processor has no int8")
def test_int8_is_used_only_for_a_network_that_bears_it(t5):
    engine = t5.model._engine
    sample = engine.source_ids(precision.SAMPLE)
    assert _runtimes(engine.network, tuple(map(tuple, sample)), engine.first_token).uses_int8
    torch.manual_seed(0)  # with such weights, attention turns on the last digit
    config = transformers.T5Config(d_model=256, d_ff=64, num_layers=2, vocab_size=50, initializer_factor=10.0)
    touchy = transformers.T5ForConditionalGeneration(config).eval().requires_grad_(False)
    assert not precision.Runtimes(touchy, [[number % 50 for number in ids] for ids in sample], 0).uses_int8


def test_drafts_follow_the_training(marian, resources):
    learner = Solo(PROBLEM, Settings(translator=str(marian), languages="en-de"), resources)
    learner.fit(PAIRS[:1])
    (before,) = learner.model.predict([PAIRS[600].text])
    learner.fit(PAIRS[:100])
    assert learner.model.predict([PAIRS[600].text])[0].confidence != pytest.approx(before.confidence)
