"""Large pools, many projects and other hosts: `python -m benchmarks.scale [EXPERIMENT ...]`.

The sizes are timed by the clock, so run those on an otherwise idle machine. For other hosts, set
EARLIER_LABEL_STUDIO to that release's program, and POSTGRE_HOST, _PORT, _USER and _NAME to an empty database.
"""

from __future__ import annotations

import os
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import Experiment, main
from benchmarks.studio import (
    PeakMemory,
    classes_project,
    disk_bytes,
    sentences,
    settle,
    start_training,
    studio,
    tagging_project,
)
from tests.live.harness import RedisServer, wait_for
from winnow.demo.launcher import find_label_studio
from winnow.models.encoders.store import SENTENCE_ENCODER

ANNOTATED, WARM_ROUNDS = 300, 2


def size(tasks: int) -> dict[str, Any]:
    with studio() as service:
        project = tagging_project(service, tasks, ANNOTATED)
        service.serve()
        memory, started = PeakMemory(service), time.time()
        service.connect(project, f"encoder={SENTENCE_ENCODER}")  # it shortens the waits between warm rounds
        wait_for(lambda: project.status["version"], seconds=600)
        first_queue = time.time() - started
        wait_for(lambda: project.status["tasks"] == tasks, seconds=600)
        all_read, warm = time.time() - started, []
        for _ in range(WARM_ROUNDS):
            settle(project)
            rounds = project.status["round"]
            project.label(20)
            project.wait_for_round(rounds + 1)
            warm.append(project.status["history"][rounds])
        memory.done.set()
        return {
            "tasks": tasks,
            "first_queue_seconds": first_queue,
            "all_read_seconds": all_read,
            "round_seconds": [entry["seconds"] for entry in warm],
            "scored": [entry["scored"] for entry in warm],
            "peak_memory_gb": memory.bytes / 1e9,
            "disk_gb": disk_bytes(project.folder.path) / 1e9,
        }


def ten_projects() -> dict[str, Any]:
    """The first is large, and has work for the workers throughout."""
    with studio() as service:
        redis = RedisServer(shutil.which("redis-server"), service.state).start()
        try:
            service.variables["REDIS_URL"] = redis.url
            service.serve()
            for _ in range(2):
                service.start("worker")
            texts = [sentences()[number::500][:150] for number in range(1, 10)]
            projects = [tagging_project(service, 10_000, 40)]
            projects += [classes_project(service, own, 30, f"{n} ") for n, own in enumerate(texts)]
            for project in projects:
                service.connect(project, "suggestions=always", "queue_size=50")
            wait_for(lambda: all(project.status["round"] for project in projects), seconds=900)
            busy, asked = projects[0].folder.manifest().encoding, time.time()
            for project in projects:
                start_training(project)
            wait_for(lambda: all(project.status["round"] > 1 for project in projects), seconds=900)
            ended = [(entry := project.status["history"][1])["started"] + entry["seconds"] for project in projects]
            strays = sum(
                row["task"] not in project.texts
                or not {*region["value"].get("choices", ())} <= project.status["label_counts"].keys()
                for project in projects
                for row in project.queue()
                for region in row["result"]
            )
            return {"longest_wait_seconds": max(ended) - asked, "large_project_was_busy": busy, "strays": strays}
        finally:
            service.stop()
            redis.stop()


def loop(**host: Any) -> dict[str, Any]:
    with studio(**host) as service:
        project = classes_project(service, sentences()[::300], 0)
        service.serve()
        service.connect(project, "suggestions=always", "queue_size=60")
        in_order = 0
        for number in (1, 2, 3):
            project.wait_for_round(number)
            expected = [entry["task"] for entry in project.status["queue"][:20]]
            tasks = project.label(20)  # a failed Submit raises
            in_order += sum(task["id"] == wanted for task, wanted in zip(tasks, expected, strict=True))
        project.wait_for_round(4)
        return {
            "release": service.client.get("/api/version/")["release"],
            "submits": service.client.get(project.path)["total_annotations_number"],
            "in_order": in_order,
            "suggested": project.status["acceptance"]["suggested"],
            "doctor_passes": service.run("doctor").returncode == 0,
        }


def postgresql() -> dict[str, Any]:
    database = {name: value for name, value in os.environ.items() if name.startswith("POSTGRE_")}
    return loop(program=find_label_studio(), database=database | {"DJANGO_DB": "default"})


def earlier_release() -> dict[str, Any]:
    return loop(program=Path(os.environ["EARLIER_LABEL_STUDIO"]))


WORK = {"10k": partial(size, 10_000), "100k": partial(size, 100_000), "projects": ten_projects}
WORK |= {"postgresql": postgresql, "earlier": earlier_release}

if __name__ == "__main__":
    main({f"scale-{name}": partial(Experiment, [], work) for name, work in WORK.items()})
