"""A translator of whole texts: it drafts sentence by sentence, and goes on learning from round to round."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from winnow.core import metrics, segments
from winnow.core.knowledge import Matcher
from winnow.core.text import digest, encodable, is_unspaced
from winnow.core.types import Array, Document, Label, Prediction, Progress, Reading, Snapshot, TextPair, Translation
from winnow.models.nn.batching import by_length
from winnow.models.nn.training import arrays_of, load_arrays, optimise, seeded
from winnow.models.translation import glossary, stand_ins
from winnow.models.translation.beam import Decoded, Phrase, beam_search
from winnow.models.translation.engines import Course, Engine
from winnow.models.translation.stand_ins import StandIns
from winnow.selection import uncertainty

_SCORED_SENTENCES = 3  # of one text, spread evenly over it
_DECODED_SUBWORDS = 3000  # in a batch
_REMEMBERED = 5000  # decodings
_QUICK_RESTART = 200  # pairs; with more, a withdrawn one is unlearned within `_STALE_ROUNDS`
_STALE_ROUNDS = 5
_CHECKED_PAIRS = 50
_USEFUL_CHRF = 40.0

_Request = tuple[str, tuple[Phrase, ...]]  # a sentence as the network reads it, and what it must write


class Translator:
    """`checks` measures a translator that starts from nothing on each new pair, before it learns that pair."""

    def __init__(
        self, engine: Engine, parallel: Sequence[TextPair], beam: int, checks: bool, progress: Progress
    ) -> None:
        self._engine, self._parallel, self._beam, self._progress = engine, parallel, beam, progress
        self._checks = checks and not engine.pretrained
        self._learned: set[int] | None = None  # digests of the pairs behind the weights
        self._started_with = 0
        self._stale_rounds = 0
        self._unseen_scores: list[float] = []
        self._spellings: dict[str, str] = {}
        self._decoded: dict[tuple[_Request, int], Decoded] = {}

    @property
    def pretrained(self) -> str | None:
        return self._engine.facts["name"] if self._engine.pretrained else None

    @property
    def is_useful(self) -> bool:
        """Whether correcting a draft is likely to be quicker than typing."""
        scores = self._unseen_scores
        return self._engine.pretrained or (len(scores) >= 10 and sum(scores) / len(scores) >= _USEFUL_CHRF)

    def can_learn(self, labels: Sequence[Label]) -> bool:
        return self._engine.pretrained or len(self._pairs(labels)) >= self._engine.least_pairs

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        return []

    def prepare(self, texts: Sequence[str]) -> None:
        """Nothing is cached, since every layer learns."""

    def fit(self, labels: Sequence[Label], seed: int, pool: Sequence[Document] = ()) -> None:
        """Goes on from the last weights, and starts again when those rest on something withdrawn."""
        pairs, engine = self._pairs(labels), self._engine
        rng = np.random.default_rng([seed, len(pairs)])
        learned = self._learned or set()
        self._stale_rounds = self._stale_rounds + 1 if learned - pairs.keys() else 0
        restarts = self._must_restart(len(pairs))
        self._learned = None  # a failure must not leave half-trained weights to go on from
        with seeded(seed):
            if restarts:
                held = min(_CHECKED_PAIRS, len(pairs) // 10) if self._checks else 0
                learned = set(sorted(pairs)[held:])
                engine.start(list(pairs.values()))
                self._train([pair for key, pair in pairs.items() if key in learned], [], engine.first_course, rng)
                self._started_with, self._stale_rounds, self._unseen_scores = len(pairs), 0, []
            new = [pair for key, pair in pairs.items() if key not in learned]
            if self._checks:
                self._check(new[:_CHECKED_PAIRS])
            self._train(new, [pair for key, pair in pairs.items() if key in learned], engine.further_course, rng)
        self._learned = learned | pairs.keys()
        found = stand_ins.spellings([target for _, target in pairs.values()], engine.cannot_write)
        # What is one subword is a common word in its own right: maïs must not respell every mais.
        self._spellings = {plain: word for plain, word in found.items() if len(engine.phrase_ids(plain)) > 1}

    def predict(self, texts: Sequence[str], terms: Matcher | None = None) -> list[Prediction]:
        """`terms` is a glossary, whose labels are the target terms."""
        cut = [segments.pieces(text) for text in texts]
        drafts = self._drafts([p.strip() for pieces in cut for p in pieces if segments.has_words(p)], terms)
        predictions = []
        for pieces in cut:
            own = [drafts[piece.strip()][1] for piece in pieces if segments.has_words(piece)]
            draft = ""
            for piece in pieces:
                words = piece.strip()
                if segments.has_words(piece):  # where the model has nothing to say, the source stays in sight
                    piece = piece.replace(words, drafts[words][0] or words)
                draft += " " * _need_space(draft, piece) + piece
            confidence = math.exp(np.concatenate([d.log_probabilities for d in own]).mean()) if own else 1.0
            predictions.append(Prediction((Translation(draft.strip()),) if draft.strip() else (), confidence))
        return predictions

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        def score(found: Decoded) -> float:
            if strategy == "coverage":
                return -uncertainty.coverage(found.attention)
            if strategy == "distraction":
                return uncertainty.distraction(found.attention)
            return float(uncertainty.least_confidence(found.log_probabilities.sum(), np.array(len(found.tokens))))

        # A text without words is copied, so there is nothing to doubt.
        return np.array([np.mean([*map(score, found)]) if found else -np.inf for found in self._sampled(texts)])

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """The decoder's states, weighted by its doubt at each token."""
        readings = []
        for found in self._sampled(texts, wordless=True):
            states = np.concatenate([part.states for part in found])
            doubt = 1e-3 - np.expm1(np.concatenate([part.log_probabilities for part in found]))
            mean = states.mean(axis=0)
            readings.append(Reading(states, (doubt / doubt.sum()).astype(np.float32), mean / np.linalg.norm(mean)))
        return readings

    def snapshot(self) -> Snapshot:
        facts = {
            "engine": dict(self._engine.facts),
            "started_with": self._started_with,
            "stale_rounds": self._stale_rounds,
            "unseen_scores": self._unseen_scores,
            "spellings": self._spellings,
        }
        learned = np.array(sorted(self._learned or ()), dtype=np.int64)
        return Snapshot(arrays_of(self._engine.trainable) | {"learned": learned}, facts)

    def restore(self, snapshot: Snapshot) -> None:
        arrays, facts = dict(snapshot.arrays), snapshot.facts
        self._learned, self._decoded = set(arrays.pop("learned").tolist()), {}
        self._started_with, self._stale_rounds = facts["started_with"], facts["stale_rounds"]
        self._unseen_scores, self._spellings = facts["unseen_scores"], facts.get("spellings", {})
        self._engine.rebuild(facts["engine"])
        load_arrays(self._engine.trainable, arrays)

    def _pairs(self, labels: Sequence[Label]) -> dict[int, TextPair]:
        texts = [(label.text, part.text) for label in labels for part in label.answer]
        cut = (segments.aligned(encodable(source), encodable(target)) for source, target in [*self._parallel, *texts])
        return {int.from_bytes(digest(repr(pair))[:7]): pair for pairs in cut for pair in pairs if pair}

    def _must_restart(self, pairs: int) -> bool:
        # Subwords that were learned from half of the pairs are worth learning again.
        outgrown = not self._engine.pretrained and pairs > 2 * self._started_with
        stale = self._stale_rounds >= (1 if pairs <= _QUICK_RESTART else _STALE_ROUNDS)
        return not self._learned or outgrown or stale

    def _check(self, pairs: Sequence[TextPair]) -> None:
        drafts = [self._engine.text(found.tokens) for found in self._decode([(source, ()) for source, _ in pairs], 1)]
        scores = [metrics.chrf([target], [draft]) for (_, target), draft in zip(pairs, drafts, strict=True)]
        self._unseen_scores = [*self._unseen_scores, *scores][-_CHECKED_PAIRS:]

    def _train(
        self, new: Sequence[TextPair], old: Sequence[TextPair], course: Course, rng: np.random.Generator
    ) -> None:
        engine, self._decoded = self._engine, {}
        if not new:
            return
        replayed, epochs = min(len(old), course.replayed * len(new)), course.epochs_for(len(new))
        pairs = [*new, *(old[index] for index in rng.permutation(len(old))[: replayed * epochs])]
        hidden = [(StandIns(source, engine.cannot_read), target) for source, target in pairs]
        sources = engine.source_ids([own.source for own, _ in hidden])
        targets = engine.target_ids([own.hidden(text, engine.cannot_write, invents=False) for own, text in hidden])
        sizes = np.array([max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)])
        batches: list[Array] = []
        epoch = 0
        while epoch < epochs or len(batches) < course.least_steps:
            others = (epoch * replayed + np.arange(replayed)) % max(1, len(pairs) - len(new))
            members = np.concatenate([np.arange(len(new)), len(new) + others])
            batches += [members[batch] for batch in by_length(sizes[members].tolist(), course.batch_tokens, rng)]
            epoch += 1

        def loss(batch: Array) -> Tensor:
            return engine.loss([sources[i] for i in batch], [targets[i] for i in batch]) / course.batch_tokens

        groups = [{"params": engine.trainable.parameters(), "lr": course.rate, "weight_decay": course.weight_decay}]
        optimise(engine.trainable, groups, batches, loss, self._progress, clip=1.0)
        engine.weights_changed()

    def _drafts(self, sentences: Sequence[str], terms: Matcher | None) -> dict[str, tuple[str, Decoded]]:
        """Most drafts have their names and terms unasked. The others are made again, and required to."""
        engine, drafts = self._engine, dict[str, tuple[str, Decoded]]()

        def draft(requests: dict[str, tuple[StandIns, tuple[Phrase, ...]]], width: int) -> None:
            decoded = self._decode([(own.source, required) for own, required in requests.values()], width)
            for (sentence, (own, _)), found in zip(requests.items(), decoded, strict=True):
                text = own.restored(engine.text(found.tokens))
                drafts[sentence] = stand_ins.respelled(text, self._spellings, sentence), found

        free = {sentence: StandIns(encodable(sentence), engine.cannot_read) for sentence in sentences}
        draft({sentence: (own, ()) for sentence, own in free.items()}, self._beam)
        again = {}
        for sentence, own in free.items():
            demands = glossary.demands(sentence, terms)
            names = [(name,) for name, at in own.names if not any(d.start <= at < d.end for d in demands)]
            if unmet := glossary.unmet(wanted := [*(d.targets for d in demands), *names], drafts[sentence][0]):
                # A translator that was learned from nothing has not learned to copy.
                replaced = [demand for demand in demands if demand.targets in unmet and engine.pretrained]
                own = StandIns(encodable(glossary.steered(sentence, replaced)), engine.cannot_read)
                again[sentence] = own, tuple(filter(None, (self._phrase(targets, own) for targets in wanted)))
        draft(again, max(2, self._beam))
        return drafts

    def _phrase(self, targets: Sequence[str], own: StandIns) -> Phrase:
        spelled = dict.fromkeys(form for target in targets for form in (target, glossary.capitalised(target)))
        hidden = (own.hidden(encodable(form), self._engine.cannot_read) for form in spelled)
        return tuple(tuple(ids) for form in hidden if (ids := self._engine.phrase_ids(form)))

    def _sampled(self, texts: Sequence[str], wordless: bool = False) -> list[list[Decoded]]:
        """Greedy translations of a few sentences of each text."""
        chosen = []
        for text in texts:
            pieces = [piece.strip() for piece in segments.pieces(text) if segments.has_words(piece)]
            pieces = pieces or ([text.strip()[:100] or "."] if wordless else [])
            chosen.append(pieces[:: max(1, math.ceil(len(pieces) / _SCORED_SENTENCES))])
        sources = [StandIns(encodable(piece), self._engine.cannot_read).source for own in chosen for piece in own]
        decoded = iter(self._decode([(source, ()) for source in sources], 1))
        return [[next(decoded) for _ in pieces] for pieces in chosen]

    @torch.inference_mode()
    def _decode(self, requests: Sequence[_Request], width: int) -> list[Decoded]:
        """Remembered until the next training, since a filter reads the texts that were just scored."""
        if len(self._decoded) > _REMEMBERED:
            self._decoded = {key: self._decoded[key] for one in requests if (key := (one, width)) in self._decoded}
        pending = [request for request in dict.fromkeys(requests) if (request, width) not in self._decoded]
        sources, done = self._engine.source_ids([sentence for sentence, _ in pending]) if pending else [], 0
        sizes = [len(ids) * (1 + len(required)) for ids, (_, required) in zip(sources, pending, strict=True)]
        endings = self._engine.endings() if any(required for _, required in pending) else []
        for batch in by_length(sizes, _DECODED_SUBWORDS // math.ceil(width / 4)):
            self._progress(f"Translating sentences: {done:,} of {len(pending):,}")
            decoder = self._engine.decoder([sources[index] for index in batch])
            found = beam_search(decoder, width, [pending[index][1] for index in batch], self._engine.pruning, endings)
            self._decoded |= {(pending[index], width): decoded for index, decoded in zip(batch, found, strict=True)}
            done += len(batch)
        return [self._decoded[request, width] for request in requests]


def _need_space(before: str, after: str) -> bool:
    """Sentences of a script without spaces touch each other. Their translations may need to be kept apart."""
    return bool(before[-1:].strip() and after[:1].isalnum() and not is_unspaced(after))
