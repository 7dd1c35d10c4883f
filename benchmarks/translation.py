"""What translators learn, and whether selection helps: `python -m benchmarks.translation [EXPERIMENT ...]`."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, SEEDS, Experiment, kept, load, main, replay_of
from benchmarks.yardstick import released
from winnow.core import metrics
from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.term_list import TermList
from winnow.core.text import count_tokens
from winnow.core.types import Label
from winnow.kinds.translation import texts_of
from winnow.learning.learner import Learner, Lesson
from winnow.models.translation.languages import T5
from winnow.simulation.replay import Replay
from winnow.simulation.shipped import ShippedLoop

ROUNDS = (1000, 1020, 1040)  # annotations
POST_EDITS = 1000
MULTI30K, EUROPARL = "multi30k_en_de", "europarl_en_es"
REPEATED = ("random", "least-confidence+siamese", "least-confidence+none")
ONCE = ("coverage+siamese", "distraction+siamese", "least-confidence+integrated")


@dataclass(frozen=True)
class Size:
    """What two cores allow."""

    settings: dict[str, Any]
    batch: int
    rounds: int
    test: int
    dev: int


SIZES = {
    "lstm": Size({"translator": "lstm"}, batch=300, rounds=5, test=1000, dev=1000),
    "t5": Size({"translator": T5, "languages": "en-de"}, batch=60, rounds=3, test=400, dev=300),
}


def replay(data: str, translator: str, **settings: Any) -> Replay:
    return replay_of(load(data, "train"), load(data, "test"), **SIZES[translator].settings, **settings)


def learned(base: Replay, labelled: list[Label], test: int | None = None) -> dict[str, float]:
    team, started = base.team(base.settings, 0), time.process_time()
    team.fit([Lesson(labelled)], [])
    facts = {"examples": len(labelled), "tokens": sum(count_tokens(example.text) for example in labelled)}
    return facts | {"cpu_seconds": time.process_time() - started} | team.lead.scores(base.test[:test])


def full(data: str) -> Experiment:
    base = replay(data, "lstm")
    job = partial(kept, f"lstm-{data}", partial(learned, base, base.pool))
    return Experiment([job], job)


def lift() -> Experiment:
    """Random post-edits, from none to a thousand."""
    base = replay(MULTI30K, "t5", beam=1)
    order = [base.pool[index] for index in np.random.default_rng(0).permutation(len(base.pool))]
    jobs = [partial(kept, f"t5-lift-{n}", partial(learned, base, order[:n])) for n in (0, 5, 20, 1000)]
    return Experiment(jobs, lambda: [job() for job in jobs])


def timed_rounds() -> dict[str, Any]:
    """The release's code and today's take turns, so that the machine's load is the same for both."""
    base = replay(MULTI30K, "t5")
    job = {part: [(x.id, x.text, written(x)) for x in getattr(base, part)] for part in ("pool", "test")}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        released.unpack(Path(folder))
        Path(folder, "job.json").write_text(json.dumps(job | {"settings": SIZES["t5"].settings}))
        workers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", Path(__file__).with_name("translation_round.py"), name, "job.json"],
                    cwd=folder,
                    env=os.environ | {"PYTHONPATH": str(code)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, code in (("released", folder), ("today", ROOT))
        }
        found: dict[str, Any] = {name: {"rounds": []} for name in workers}
        for order in (*ROUNDS, "test"):
            for name, worker in workers.items():
                print(order, file=worker.stdin, flush=True)
                answer = json.loads(worker.stdout.readline())
                if order == "test":
                    found[name] |= measured([*map(written, base.test)], answer)
                else:
                    found[name]["rounds"].append(answer)
                    print(name, answer, flush=True)
    return found


def written(label: Label) -> str:
    return texts_of([label.answer])[0]


def measured(references: list[str], drafts: list[str]) -> dict[str, float]:
    return {score.__name__: score(references, drafts) for score in (metrics.bleu, metrics.chrf, metrics.ter)}


class PostEditing(ShippedLoop):
    """Keeps the draft that each task is shown with. A round's next tasks are drafted together, which is quicker."""

    _drafted = 0  # the round

    def drafts(self) -> list[tuple[Label, str | None]]:
        """None for an evaluation task, which has no draft."""
        return [
            (self._truth[task], None if task in self._blind else texts_of(self._shown.get(task, [()]))[0])
            for task in self._trace.chosen
        ]

    def _suggest(self, tasks: Sequence[int]) -> None:
        if self._drafted != self._team.selector.rounds:
            ahead = [task for task in self._queue[: self._settings.retrain_every + 2] if task not in self._blind]
            self._team.lead.answers([self._open[task].text for task in ahead])
            self._drafted = self._team.selector.rounds
        documents = [self._open[task] for task in tasks if task not in self._blind]
        found = self._team.suggest(documents, [self._knowledge], self._memories)
        self._shown |= {one.id: [p.answer for p in own] for one, own in zip(documents, found, strict=True)}


def post_edits() -> dict[str, Any]:
    """The reference stands for the translator's work. The unadapted model drafts the same sentences."""
    base = replay(MULTI30K, "t5")
    loop = PostEditing(base.problem, base.pool, base.settings, base.resources, NOTHING)
    final: dict[str, float] = {}

    def test(learner: Learner, *_: object) -> None:
        final.update(measured([*map(written, base.test)], texts_of(learner.answers([x.text for x in base.test]))))

    loop.run(base.test[:1], [POST_EDITS], test)
    edited = loop.drafts()
    plain = iter(texts_of(unadapted().answers([label.text for label, draft in edited if draft is not None])))
    rows = [(written(label), draft, None if draft is None else next(plain)) for label, draft in edited]
    parts = []
    for first, after in [*pairwise(range(0, POST_EDITS + 1, POST_EDITS // 4)), (0, POST_EDITS)]:
        references, drafts, others = zip(*(row for row in rows[first:after] if row[1] is not None), strict=True)
        scores = {"ter": metrics.ter(references, drafts), "unadapted": metrics.ter(references, others)}
        parts.append({"first": first + 1, "last": after, "drafts": len(drafts), **scores})
    return {"parts": parts, "words": sum(count_tokens(x.text) for x, _ in edited), "test": final}


@cache
def unadapted() -> Learner:
    base = replay(MULTI30K, "t5")
    team = base.team(base.settings, 0)
    team.fit([Lesson([])], [])
    return team.lead


def edits() -> Experiment:
    job = partial(kept, "t5-edits", post_edits)
    return Experiment([job], job)


def nouns_of(pairs: Sequence[Label]) -> dict[str, str]:
    """English words, each with the German noun that mostly comes with it and seldom without it."""
    sources, targets, both = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for label in pairs:
        words = set(re.findall(r"\b[a-z]{3,}\b", label.text))
        nouns = set(re.findall(r"(?<= )[A-ZÄÖÜ][a-zäöüß]{2,}\b", written(label)))
        sources.update(words)
        targets.update(nouns)
        both.update(product(words, nouns))
    dice = {(s, t): 2 * count / (sources[s] + targets[t]) for (s, t), count in both.items() if count >= 5}
    likeliest = {t: s for (s, t), share in sorted(dice.items(), key=lambda one: (one[1], one[0])) if share > 0.6}
    return {source: target for target, source in likeliest.items()}


def with_glossary(is_invented: bool, part: str = "test", size: int = 1000) -> dict[str, Any]:
    """An invented term is a noun with other vowels, in the references too: a word that the model has never seen."""
    terms, labels = nouns_of(load(MULTI30K, "train").tasks.labelled), load(MULTI30K, part).tasks.labelled[:size]
    texts, references = [label.text for label in labels], [*map(written, labels)]
    if is_invented:
        rare = sorted(terms)[::3]
        renamed = {terms[word]: terms[word].translate(str.maketrans("aeiouäöü", "oauiaeio")) for word in rare}
        terms = {word: renamed[terms[word]] for word in rare}
        references = [re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), text) for text in references]
    wanted = [[terms[word] for word in re.findall(r"\w+", text.lower()) if word in terms] for text in texts]

    def result(drafts: list[str]) -> dict[str, float]:
        def share(ending: str) -> float:
            pairs = zip(wanted, drafts, strict=True)
            return 100 * np.mean([bool(re.search(rf"\b{t}{ending}\b", draft)) for own, draft in pairs for t in own])

        return measured(references, drafts) | {"exact": share(""), "inflected": share(r"\w{0,2}")}

    knowledge = Knowledge(glossary=TermList(terms.items()))
    without, obeying = (result(texts_of(unadapted().answers(texts, known))) for known in (NOTHING, knowledge))
    facts = {"invented": is_invented, "terms": len(terms), "uses": sum(map(len, wanted))}
    return facts | {"without": without, "with": obeying, "references": result(references)}


def glossaries() -> Experiment:
    jobs = [partial(kept, f"t5-glossary-{one}", partial(with_glossary, one)) for one in (False, True)]
    return Experiment(jobs, lambda: [job() for job in jobs])


def curve(translator: str, method: str, seed: int) -> dict[str, Any]:
    size = SIZES[translator]
    base = replay(MULTI30K, translator, beam=1)
    base = replace(base, test=base.test[: size.test], batch=size.batch, start=size.batch)
    run = base.run(method, seed, size.batch * size.rounds / len(base.pool))
    dev = base.final_team(run).lead.evaluate(load(MULTI30K, "dev").tasks.labelled[: size.dev])
    return {"method": method, "seed": seed, "curve": [*map(asdict, run.curve)], "dev": dev}


def curves(translator: str) -> Experiment:
    plan = [(method, seed) for seed in SEEDS for method in REPEATED] + [(method, 0) for method in ONCE]
    jobs = [partial(kept, f"{translator}-{m}-{seed}", partial(curve, translator, m, seed)) for m, seed in plan]
    return Experiment(jobs, lambda: [job() for job in jobs])


EXPERIMENTS = {
    "lstm-multi30k": partial(full, MULTI30K),
    "lstm-europarl": partial(full, EUROPARL),
    "lstm-curves": partial(curves, "lstm"),
    "t5-lift": lift,
    "t5-rounds": partial(Experiment, [], timed_rounds),
    "t5-glossary": glossaries,
    "t5-edits": edits,
    "t5-curves": partial(curves, "t5"),
}

if __name__ == "__main__":
    main(EXPERIMENTS)
