"""What the labels are worth to other models, and to `export --fine-tune`: `python -m benchmarks.transfer`."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.common import RESOURCES, SEEDS, Experiment, kept, main
from benchmarks.filters import SETS, run
from benchmarks.yardstick.sets import SPANS, Split, split
from winnow.backend.commands.exporting import _retrained
from winnow.core.text import count_tokens, token_offsets, tokens
from winnow.core.types import Answer, Label, Span, silent
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.encoders import loading
from winnow.models.encoders.store import SENTENCE_ENCODER
from winnow.models.nn.training import optimise, seeded
from winnow.models.tagging.finetuned import FineTuned
from winnow.models.tagging.scheme import covered_tokens
from winnow.models.tagging.tagger import Tagger
from winnow.settings import Settings
from winnow.teachers.span_phrases.contexts import counted

ORDERS = ("variance", "random")
EXPORTS = {"conll2003": (200, 1000), "trec": (200, 2000)}
_STEPS, _BATCH, _RATE = 100, 16, 2e-4


def tuned_tagger(labels: Sequence[Label], texts: Sequence[str], seed: int) -> list[Answer]:
    architecture = FineTuned(SENTENCE_ENCODER, "words", silent)
    architecture.recipe = replace(architecture.recipe, least_steps=_STEPS, batch_tokens=160, rate=_RATE)
    tagger = Tagger(architecture, "words", silent, partial(counted, "words"))
    tagger.fit(labels, seed)
    return [prediction.answer for prediction in tagger.predict(texts)]


def tuned_classifier(labels: Sequence[Label], texts: Sequence[str], seed: int) -> list[Answer]:
    tokenizer, network = loading.load_encoder(SENTENCE_ENCODER, silent)
    network.get_input_embeddings().requires_grad_(False)
    classes, rng = sorted({label.answer for label in labels}), np.random.default_rng(seed)

    def scores(some: Sequence[str]) -> torch.Tensor:
        inputs = tokenizer(list(some), padding=True, return_tensors="pt")
        mask = inputs["attention_mask"][..., None]
        return head((network(**inputs).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1))

    def loss(batch: Sequence[Label]) -> torch.Tensor:
        truth = torch.tensor([classes.index(label.answer) for label in batch])
        return torch.nn.functional.cross_entropy(scores([label.text for label in batch]), truth)

    stream = (labels[index] for _ in count() for index in rng.permutation(len(labels)))
    with seeded(seed):
        head = torch.nn.Linear(network.config.hidden_size, len(classes))
        groups = [{"params": network.parameters(), "lr": _RATE / 2}, {"params": head.parameters(), "lr": 2e-2}]
        optimise(network, groups, [list(islice(stream, _BATCH)) for _ in range(_STEPS // 2)], loss, clip=1.0)
    with torch.no_grad():
        return [classes[n] for at in range(0, len(texts), 16) for n in scores(texts[at : at + 16]).argmax(dim=1)]


def linear_classifier(labels: Sequence[Label], texts: Sequence[str], seed: int) -> list[Answer]:
    terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = LogisticRegression(C=50, max_iter=300)
    model.fit(terms.fit_transform([label.text for label in labels]), [label.answer[0] for label in labels])
    return [(str(name),) for name in model.predict(terms.transform(texts))]


def word_features(text: str) -> list[list[str]]:
    """Each token's spelling, ends and shape, and its neighbours'."""
    words = ["<", *tokens(text, "words"), ">"]
    shapes = [
        re.sub(r"(.)\1+", r"\1", re.sub("[A-Z]", "A", re.sub("[a-z]", "a", re.sub(r"\d", "0", w)))) for w in words
    ]
    words = [word.lower() for word in words]
    return [
        [f"{name} {value}" for name, value in enumerate((*words[n - 1 : n + 2], words[n][:3], words[n][-3:], *shaped))]
        for n in range(1, len(words) - 1)
        for shaped in [(shapes[n], shapes[n - 1 : n + 1], shapes[n : n + 2], words[max(n - 2, 0)])]
    ]


def linear_tagger(labels: Sequence[Label], texts: Sequence[str], seed: int) -> list[Answer]:
    def tags_of(label: Label) -> list[str]:
        tags = ["O"] * len(offsets := token_offsets(label.text, "words"))
        for span in label.answer:
            for place, token in enumerate(covered_tokens(span, offsets)):
                tags[token] = ("I" if place else "B") + span.label
        return tags

    def spans_of(text: str) -> Answer:
        spans, previous = list[Span](), "O"
        for (start, end), tag in zip(token_offsets(text, "words").tolist(), predicted, strict=False):
            if tag != "O":
                spans.append(Span(spans.pop().start if tag == "I" + previous[1:] else start, end, str(tag[1:])))
            previous = tag
        return tuple(spans)

    hasher = FeatureHasher(input_type="string", alternate_sign=False)
    known, asked = (
        hasher.transform(f for t in some for f in word_features(t)) for some in ([x.text for x in labels], texts)
    )
    used, model = np.unique(known.indices), LogisticRegression(C=5, max_iter=300)
    predicted = iter(model.fit(known[:, used], [t for label in labels for t in tags_of(label)]).predict(asked[:, used]))
    return [spans_of(text) for text in texts]


def equally_long(data: Split, orders: dict[str, list[int]]) -> dict[str, list[Label]]:
    """Each order's first labels, with no more words than the shortest has in all."""
    by_id = {label.id: label for label in data.pool}
    words = {order: np.cumsum([count_tokens(by_id[task].text) for task in own]) for order, own in orders.items()}
    budget = min(own[-1] for own in words.values())
    return {order: [by_id[task] for task in own[: (words[order] <= budget).sum()]] for order, own in orders.items()}


def taught(name: str, seed: int) -> list[dict[str, Any]]:
    data, rows = split(name), []
    texts, truth = [label.text for label in data.held_out], [label.answer for label in data.held_out]
    models = (tuned_tagger, linear_tagger) if name in SPANS else (tuned_classifier, linear_classifier)
    for order, labels in equally_long(data, {o: run(name, o, 10, seed)["chosen"] for o in ORDERS}).items():
        tuned, linear = (data.problem.kind.score(truth, model(labels, texts, seed)) for model in models)
        rows.append({"set": name, "order": order, "labels": len(labels), "tuned": tuned, "linear": linear})
        rows[-1]["words"] = sum(count_tokens(label.text) for label in labels)
    return rows


def exported(name: str, size: int) -> list[dict[str, Any]]:
    """Random labels, as the command trains on them. Without the larger encoder, which would favour the plain export."""
    data, row = split(name), {"set": name, "labels": size}
    team, pool = Team([data.problem], Settings(), RESOURCES), [label.document for label in data.pool]
    for key in ("plain", "tuned"):
        with TemporaryDirectory() as folder:
            started, tuning = time.process_time(), Path(folder, "export", "encoder") if key == "tuned" else None
            learner, _ = _retrained(team.lead, Lesson(data.pool[:size]), pool, tuning)
            row |= {f"{key}_seconds": time.process_time() - started, key: learner.evaluate(data.held_out)}
    return [row]


def experiment(name: str, compute: Any, cases: Sequence[tuple[str, int]]) -> Experiment:
    jobs = [partial(kept, f"{name}/{data}-{number}", partial(compute, data, number)) for data, number in cases]
    return Experiment(jobs, lambda: [row for job in jobs for row in job()])


if __name__ == "__main__":
    sizes = [(name, size) for name, own in EXPORTS.items() for size in own]
    main(
        {
            "transfer": partial(experiment, "transfer", taught, [(name, seed) for seed in SEEDS for name in SETS]),
            "fine-tuned-export": partial(experiment, "fine-tuned-export", exported, sizes),
        }
    )
