"""A pretrained sequence-to-sequence model, adapted to the annotations through low-rank additions."""

import inspect
import threading
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.text import is_unspaced
from winnow.core.types import Array, Progress, TextPair
from winnow.models.encoders import hub, loading
from winnow.models.translation import languages, runtime
from winnow.models.translation.adapters import Adapter, make_adaptable
from winnow.models.translation.beam import Decoder, Pruning
from winnow.models.translation.engines import Course, Engine, Ids, padded_ids
from winnow.models.translation.precision import SAMPLE, Runtimes, training_precision
from winnow.settings import Settings

_lock = threading.Lock()


@lru_cache(maxsize=2)
def _shared(folder: str) -> tuple[Any, list[nn.Linear]]:
    network = loading.load_translator(folder)
    network.requires_grad_(False)  # its output layer too, which gets no adapter
    layers = make_adaptable(nn.ModuleList([network.get_encoder(), network.get_decoder()]))
    return network, layers


@lru_cache(maxsize=2)
def _runtimes(network: Any, sample: tuple[tuple[int, ...], ...], first_token: int) -> Runtimes:
    return Runtimes(network, [*map(list, sample)], first_token)


class PretrainedEngine(Engine):
    pretrained = True
    least_pairs = 1
    pruning = Pruning(hopeless=1.25, converged=2)  # two fifths fewer hypotheses, for 0.1 BLEU
    first_course = Course(epochs=2, least_steps=1, batch_tokens=256, rate=3e-3, weight_decay=0.0, patience=400)
    further_course = Course(epochs=1, least_steps=1, batch_tokens=256, rate=2e-3, weight_decay=0.0, replayed=1)
    trainable: Adapter

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress

    def start(self, pairs: Sequence[TextPair]) -> None:
        self.rebuild({"name": languages.model_for(self._settings, self._progress)})

    def rebuild(self, facts: Mapping[str, Any]) -> None:
        # The stored name decides only what the settings leave open: a better model may have appeared since.
        self._name = self._settings.translator or facts["name"]
        folder = hub.fetch(self._name, self._progress, hub.WITHOUT_TRANSLATOR)
        self._progress(f"Loading {self._name}")
        with _lock:
            self.network, layers = _shared(str(folder))
            self.tokenizer = loading.load_tokenizer(folder)
        self._prefix = languages.prepare(self._name, self.network.config, self.tokenizer, self._settings)
        self.trainable = Adapter(layers)
        self.end_token = self.tokenizer.eos_token_id
        # What every source and every target starts with: a task's prefix, a language tag, a start mark.
        self.lead, self.forced = (self._before_end(ids[0]) for ids in (self.source_ids([""]), self.target_ids([""])))
        self._lacks = cache(self._is_lost)
        self.weights_changed()

    def weights_changed(self) -> None:
        self._runtime: runtime.Runtime | None = None

    def _before_end(self, ids: Ids) -> Ids:
        return ids[: ids.index(self.end_token)] if self.end_token in ids else ids

    @property
    def facts(self) -> Mapping[str, Any]:
        return {"name": self._name}

    def source_ids(self, sentences: Sequence[str]) -> list[Ids]:
        return self.tokenizer([(self._prefix + sentence).strip() for sentence in sentences])["input_ids"]

    def target_ids(self, sentences: Sequence[str]) -> list[Ids]:
        return self.tokenizer(text_target=list(sentences))["input_ids"]

    def text(self, ids: Ids) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True).strip()

    def phrase_ids(self, phrase: str) -> Ids:
        ids = self._before_end(self.target_ids([phrase])[0])[len(self.forced) :]
        ids = [token for token in ids if token != self.tokenizer.unk_token_id]
        return ids[1:] if is_unspaced(phrase) and not self.text(ids[:1]) else ids  # without the mark of a space

    def subwords(self) -> list[str]:
        count = min(len(self.tokenizer), self.network.get_output_embeddings().out_features)
        written = self.tokenizer.convert_ids_to_tokens(list(range(count)))
        return [(subword or "").replace("▁", " ").replace("Ġ", " ") for subword in written]

    def cannot_read(self, character: str) -> bool:
        return self._lacks(character, "text")

    def cannot_write(self, character: str) -> bool:
        return self._lacks(character, "text_target")

    def _is_lost(self, character: str, side: str) -> bool:
        """Unknown, or a sign whose plain form says something else: 10² is not 102."""
        if character.isspace() or (character.isascii() and character.isalnum()):
            return False
        ids = self.tokenizer(**{side: character}, add_special_tokens=False)["input_ids"]
        form = "" if character.isalpha() else unicodedata.decomposition(character[0])
        is_raised = form.startswith(("<super>", "<sub>", "<fraction>", "<circle>"))
        return self.tokenizer.unk_token_id in ids or (is_raised and self.text(ids) != character)

    def loss(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> Tensor:
        pad, longest = self.tokenizer.pad_token_id, self.longest
        fitting = [(s, t) for s, t in zip(sources, targets, strict=True) if max(len(s), len(t)) <= longest]
        if not fitting:
            return 0 * self.trainable.up[0].sum()
        (ids, mask), (wanted, counted) = (padded_ids(side, pad) for side in zip(*fitting, strict=True))
        previous = nn.functional.pad(wanted[:, :-1], (1, 0), value=self.first_token)
        with self.trainable.applied(), training_precision(self.network):
            logits = self.network(
                input_ids=ids, attention_mask=mask, decoder_input_ids=previous, use_cache=False
            ).logits
        # A character outside the vocabulary must not teach the model to write "unknown".
        wanted = wanted.masked_fill(~counted | (wanted == self.tokenizer.unk_token_id), -100)
        return nn.functional.cross_entropy(logits.flatten(0, 1).float(), wanted.flatten(), reduction="sum")

    @property
    def first_token(self) -> int:
        token = self.network.generation_config.decoder_start_token_id
        return self.network.config.decoder_start_token_id if token is None else token

    @property
    def longest(self) -> int:
        return getattr(self.network.config, "max_position_embeddings", 1024)

    def decoder(self, sources: Sequence[Ids]) -> Decoder:
        return _Decoder(self, sources)

    def steps(self, sources: Sequence[Ids], most: int) -> "runtime.Steps | _LibrarySteps":
        if self.network.device.type != "cpu" or not runtime.knows(self.network.config):
            return _LibrarySteps(self, sources)
        if self._runtime is None:
            with _lock:
                runtimes = _runtimes(self.network, tuple(map(tuple, self.source_ids(SAMPLE))), self.first_token)
            self._runtime = runtimes.with_weights(self.trainable.merged)
        return runtime.Steps(self._runtime, sources, most)


class _Decoder:
    def __init__(self, engine: PretrainedEngine, sources: Sequence[Ids]) -> None:
        sources = [ids if len(ids) <= engine.longest else [*ids[: engine.longest - 1], ids[-1]] for ids in sources]
        self._engine, self._lengths = engine, [len(source) for source in sources]
        self.first_token, self.end_token = engine.first_token, engine.end_token
        self.limits: Sequence[int] = [min(3 * (n - len(engine.lead)) + 10, engine.longest - 1) for n in self._lengths]
        self._steps, self._forced = engine.steps(sources, max(self.limits)), iter(engine.forced)
        self._never = list({engine.tokenizer.pad_token_id, engine.tokenizer.unk_token_id} - {None, self.end_token})

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, attention, states = self._steps.step(tokens)
        logits[:, self._never] = -torch.inf
        if (forced := next(self._forced, None)) is not None:
            logits.fill_(-torch.inf)[:, forced] = 0
        return logits, attention, states

    def keep(self, rows: Tensor) -> None:
        self._steps.keep(rows)

    def source_mask(self, sentence: int) -> Array:
        columns, end = np.arange(max(self._lengths)), self._lengths[sentence] - 1
        own = (columns >= len(self._engine.lead)) & (columns < end)
        return own if own.any() else columns == end


class _LibrarySteps:
    """As transformers runs it: for a GPU, and for architectures that the runtime does not know."""

    def __init__(self, engine: PretrainedEngine, sources: Sequence[Ids]) -> None:
        self._engine = engine
        ids, self._mask = padded_ids(sources, engine.tokenizer.pad_token_id)
        with engine.trainable.applied():
            self._encoded = engine.network.get_encoder()(input_ids=ids, attention_mask=self._mask).last_hidden_state
        self._cache: Any = None
        renamed = "cache" in inspect.signature(engine.network.forward).parameters  # it was, within transformers 5
        self._cache_name = "cache" if renamed else "past_key_values"

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with self._engine.trainable.applied():
            output = self._engine.network(
                encoder_outputs=(self._encoded,),
                attention_mask=self._mask,
                decoder_input_ids=tokens[:, None].to(self._mask.device),
                **{self._cache_name: self._cache},
                use_cache=True,
                output_attentions=True,
                output_hidden_states=True,
            )
        self._cache, logits = output[self._cache_name], output.logits[:, 0]
        return (
            logits,
            runtime.aligning(output.cross_attentions)[:, :, 0].mean(dim=1),
            output.decoder_hidden_states[-1][:, 0],
        )

    def keep(self, rows: Tensor) -> None:
        rows = rows.to(self._mask.device)
        self._encoded, self._mask = self._encoded[rows], self._mask[rows]
        self._cache.reorder_cache(rows)
