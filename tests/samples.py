"""The demo's model-labelled texts, in the shapes that tests need."""

import random
import re
from dataclasses import replace

from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.text import token_offsets
from winnow.core.types import Document, Label, Span, Translation
from winnow.demo.projects import ENTITIES, TOPICS, sample_texts
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.simulation.judge import BlindJudge
from winnow.teachers.phrases import Phrases

TAGGED = [example for _, example in sample_texts()]
STRATEGIES = ("margin", "entropy", "bald", "least-confidence")
SPANS = ENTITIES.problem
CONFIG = write_config(ENTITIES)
GOLD = {example.text: write_result(example.answer, example.text, ENTITIES) for example in TAGGED}


class Solo:
    """A team for one control, which also answers for its learner."""

    def __init__(self, problem, *arguments):
        self.team, self._teachers, self._knowledge = Team([problem], *arguments), (), NOTHING
        self.selector, self.snapshots, self.restore = self.team.selector, self.team.snapshots, self.team.restore

    def __getattr__(self, name):
        return getattr(self.team.lead, name)

    def fit(self, labels, texts=(), ticked=(), knowledge=NOTHING):
        self._teachers, self._knowledge = [Phrases(self.problem.labels, ticked)] * bool(ticked), knowledge
        self.team.fit([Lesson(labels, self._teachers, knowledge)], documents(texts))

    def choose(self, labels, pool, size):
        return self.selector.choose(Lesson(labels, self._teachers, self._knowledge), pool, size)

    def run_round(self, labels, pool, size):
        return self.team.run_round([Lesson(labels)], pool, size)


def build_model(problem, settings, resources):
    return Team([problem], settings, resources).lead.model


def answered(number, text, answer):
    return Label(Document(number, text), answer)


def documents(texts):
    return [Document(number, text) for number, text in enumerate(texts)]


def nested(markup, number=0):
    """From `[Bank of [Oslo|LOC]|ORG]`."""
    text, starts, spans = "", [], []
    for opening, label, character in re.findall(r"(\[)|\|(\w+)\]|(.)", markup):
        starts += [len(text)] * len(opening)
        spans += [Span(starts.pop(), len(text), label)] if label else []
        text += character
    return answered(number, text, tuple(sorted(spans)))


def overlapping(count):
    """Distinct sentences with spans in, on and across others, and without."""
    rng, found = random.Random(0), {}
    frames = [
        "{2} joined the [Bank of [{0}|LOC]|ORG] {3}.",
        "{2} saw [[{0}|LOC]|ORG] win the match {3}.",
        "{2} flew to [{0}|LOC] with [{1}|PER] {3}.",
        "{2} met [{0} City|LOC] Mayor {3}.",
    ]
    words = (
        ["Oslo", "Lima", "Rome", "Cairo", "Paris"],
        ["Anna", "Omar"],
        ["We", "They", "I"],
        ["today", "again", "then"],
    )
    while len(found) < count:
        example = nested(rng.choice(frames).format(*map(rng.choice, words)), len(found))
        if across := re.search("City Mayor", example.text):
            example = replace(example, answer=(*example.answer, Span(*across.span(), "PER")))
        found.setdefault(example.text, example)
    return list(found.values())


def written(answer):
    return "".join(part.text for part in answer)


def unlabelled(examples):
    return [example.document for example in examples]


def export(labelled, pool=()):
    """Tasks as Label Studio's JSON export has them."""
    return [
        {"id": e.id, "data": {"text": e.text}, "annotations": [{"result": GOLD[e.text]}] if e in labelled else []}
        for e in [*labelled, *pool]
    ]


def conll(examples):
    lines = []
    for example in examples:
        for start, end in token_offsets(example.text, "words"):
            span = next((span for span in example.answer if span.start <= start < span.end), None)
            tag = "O" if span is None else f"{'B' if span.start == start else 'I'}-{span.label}"
            lines.append(f"{example.text[start:end]} {tag}")
        lines.append("")
    return "\n".join(lines)


CLASSIFIED = [replace(example, answer=(topic,)) for topic, example in sample_texts()]
CLASSES = TOPICS.problem
# A person needs no five examples of a phrase, so this judge sees each text five times.
JUDGE = BlindJudge(CLASSES, [answered(0, f"{e.text} ({copy})", e.answer) for e in CLASSIFIED for copy in range(5)])
NAMELESS = Knowledge(names=dict(zip(CLASSES.labels, "ABCD", strict=True)))

_NOUNS = {"cat": "gato", "dog": "perro", "bird": "ave", "horse": "potro", "fish": "pez", "wolf": "lobo"}
_ADJECTIVES = {"red": "rojo", "old": "viejo", "tall": "alto", "slow": "lento", "new": "nuevo"}
_VERBS = {"sees": "mira", "bites": "muerde", "follows": "sigue", "hears": "oye"}


def toy_pairs(count):
    """Distinct sentences of a language in which the adjective follows its noun."""
    rng, pairs = random.Random(0), {}

    def phrase():
        noun, adjective = rng.choice([*_NOUNS.items()]), rng.choice([*_ADJECTIVES.items(), None])
        return (f"{adjective[0]} {noun[0]}", f"{noun[1]} {adjective[1]}") if adjective else noun

    while len(pairs) < count:
        source, target = map(" ".join, zip(phrase(), rng.choice([*_VERBS.items()]), phrase(), strict=True))
        pairs[source] = target
    return [answered(n, source, (Translation(target),)) for n, (source, target) in enumerate(pairs.items(), 10)]
