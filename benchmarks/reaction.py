"""How soon a Submit changes the queue, and what that costs annotators: `python -m benchmarks.reaction [NAME ...]`.

It times things, so run it on an otherwise idle machine.
"""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import requests

from benchmarks.common import Experiment, main
from benchmarks.soak import sign_up
from benchmarks.studio import settle, studio, tagging_project
from benchmarks.yardstick import released
from tests.live.harness import Project, Service, wait_for
from winnow.backend.state.lineup import Lineup
from winnow.models.encoders.store import SENTENCE_ENCODER

QUICK = (f"encoder={SENTENCE_ENCODER}",)  # it shortens the wait for the pool
SUBMITS, PACE = 45, 3.0  # seconds between them
LABELS = 100, 3000
ANNOTATORS, EACH, THINKING = 5, 50, (1.0, 3.0)


@contextmanager
def served(service: Service, project: Project, is_release: bool, settings: Sequence[str] = QUICK) -> Iterator[None]:
    own = dict(service.variables)
    if is_release:
        released.unpack(service.state / "release")
        service.variables |= {"PYTHONPATH": str(service.state / "release"), "PYTHONSAFEPATH": "1"}
    try:
        service.serve()
        service.connect(project, *settings)
        wait_for(lambda: project.folder.manifest().history and not project.folder.manifest().reading, seconds=1800)
        settle(project)
        yield
    finally:
        service.stop()
        service.variables = own
        project.folder.unregister()


def waits(project: Project) -> list[float]:
    """From the start of each Submit until the head has been written without its task."""

    def is_patched(task: int) -> bool:
        lineup = project.folder.read(Lineup)
        return task not in lineup.order and not lineup.is_unsure

    task, seconds = project.next(), []
    for _ in range(SUBMITS):
        started, submitted = time.monotonic(), task["id"]
        project.submit(task)
        task = project.next()
        while not is_patched(submitted):
            time.sleep(0.05)
        seconds.append(time.monotonic() - started)
        time.sleep(max(0, PACE - seconds[-1]))
    return seconds


def round_wait(project: Project) -> float:
    """From the Submit that starts a round until its version is live."""
    version = project.client.get(project.path)["model_version"]
    project.label(20)
    started = time.monotonic()
    wait_for(lambda: project.folder.manifest().queue.version != version, seconds=900)
    return time.monotonic() - started


def latency(tasks: int) -> list[dict[str, Any]]:
    """Each side has a project of its own, which gets more labels by an import."""
    found = {labels: {"tasks": tasks, "labels": labels} for labels in LABELS}
    with studio() as service:
        for is_release in (False, True):
            project = tagging_project(service, tasks + LABELS[-1], LABELS[0], withheld=LABELS[-1] - LABELS[0])
            with served(service, project, is_release):
                for labels in LABELS:
                    if labels > LABELS[0]:
                        project.add(list(project.gold)[len(project.texts) :], labels)
                        wait_for(lambda own=project: own.folder.manifest().history[-1].labels > 2000, seconds=1800)
                        settle(project)
                    if is_release:
                        found[labels]["released"] = round_wait(project)
                    else:
                        median, late = np.percentile(waits(project), [50, 95]).tolist()
                        found[labels] |= {"median": median, "p95": late}
                    print(found, flush=True)
    return list(found.values())


def annotate(project: Project, session: requests.Session) -> list[float]:
    url, seconds = project.client.url, []
    for _ in range(EACH):
        task = session.get(f"{url}{project.path}next/").json()
        shown = task["predictions"][0]["id"] if task["predictions"] else None
        time.sleep(random.uniform(*THINKING))
        body, started = {"result": project.gold[task["data"]["text"]], "parent_prediction": shown}, time.monotonic()
        session.post(f"{url}/api/tasks/{task['id']}/annotations/", json=body).raise_for_status()
        seconds.append(time.monotonic() - started)
    return seconds


def crowd() -> dict[str, list[float]]:
    """The median and the 99th percentile of a Submit."""
    with studio() as service:
        sessions = [sign_up(service.client.url, number) for number in range(ANNOTATORS)]

        def timed(project: Project) -> list[float]:
            with ThreadPoolExecutor(ANNOTATORS) as threads:
                return np.percentile([*threads.map(partial(annotate, project), sessions)], [50, 99]).tolist()

        found = {"bare": timed(tagging_project(service, 2100, 100))}
        for name in ("winnow", "released"):
            with served(service, project := tagging_project(service, 2100, 100), name == "released"):
                found[name] = timed(project)
        return found


SIZES = {f"{tasks // 1000}k": partial(latency, tasks) for tasks in (2000, 100_000)}

if __name__ == "__main__":
    main({f"reaction-{name}": partial(Experiment, [], work) for name, work in (SIZES | {"crowd": crowd}).items()})
