"""Ratios of CPU time on one thread: `python -m benchmarks.speed [EXPERIMENT ...]`."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from sklearn.cluster import SpectralClustering

from benchmarks.common import SEEDS, WORK, Experiment, checkpoints, kept, load, main
from benchmarks.tagging import COMPARED_UNTIL, replay, run
from winnow.core.types import Array, Label, silent
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.encoders import frozen, loading, runtimes
from winnow.models.encoders.frozen import WordEncoder
from winnow.models.encoders.store import WORD_ENCODER
from winnow.models.filters import similarity
from winnow.selection import ordering
from winnow.selection.clustering import similarity as affinity
from winnow.selection.clustering import spectral_clusters

LABELS, QUEUE = 1400, 200
CANDIDATES, CLUSTERS = (5000, 10_000, 20_000), 20


def cpu(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def labelled(seed: int = 0) -> list[Label]:
    pool = replay("ner").pool
    return [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[:LABELS]]


def new_team(**settings: Any) -> Team:
    base = replay("ner", **settings)
    return Team([base.problem], base.settings.changed(suggestions="always"), base.resources)


def one_round(team: Team, number: int = 0) -> None:
    """Each has 20 other labels than the one before, as in use."""
    pool = replay("ner").documents
    chosen = team.run_round([Lesson([*labelled()[20 * number :], *labelled(1)[: 20 * number]])], pool, QUEUE)
    team.lead.suggest([pool[pick.id - 1].text for pick in chosen.picks])


def warm_rounds() -> dict[str, Any]:
    """As many as it takes for the filter to be retrained once."""
    team, filtering, spent = new_team(), ordering.without_redundancy, []
    team.lead.model.prepare([example.text for example in replay("ner").pool])
    one_round(new_team())  # imports and the tokens' offsets are there in a warm round

    def timed(*arguments: Any) -> Any:
        started = time.process_time()
        picks = filtering(*arguments)
        spent.append(time.process_time() - started)
        return picks

    with patch.object(ordering, "without_redundancy", timed):
        rounds = [cpu(partial(one_round, team, n)) for n in reversed(range(team.settings.filter_period))]
    return {"seconds": np.mean(rounds), "filter_seconds": np.mean(spent), "f1": team.lead.evaluate(replay("ner").test)}


def fine_tuned_round() -> dict[str, Any]:
    team = new_team(model="fine-tuned", filter="none")
    return {"seconds": cpu(partial(one_round, team)), "f1": team.lead.evaluate(replay("ner").test)}


def rounds() -> dict[str, Any]:
    return {"fine-tuned": kept("speed-fine-tuned", fine_tuned_round), "warm": warm_rounds()}


def encoding() -> dict[str, Any]:
    texts = [example.text for example in load("conll2003", "dev").tasks.labelled]
    tokenizer, network = loading.load_encoder(WORD_ENCODER, silent)

    @torch.inference_mode()
    def plain() -> None:
        for first in range(0, len(texts), 32):
            network(**tokenizer(texts[first : first + 32], padding=True, return_tensors="pt"))

    @patch.object(runtimes, "quickest_precision", lambda: "float32")  # as the times are
    def scores(cache: Path) -> list[float]:
        base = replay("ner")
        base = replace(base, resources=replace(base.resources, cache=cache), checkpoints=checkpoints() / cache.name)
        return [base.score(labelled(draw), seed) for draw in SEEDS for seed in SEEDS]

    def ours() -> float:
        with tempfile.TemporaryDirectory() as folder, patch.object(frozen, "_loaded", {}):
            words = WordEncoder(WORD_ENCODER, "spaces", Path(folder), silent)
            words.prepare(["Loading is not timed."])
            return cpu(partial(words.prepare, texts))

    found = {"texts": len(texts), "plain": kept("speed-plain", partial(cpu, plain)), "winnow": ours()}
    with patch.object(torch.backends.mkldnn, "is_available", lambda: False):
        found["without_onednn"] = ours()
    with patch.object(frozen.WordEncoder, "depth", 1.0):
        every_layer = kept("speed-every-layer", partial(scores, WORK / "every-layer"))
    return found | {"plain_f1": every_layer, "winnow_f1": scores(WORK / "cache")}


def dense_clusters(points: Array, count: int, seed: int) -> Array:
    return SpectralClustering(count, affinity="precomputed", random_state=seed).fit_predict(affinity(points, points))


def clustering() -> dict[str, Any]:
    texts = [e.text for part in ("train", "test", "dev") for e in load("conll2003", part).tasks.labelled]
    team, rows = new_team(), []
    team.fit([Lesson(labelled())], [])
    team.lead.model.prepare(texts)
    grouper = similarity.SiameseFilter(team.lead.model, None)
    grouper.fit(texts[::20], 0)
    for count in CANDIDATES:
        started = time.process_time()
        points = grouper.embed(texts[:count])
        embedding = time.process_time() - started
        dense = kept(f"speed-dense-{count}", partial(cpu, partial(dense_clusters, points, CLUSTERS, 0)))
        ours = cpu(partial(spectral_clusters, points, CLUSTERS, 0))
        rows.append({"candidates": count, "embedding": embedding, "winnow": ours, "dense": dense})

    def curves(name: str) -> list[list[float]]:
        base = replace(replay("ner"), checkpoints=checkpoints() / name)
        return [[point.score for point in run(base, "entropy+siamese", seed, COMPARED_UNTIL).curve] for seed in SEEDS]

    with patch.object(similarity, "spectral_clusters", dense_clusters):
        dense_curves = kept("speed-dense-curves", partial(curves, "dense"))
    return {
        "times": rows,
        "dense_curves": dense_curves,
        "winnow_curves": kept("speed-curves", partial(curves, "landmarks")),
    }


EXPERIMENTS = {f"speed-{work.__name__}": partial(Experiment, [], work) for work in (rounds, encoding, clustering)}

if __name__ == "__main__":
    main(EXPERIMENTS)
