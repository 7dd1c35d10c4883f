"""The paper's translator: an LSTM encoder and decoder with Bahdanau's additive attention, learned from nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from torch import Tensor, nn

from winnow.core.types import Array, TextPair
from winnow.models.encoders import loading
from winnow.models.nn.training import BiLSTM, Dropout, padded
from winnow.models.translation.beam import Decoder
from winnow.models.translation.engines import Course, Engine, Ids, padded_ids

_MARK = 0  # starts a translation, ends a sentence, and pads
_WIDTH, _ATTENTION_WIDTH = 256, 64
_MOST_SUBWORDS = 4000
_LEAST_USES = 5  # of a subword; a rarer one would not be learned
_SMOOTHING = 0.1


class _Network(nn.Module):
    """The context feeds the output and not the next state, so a whole target trains in one call of the LSTM."""

    def __init__(self, sources: int, targets: int) -> None:
        super().__init__()
        self.source_table, self.target_table = nn.Embedding(sources, _WIDTH), nn.Embedding(targets, _WIDTH)
        for table in (self.source_table, self.target_table):
            nn.init.normal_(table.weight, std=_WIDTH**-0.5)
        self.encoder = BiLSTM(_WIDTH, _WIDTH // 2)
        self.first_state = nn.Linear(_WIDTH, _WIDTH)
        self.decoder = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.key, self.query = nn.Linear(_WIDTH, _ATTENTION_WIDTH), nn.Linear(_WIDTH, _ATTENTION_WIDTH, bias=False)
        self.energy = nn.Linear(_ATTENTION_WIDTH, 1, bias=False)
        self.mix = nn.Linear(2 * _WIDTH, _WIDTH)
        self.source_norm, self.target_norm, self.output_norm = (nn.LayerNorm(_WIDTH) for _ in range(3))
        self.output_bias = nn.Parameter(torch.zeros(targets))
        self.dropout = Dropout(0.2)
        self.to(loading.device())

    def encode(self, sources: Sequence[Ids]) -> tuple[list[Tensor], list[Tensor]]:
        """What attention reads (keys, values, mask), and the decoder's first state."""
        ids, mask = padded_ids(sources, _MARK)
        lengths = np.array([len(source) for source in sources])
        words = self.dropout(self.source_table(ids[mask]) * _WIDTH**0.5)
        states = self.source_norm(self.encoder(words, lengths))
        # The words themselves join the states: with few pairs, most of the work is word for word.
        values = padded(self.dropout(states) + words, lengths)
        first = self.first_state(values.sum(dim=1) / mask.sum(dim=1, keepdim=True))[None]
        return [padded(self.key(states), lengths), values, mask], [first.tanh(), first]

    def decode(
        self, previous: Tensor, memory: Sequence[Tensor], state: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        keys, values, mask = memory
        outputs, after = self.decoder(self.dropout(self.target_table(previous) * _WIDTH**0.5), tuple(state))
        outputs = self.target_norm(outputs)
        energies = self.energy((self.query(outputs)[:, :, None] + keys[:, None]).tanh())[..., 0]
        attention = energies.masked_fill(~mask[:, None], -torch.inf).softmax(dim=2)
        context = attention @ values
        mixed = nn.functional.gelu(self.mix(torch.cat([self.dropout(outputs), context], dim=2)))
        return self.output_norm(mixed + 0.5 * context), attention, list(after)

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(self.dropout(states), self.target_table.weight, self.output_bias)


class _Decoder:
    first_token = end_token = _MARK

    def __init__(self, network: _Network, sources: Sequence[Ids]) -> None:
        self._network, self._lengths = network, [len(source) for source in sources]
        self._memory, self._state = network.encode(sources)
        self.limits: Sequence[int] = [3 * length + 10 for length in self._lengths]

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, attention, self._state = self._network.decode(
            tokens[:, None].to(loading.device()), self._memory, self._state
        )
        return self._network.logits(states[:, 0]), attention[:, 0], states[:, 0]

    def keep(self, rows: Tensor) -> None:
        self._memory, self._state = [part[rows] for part in self._memory], [part[:, rows] for part in self._state]

    def source_mask(self, sentence: int) -> Array:
        return np.arange(max(self._lengths)) < self._lengths[sentence] - 1


class LstmEngine(Engine):
    pretrained = False
    least_pairs = 10
    first_course = Course(epochs=8, least_steps=250, batch_tokens=800, rate=4e-3, weight_decay=0.1, patience=90_000)
    further_course = Course(epochs=5, least_steps=1, batch_tokens=800, rate=2e-3, weight_decay=0.1, replayed=1)
    trainable: _Network

    def start(self, pairs: Sequence[TextPair]) -> None:
        self._build(*(_learn_subwords(side) for side in zip(*pairs, strict=True)))

    def rebuild(self, facts: Mapping[str, Any]) -> None:
        self._build(Tokenizer.from_str(facts["source"]), Tokenizer.from_str(facts["target"]))

    def _build(self, source: Tokenizer, target: Tokenizer) -> None:
        self._source, self._target = source, target
        self.trainable = _Network(source.get_vocab_size(), target.get_vocab_size())

    @property
    def facts(self) -> Mapping[str, Any]:
        return {"source": self._source.to_str(), "target": self._target.to_str()}

    def source_ids(self, sentences: Sequence[str]) -> list[Ids]:
        return _ids(self._source, sentences)

    def target_ids(self, sentences: Sequence[str]) -> list[Ids]:
        return _ids(self._target, sentences)

    def text(self, ids: Ids) -> str:
        return self._target.decode(ids).replace("\ufffd", "").strip()  # bytes that make no character

    def subwords(self) -> list[str]:
        return self._target.decode_batch([[number] for number in range(self._target.get_vocab_size())])

    def loss(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> Tensor:
        wanted, mask = padded_ids(targets, _MARK)
        previous = nn.functional.pad(wanted[:, :-1], (1, 0), value=_MARK)
        states, _, _ = self.trainable.decode(previous, *self.trainable.encode(sources))
        logits = self.trainable.logits(states[mask])
        return nn.functional.cross_entropy(logits, wanted[mask], label_smoothing=_SMOOTHING, reduction="sum")

    def decoder(self, sources: Sequence[Ids]) -> Decoder:
        return _Decoder(self.trainable, sources)


def _ids(tokenizer: Tokenizer, sentences: Sequence[str]) -> list[Ids]:
    return [[*encoding.ids, _MARK] for encoding in tokenizer.encode_batch(list(sentences))]


def _learn_subwords(sentences: Sequence[str]) -> Tokenizer:
    """Byte pairs, so that no character is ever unknown."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=True), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=_MOST_SUBWORDS,
        min_frequency=_LEAST_USES,
        special_tokens=["\0\0"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(sentences, trainer)
    return tokenizer
