"""Long documents with a few random labels, seldom quite even: `python -m benchmarks.uneven`."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cold_start import split
from benchmarks.common import RESOURCES, Experiment, kept, main
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.settings import Settings

LABELS = (23, 72, 150, 400)
DRAWS = range(5)


def drawn(seed: int) -> list[dict[str, Any]]:
    data, runs = split("imdb"), []
    pool = data.pool(seed)
    order = np.random.default_rng(seed).permutation(len(pool))
    for count in LABELS:
        team, labelled = Team([data.problem], Settings(), RESOURCES), [pool[index] for index in order[:count]]
        team.fit([Lesson(labelled)], [label.document for label in pool])
        answers = team.lead.answers([example.text for example in data.test])
        runs.append(
            {
                "seed": seed,
                "examples": count,
                "score": data.problem.kind.score([example.answer for example in data.test], answers),
                "labelled": Counter(label for example in labelled for label in example.answer),
                "predicted": Counter(label for answer in answers for label in answer),
                "suggests": team.lead.suggests,
            }
        )
    return runs


def random_labels() -> Experiment:
    jobs = [partial(kept, f"uneven-imdb-{seed}", partial(drawn, seed)) for seed in DRAWS]
    return Experiment(jobs, lambda: [run for job in jobs for run in job()])


if __name__ == "__main__":
    main({"uneven-imdb": random_labels})
