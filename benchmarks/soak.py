"""Five annotators submit while the server and the workers are killed: `python -m benchmarks.soak [SUBMITS]`."""

from __future__ import annotations

import random
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import requests

from benchmarks.common import save
from benchmarks.studio import PeakMemory, classes_project, disk_bytes, sentences, settle, studio
from tests.live.harness import Project, RedisServer, Service, wait_for
from winnow.backend.state.lineup import Lineup
from winnow.models.encoders.store import SENTENCE_ENCODER

ANNOTATORS, SUBMITS = 5, 10_000
KILL_EVERY = (45, 135)  # seconds
HELD_ROUNDS, HELD_PLACES = 10, (3, 25, 120)  # in the queue, of the tasks that are opened from the table


def sign_up(url: str, number: int) -> requests.Session:
    session = requests.Session()
    session.get(f"{url}/user/signup/")
    form = {"email": f"annotator{number}@example.com", "password": "only-for-tests", "how_find_us": "Other"}
    session.post(f"{url}/user/signup/", form | {"csrfmiddlewaretoken": session.cookies["csrftoken"]})
    session.get(f"{url}/api/current-user/whoami").raise_for_status()
    return session


def annotate(project: Project, session: requests.Session, submits: int) -> tuple[list[int], Counter[str]]:
    """The annotations that Label Studio acknowledged."""
    saved, counts, url = [], Counter[str](), project.client.url
    while len(saved) < submits:
        offered = session.get(f"{url}{project.path}next/")
        if not offered.ok:
            time.sleep(1)
            continue
        task = offered.json()
        counts["outside_queue"] += not task["predictions"]
        time.sleep(random.uniform(0, 0.5))
        saved += submit(project, session, task, counts)
    return saved, counts


def submit(project: Project, session: requests.Session, task: dict[str, Any], counts: Counter[str]) -> list[int]:
    """After a 500 the annotator clicks again, as a person would."""
    url, shown = f"{project.client.url}/api/tasks/{task['id']}/annotations/", task["predictions"]
    body = {"result": project.gold[task["data"]["text"]], "parent_prediction": shown[0]["id"] if shown else None}
    while (answer := session.post(url, json=body)).status_code == 500:
        counts["server_errors"] += 1
    counts["rejected"] += not answer.ok
    return [answer.json()["id"]] if answer.ok else []


def hold(project: Project, session: requests.Session, ended: threading.Event) -> Counter[str]:
    """Opens queued tasks from the table, which leaves no trace, and submits them ten rounds later."""
    counts = Counter[str]()
    while not ended.is_set():
        order, opened_at = project.folder.read(Lineup).order, project.folder.manifest().rounds
        places = [order[place] for place in HELD_PLACES if place < len(order)]
        tasks = [project.client.get(f"/api/tasks/{task}/", project=project.id) for task in places]
        while project.folder.manifest().rounds < opened_at + HELD_ROUNDS:
            if ended.wait(1):
                return counts
        for task in tasks:
            counts["held"] += bool(task["predictions"])
            submit(project, session, task, counts)
    return counts


def soak(service: Service, submits: int) -> dict[str, Any]:
    project, rng = classes_project(service, sentences()[::8][: submits + 1000], 0), random.Random(0)
    theirs, sessions = project.add_foreign_rows(50), [sign_up(service.client.url, n) for n in range(ANNOTATORS)]
    commands = [("serve", "--port", service.port), ("worker",), ("worker",)]
    processes = [service.serve(), *(service.start(*command) for command in commands[1:])]
    service.connect(project, f"encoder={SENTENCE_ENCODER}")
    settle(project)
    memory, kills, rows, disk, started = PeakMemory(service), 0, 0, 0, time.time()
    with ThreadPoolExecutor(ANNOTATORS + 1) as threads:
        holding = threads.submit(hold, project, sign_up(service.client.url, ANNOTATORS), ended := threading.Event())
        work = [threads.submit(annotate, project, session, submits // ANNOTATORS) for session in sessions]
        while wait(work, rng.uniform(*KILL_EVERY)).not_done:
            victim = rng.randrange(len(processes))
            processes[victim].kill()
            processes[victim].wait()
            processes[victim], kills = service.start(*commands[victim]), kills + 1
            rows = max(rows, sum(project.client.get(project.path + "model-versions/").values()) - len(theirs))
            disk = max(disk, disk_bytes(project.folder.path))
            print(time.strftime("%H:%M"), project.status["labelled"], "labels,", rows, "rows at most", flush=True)
        ended.set()
    minutes, memory_bytes = (time.time() - started) / 60, memory.bytes
    pages = project.client.tasks(project.id, "id,annotations", annotations=True)
    stored = {task["id"]: [a["id"] for a in task["annotations"]] for page in pages for task in page}
    annotated = sum(map(bool, stored.values()))
    with suppress(AssertionError):  # a failure is a result too
        wait_for(lambda: project.status["labelled"] == annotated and not project.status["error"], seconds=300)
    saved = {annotation for done in work for annotation in done.result()[0]}
    counts = sum((done.result()[1] for done in work), holding.result())
    return {name: counts[name] for name in ("rejected", "server_errors", "outside_queue", "held")} | {
        "submits": len(saved),
        "others_predictions_lost": len(theirs) - len(project.rows("winnow-mine")),
        "unseen_by_winnow": annotated - project.status["labelled"],
        "last_state": project.status["state"],
        "minutes": minutes,
        "kills": kills,
        "rounds": project.status["round"],
        "most_rows": rows,
        "disk_mb": disk / 1e6,
        "peak_memory_gb": memory_bytes / 1e9,
    }


if __name__ == "__main__":
    with studio() as running:
        redis = RedisServer(shutil.which("redis-server"), running.state).start()
        running.variables["REDIS_URL"] = redis.url
        try:
            save("soak", soak(running, int(sys.argv[1]) if sys.argv[1:] else SUBMITS))
        finally:
            running.stop()
            redis.stop()
