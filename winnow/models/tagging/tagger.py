"""A span tagger on raw text: any network under a CRF."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, islice

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.text import Split, token_offsets
from winnow.core.types import PERSON, Answer, Array, Document, Label, Prediction, Progress, Reading, Snapshot, Span
from winnow.models.encoders import loading
from winnow.models.nn.batching import by_length, padding_mask
from winnow.models.nn.training import Dropout, arrays_of, load_arrays, optimise, padded, seeded
from winnow.models.tagging.crf import CRF, Lattice
from winnow.models.tagging.decoding import Decoded, DecodedLayers
from winnow.models.tagging.nesting import Nesting, is_flat
from winnow.models.tagging.networks import Architecture, Network
from winnow.models.tagging.pieces import Piece, pieces_of, steps
from winnow.models.tagging.scheme import OUTSIDE, TagScheme, covered_tokens
from winnow.selection import uncertainty

_SCORING_TOKENS = 4096
_KEPT_NUMBERS = 60_000_000
_EAGERNESS = 1.0
_CRF_RATE = 0.02
_UPDATE_STEPS, _UPDATE_RATE, _UPDATE_CLIP = 2, 3e-4, 100.0
_UPDATE_TOKENS, _UPDATE_PIECES = 500, 10
_BALD_PASSES = 25
_BALD_DROPOUT = 0.5


class _Layers(nn.Module):
    """A sequence has so many `rows` of tags, which follow each other in a batch and share the CRF."""

    def __init__(self, network: Network, scheme: TagScheme, rows: int, dropout: float) -> None:
        super().__init__()
        self.network, self._rows = network, rows
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(network.width, rows * len(scheme.continues))
        self.crf = CRF(scheme.allowed_moves, ~scheme.continues)
        self.to(loading.device())

    def forward(self, inputs: Sequence[Array]) -> tuple[Tensor, Tensor, Array]:
        """The states of consecutive sequences, and their rows' padded emissions and lengths."""
        lengths = np.array([len(rows) for rows in inputs])
        states = self.network(torch.as_tensor(np.concatenate(inputs), device=self.output.bias.device), lengths)
        return states, self.in_rows(self.output(self.dropout(states)), lengths), lengths.repeat(self._rows)

    def in_rows(self, scores: Tensor, lengths: Array) -> Tensor:
        """From the output layer's scores for consecutive sequences to (sequences * rows, longest, tags)."""
        return padded(scores, lengths).unflatten(2, (self._rows, -1)).transpose(1, 2).flatten(0, 1)

    def loss(self, batch: Sequence[Piece]) -> Tensor:
        _, emissions, lengths = self([piece.rows for piece in batch])
        tags = np.zeros(emissions.shape[:2], dtype=np.int64)
        tags[padding_mask(lengths)] = np.concatenate([piece.tags.T.ravel() for piece in batch])
        return self.crf.loss(emissions, lengths, tags, np.repeat([piece.weight for piece in batch], self._rows))


@dataclass(frozen=True)
class _Scored:
    indices: Array
    states: Tensor
    lattice: Lattice


class Tagger:
    _scheme: TagScheme
    _nesting: Nesting
    _layers: _Layers

    def __init__(
        self,
        architecture: Architecture,
        split: Split,
        progress: Progress,
        features: Callable[[Sequence[str]], list[Array]],
    ) -> None:
        self._architecture = architecture
        self.features = features  # for its teachers: a row a token, which no training changes
        self._split: Split = split
        self._progress = progress
        self._last_scored: list[tuple[Sequence[str], _Scored]] = []  # a filter reads what was just scored

    @property
    def pretrained(self) -> str | None:
        return self._architecture.pretrained

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        return self._architecture.encoder.missing(texts) if self._architecture.encoder else []

    def prepare(self, texts: Sequence[str]) -> None:
        if self._architecture.encoder:
            self._architecture.encoder.prepare(texts)

    def fit(self, labels: Sequence[Label], seed: int, pool: Sequence[Document] = ()) -> None:
        texts = [label.text for label in labels]
        annotated = [(label.answer, token_offsets(label.text, self._split)) for label in labels]
        scheme, recipe = TagScheme.fitting(annotated), self._architecture.recipe
        nesting = Nesting.fitting(labels)
        may_nest = {PERSON} | {label.origin for label in labels if not is_flat(label.answer)}
        self.prepare(texts)
        with seeded(seed):
            layers = _Layers(self._architecture.new(texts), scheme, nesting.rows, recipe.dropout)
            people: list[Piece] = []
            taught: list[Piece] = []
            for label, rows, (_, offsets) in zip(labels, layers.network.inputs(texts), annotated, strict=True):
                pieces = pieces_of(label, rows, offsets, scheme, nesting, label.origin in may_nest)
                (people if label.origin == PERSON else taught).extend(pieces)

            def loss(batch: Sequence[Piece]) -> Tensor:
                return layers.loss(batch) / recipe.batch_tokens

            decay = recipe.decay_for(sum(len(piece.tags) for piece in people))
            groups = [
                {"params": layers.network.parameters(), "lr": recipe.rate, "weight_decay": decay},
                {
                    "params": layers.output.parameters(),
                    "lr": max(recipe.rate, 2e-3),
                    "weight_decay": decay,
                },
                {"params": layers.crf.parameters(), "lr": _CRF_RATE, "weight_decay": 0.0},
            ]
            optimise(layers, groups, steps(people, taught, recipe, seed), loss, self._progress, recipe.clip)
        self._scheme, self._nesting, self._layers, self._last_scored = scheme, nesting, layers, []

    def update(self, new: Sequence[Label], older: Sequence[Label]) -> None:
        """Without dropout, whose random numbers a round on another thread draws too."""
        batch, room = list[Piece](), _UPDATE_TOKENS
        labels = [*reversed(new), *older]
        for label, rows in zip(labels, self._layers.network.inputs([label.text for label in labels]), strict=True):
            offsets = token_offsets(label.text, self._split)
            tags = (self._scheme.tags_of(span.label, len(covered_tokens(span, offsets))) for span in label.answer)
            if room > 0 and all(own is not None for own in tags):  # a tag that it lacks waits for the round
                batch += islice(pieces_of(label, rows, offsets, self._scheme, self._nesting), _UPDATE_PIECES)
                room -= len(offsets)
        optimiser = torch.optim.SGD(self._layers.parameters(), _UPDATE_RATE)
        for _ in range(_UPDATE_STEPS * bool(batch)):
            optimiser.zero_grad()
            self._layers.loss(batch).backward()
            nn.utils.clip_grad_norm_(self._layers.parameters(), _UPDATE_CLIP)
            optimiser.step()

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        predictions = [Prediction((), 1.0)] * len(texts)
        for index, decoded in self._decoded(texts):
            predictions[index] = Prediction(decoded.spans, decoded.confidence)
        return predictions

    def whole_answers(self, texts: Sequence[str]) -> list[Prediction]:
        """Each with the probability of all its tags together."""
        predictions = [Prediction((), 1.0)] * len(texts)
        for index, decoded in self._decoded(texts):
            predictions[index] = Prediction(decoded.spans, decoded.whole_chance)
        return predictions

    def eager_spans(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        """With the score of no span lowered, since a tagger with few labels misses more than it makes up."""
        found: list[tuple[Span, ...]] = [()] * len(texts)
        for index, decoded in self._decoded(texts, _EAGERNESS):
            found[index] = decoded.spans
        return found

    def chances(self, texts: Sequence[str], others: Sequence[Answer]) -> list[dict[Span, float]]:
        """For each text: the probability of exactly each of its own spans, and of the `others`."""
        found = [dict.fromkeys(spans, 0.0) for spans in others]
        for index, decoded in self._decoded(texts):
            found[index] = decoded.chances(others[index])
        return found

    def objections(self, examples: Sequence[Label]) -> list[Prediction]:
        """Its own answers, each with the odds against the annotation where that is least likely."""
        predictions = [Prediction((), 0.0)] * len(examples)
        for index, decoded in self._decoded([example.text for example in examples]):
            odds = decoded.odds_against(examples[index].answer)
            predictions[index] = Prediction(decoded.spans, uncertainty.objection(odds))
        return predictions

    def _decoded(self, texts: Sequence[str], eagerness: float = 0) -> Iterator[tuple[int, Decoded]]:
        """Each with its text's index."""
        count = self._nesting.rows
        decode = Decoded if count == 1 else DecodedLayers
        for batch in self._score(texts):
            lowered = batch.lattice.emissions - eagerness * (np.arange(len(self._scheme.continues)) == OUTSIDE)
            lattice = replace(batch.lattice, emissions=lowered) if eagerness else batch.lattice
            for place, index in enumerate(batch.indices):
                offsets, rows = token_offsets(texts[index], self._split), range(place * count, (place + 1) * count)
                yield index, decode(self._scheme, self._nesting, offsets, lattice, rows)

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        """That of a text's least sure row of tags."""
        scores, self._last_scored, room = np.zeros(len(texts)), [], _KEPT_NUMBERS
        for batch in self._score(texts):
            lattice = batch.lattice
            if (room := room - batch.states.numel() - 8 * lattice.emissions.size) > 0:
                self._last_scored.append((texts, batch))
            if strategy == "entropy":
                of_rows = uncertainty.token_entropy(lattice.marginals, lattice.lengths)
            elif strategy == "bald":
                of_rows = uncertainty.disagreement(self._dropout_paths(batch, seed))
            elif strategy == "margin":
                best, second = (paths.scores - lattice.log_partition for paths in (lattice.best, lattice.second_best))
                of_rows = 1 - uncertainty.margin(best, second)
            else:
                best = lattice.best.scores - lattice.log_partition
                of_rows = uncertainty.least_confidence(best, lattice.lengths)
            scores[batch.indices] = of_rows.reshape(-1, self._nesting.rows).max(axis=1)
        return scores

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """`texts` must each hold a token. Of several rows of tags, the first stands for all."""
        wanted, readings, step = set(texts), {}, self._nesting.rows

        def take(scored: Sequence[str], batch: _Scored) -> None:
            states, lengths = batch.states.numpy(force=True), batch.lattice.lengths[::step].tolist()
            for row, (index, end) in enumerate(zip(batch.indices.tolist(), accumulate(lengths), strict=True)):
                if scored[index] in wanted:
                    own = states[end - lengths[row] : end]
                    readings[scored[index]] = _reading(own, batch.lattice.marginals[row * step, : lengths[row]])

        for scored, batch in self._last_scored:
            take(scored, batch)
        others = [text for text in dict.fromkeys(texts) if text not in readings]
        for batch in self._score(others):
            take(others, batch)
        return [readings[text] for text in texts]

    def inputs(self, texts: Sequence[str]) -> list[Array]:
        """Where no frozen encoder lies under them, the states themselves."""
        return self.features(texts) if self._architecture.encoder else [one.states for one in self.read(texts)]

    def snapshot(self) -> Snapshot:
        network = dict(self._layers.network.facts)
        facts = {"labels": self._scheme.labels, "long_labels": self._scheme.long_labels, "network": network}
        nested = {"nesting": asdict(self._nesting), "format": 2} if self._nesting.depth > 1 else {}
        return Snapshot(arrays_of(self._layers), facts | nested)

    def restore(self, snapshot: Snapshot) -> None:
        self._scheme = TagScheme(tuple(snapshot.facts["labels"]), tuple(snapshot.facts["long_labels"]))
        nested = snapshot.facts.get("nesting")
        self._nesting = Nesting(nested["depth"], tuple(nested["overlaps"])) if nested else Nesting()
        network = self._architecture.rebuild(snapshot.facts["network"])
        self._layers = _Layers(network, self._scheme, self._nesting.rows, self._architecture.recipe.dropout)
        load_arrays(self._layers, snapshot.arrays)
        self._last_scored = []

    def _score(self, texts: Sequence[str]) -> Iterator[_Scored]:
        """Batches of the texts that hold a token, so that only one batch's features are in memory."""
        self.prepare(texts)
        sizes = np.array([len(token_offsets(text, self._split)) for text in texts], dtype=np.int64)
        filled, done = np.flatnonzero(sizes), 0
        for batch in by_length(sizes[filled].tolist(), _SCORING_TOKENS):
            with torch.no_grad():
                states, emissions, lengths = self._layers(
                    self._layers.network.inputs([texts[i] for i in filled[batch]])
                )
            yield _Scored(filled[batch], states, self._layers.crf.lattice(emissions, lengths))
            done += len(batch)
            self._progress(f"Scoring texts: {done:,} of {len(filled):,}")

    @torch.no_grad()
    def _dropout_paths(self, batch: _Scored, seed: int) -> Array:
        """The best path under each dropout mask.

        Everything under the output layer has run once. A pass drops the same units for every text,
        so a score does not depend on a text's companions.
        """
        output, lengths = self._layers.output, batch.lattice.lengths
        kept = np.random.default_rng(seed).random((_BALD_PASSES, output.in_features)) >= _BALD_DROPOUT
        paths = []
        for mask in torch.as_tensor(kept / (1 - _BALD_DROPOUT)).to(output.weight):
            scores = nn.functional.linear(batch.states, output.weight * mask, output.bias)
            emissions = self._layers.in_rows(scores, lengths[:: self._nesting.rows])
            paths.append(self._layers.crf.lattice(emissions, lengths).best.tags * batch.lattice.mask)
        return np.stack(paths).astype(np.int16)


def _reading(states: Array, marginals: Array) -> Reading:
    """Tagging structure is which tags compete at the doubtful tokens, and which tags stand before them."""
    doubt = np.maximum(1 - marginals.max(axis=1), 0) + 1e-3
    weights = doubt / doubt.sum()
    weighted = marginals * weights[:, None]
    counts = np.concatenate([marginals.T @ weighted, marginals[:-1].T @ weighted[1:]]).ravel()
    structure, last_layer = np.sqrt(counts / counts.sum()).astype(np.float32), (uncertainty.errors(marginals), states)
    return Reading(states, weights.astype(np.float32), structure, last_layer, 1 - marginals[:, OUTSIDE])
