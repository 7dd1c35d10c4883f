"""One annotator labels CoNLL-2003 through a real Label Studio's next-task API: `python -m benchmarks.live`.

It times things, so run it on an otherwise idle machine.
"""

from __future__ import annotations

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import SEEDS, load, save
from benchmarks.studio import PeakMemory
from tests.live.harness import ACCOUNT, Project, Service, wait_for
from winnow.backend.state.model_store import load_team
from winnow.backend.studio.client import LabelStudioError
from winnow.core.types import Label, Resources, silent
from winnow.demo.launcher import free_port, running_label_studio
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.encoders import hub
from winnow.models.encoders.store import WORD_ENCODER
from winnow.settings import Settings

ANNOTATIONS = 700
SECONDS_A_TASK = 0.5  # besides the two requests; about ten times a person's pace


def annotate(project: Project) -> dict[str, Any]:
    failed, outside_queue, tokens, encoded_at = 0, 0, 0, None
    for number in range(ANNOTATIONS):
        task = project.next()
        outside_queue += not task["predictions"]
        tokens += len(task["data"]["text"].split())
        time.sleep(SECONDS_A_TASK)
        try:
            project.submit(task)
        except LabelStudioError:
            failed += 1
        if number == ANNOTATIONS // 7:  # a break, in which the rest of the pool is encoded
            wait_for(lambda: not project.folder.manifest().encoding and not project.status["activity"], seconds=1800)
            encoded_at = time.time()
    return {"failed_submits": failed, "served_outside_queue": outside_queue, "tokens": tokens, "encoded_at": encoded_at}


def measure(folder: Path) -> dict[str, Any]:
    train, test = load("conll2003", "train"), load("conll2003", "test").tasks.labelled
    pool, control = train.tasks.labelled, train.control
    gold = {example.text: write_result(example.answer, example.text, control) for example in pool}
    hub.fetch(WORD_ENCODER, print)
    with running_label_studio(folder / "label-studio", ACCOUNT, free_port()) as client:
        project, service = Project(client, folder, 0, config=write_config(control), gold=gold), Service(client, folder)
        project.add([example.text for example in pool])
        try:
            service.serve()
            memory, started = PeakMemory(service), time.time()
            service.connect(project)
            wait_for(lambda: client.get(project.path)["model_version"] == "winnow-1")
            first_queue = time.time() - started
            played = annotate(project)
            wait_for(lambda: project.status["labelled"] == ANNOTATIONS - played["failed_submits"])
            project.retrain()
            wait_for(lambda: project.folder.manifest().request == project.folder.training_request())
            memory.done.set()
        finally:
            service.stop()
    history, encoded_at = project.status["history"], played.pop("encoded_at")
    warm = [entry["seconds"] for entry in history if entry["started"] > encoded_at]

    def retrained(labelled: list[Label], seed: int) -> float:
        team = Team([control.problem], Settings(suggestions="never", seed=seed), Resources(project.folder.features))
        team.fit([Lesson(labelled)], [])
        return team.lead.evaluate(test)

    drawn = [[pool[i] for i in np.random.default_rng(seed).permutation(len(pool))[:ANNOTATIONS]] for seed in SEEDS]
    return played | {
        "pool": len(pool),
        "annotations": ANNOTATIONS,
        "trained_on": history[-1]["labels"],
        "first_queue_seconds": first_queue,
        "rounds": len(history),
        "warm_rounds": len(warm),
        "round_seconds_median": statistics.median(warm),
        "round_seconds_max": max(warm),
        "peak_memory_gb": memory.bytes / 1e9,
        "test_f1": load_team(project.folder, silent).lead.evaluate(test),
        "random_test_f1": [retrained(labelled, seed) for seed, labelled in enumerate(drawn)],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save("live", measure(Path(scratch)))
