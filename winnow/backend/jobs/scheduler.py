"""When each project gets its next refresh: on RQ when there is a Redis, or else on one thread of the server."""

import logging
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from winnow.backend.environment import Environment
from winnow.backend.jobs.fast_loop import FastLoop
from winnow.backend.jobs.tending import meanwhile
from winnow.backend.state.folder import ProjectFolder, registered_projects
from winnow.backend.state.journal import report_service
from winnow.core.types import WinnowError

logger = logging.getLogger(__name__)

_QUEUE = "winnow"
_JOB_SECONDS = 6 * 3600  # fine-tuning on a CPU is slow
_FLAG_SECONDS = 20  # a worker that dies before clearing a flag delays its project by at most this
_WORKER_START_SECONDS = 30.0
NO_WORKER = "No worker is running. Start `winnow worker` with the same environment, or unset REDIS_URL."
HEARTBEAT, HEARTBEAT_SECONDS = "winnow:worker", 12
_GAP_SECONDS = 2.0  # between refreshes that events cause: each asks Label Studio a few questions
_CHECK_SECONDS = 3.0
_POLL_SECONDS = 30.0  # Label Studio never repeats a webhook that was lost


class Jobs(Protocol):
    def enqueue(self, project: int) -> None:
        """Have the project refreshed soon. A request merges with one that has not started."""

    def problem(self) -> str | None:
        """Why no job can run, and the remedy."""


def run_refresh(environment: Environment, project: int, jobs: Jobs) -> None:
    # Imported here, so that the server answers at once.
    from winnow.backend.jobs.refresh import refresh

    def tend_others() -> None:
        for other in registered_projects(environment.state):
            if other != project and ProjectFolder(environment.state, other).mark("due").exists():
                refresh(environment, other, queue_only=True)  # its job stays queued, for its round

    with meanwhile(tend_others):
        again = refresh(environment, project)
    if again:
        jobs.enqueue(project)  # at the back, so that other projects get their turn


class ThreadJobs:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._queue: SimpleQueue[int] = SimpleQueue()
        self._pending: set[int] = set()
        self._lock = threading.Lock()
        threading.Thread(target=self._work, name="winnow-jobs", daemon=True).start()

    def enqueue(self, project: int) -> None:
        with self._lock:
            if project not in self._pending:
                self._pending.add(project)
                self._queue.put(project)

    def problem(self) -> str | None:
        return None

    def _work(self) -> None:
        while True:
            project = self._queue.get()
            with self._lock:
                self._pending.remove(project)
            try:
                run_refresh(self._environment, project, self)
            except Exception:
                logger.exception("Project %d: the refresh could not record its failure", project)


class RedisJobs:
    def __init__(self, url: str, patience: float = 10) -> None:
        try:
            self.redis = Redis.from_url(url, socket_connect_timeout=5, socket_timeout=patience)
        except ValueError:
            raise WinnowError("Write REDIS_URL as redis://HOST:PORT/0, or unset it to run without Redis.") from None
        self.queue = Queue(_QUEUE, connection=self.redis, serializer=JSONSerializer)
        self._worker_seen = time.monotonic()

    def enqueue(self, project: int) -> None:
        if self.redis.set(_flag(project), 1, nx=True, ex=_FLAG_SECONDS):
            self.queue.enqueue(rq_refresh, project, job_timeout=_JOB_SECONDS, ttl=600, result_ttl=0, failure_ttl=3600)

    def problem(self) -> str | None:
        try:
            if self.has_worker():
                self._worker_seen = time.monotonic()
        except RedisError as error:
            self._worker_seen = time.monotonic()
            return redis_problem(error)
        # A worker takes a moment to start, and to show again in a Redis that was emptied.
        return NO_WORKER if time.monotonic() > self._worker_seen + _WORKER_START_SECONDS else None

    def has_worker(self) -> bool:
        return bool(self.redis.exists(HEARTBEAT))


def _flag(project: int) -> str:
    return f"winnow:pending:{project}"


def rq_refresh(project: int) -> None:
    environment = Environment.read()
    jobs = RedisJobs(environment.redis_url or "")
    jobs.redis.delete(_flag(project))  # before labels are read, so that a later event gets its own refresh
    run_refresh(environment, project, jobs)


class Scheduler:
    """Turns events and the passing of time into jobs, on its own thread: a webhook never waits for Redis."""

    def __init__(self, jobs: Jobs, environment: Environment) -> None:
        self._jobs, self._state, self._fast = jobs, environment.state, FastLoop(environment)
        self._changed: set[int] = set()
        self._last: dict[int, float] = {}

    def start(self) -> None:
        threading.Thread(target=self._run, name="winnow-scheduler", daemon=True).start()
        self._fast.start()

    def notice(self, project: int) -> None:
        self._changed.add(project)
        self._fast.notice(project)

    def _run(self) -> None:
        problem: str | None = None
        checked = 0.0
        while True:
            try:
                if time.monotonic() > checked + _CHECK_SECONDS:
                    checked, earlier, problem = time.monotonic(), problem, self._jobs.problem()
                    if problem and problem != earlier:
                        logger.warning("%s", problem)
                    if earlier and not problem:
                        self._last.clear()
                    with suppress(OSError):  # status finds that out by itself
                        report_service(self._state, problem)
                for project in registered_projects(self._state):
                    self._enqueue_if_due(project)
            except Exception as error:  # nothing would start this thread again
                logger.error("Cannot queue a refresh, and will try again: %s", error)
                time.sleep(1)
            time.sleep(0.25)

    def _enqueue_if_due(self, project: int) -> None:
        folder = ProjectFolder(self._state, project)
        changed = project in self._changed or folder.mark("changed").exists()  # by another process
        wait = _GAP_SECONDS if changed else _POLL_SECONDS
        if project not in self._last or time.monotonic() > self._last[project] + wait:
            self._changed.discard(project)
            if folder.take_mark("changed"):
                self._fast.notice(project)
            with suppress(OSError):
                folder.mark("due").touch()
            self._last[project] = time.monotonic()
            self._jobs.enqueue(project)


def new_scheduler(environment: Environment) -> Scheduler:
    try:
        environment.state.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WinnowError(f"Cannot create {environment.state} ({error.strerror}). Set WINNOW_STATE_DIR.") from None
    sys.setswitchinterval(0.0005)  # a Submit waits for its webhook, which must not wait for a model's thread
    jobs = RedisJobs(environment.redis_url) if environment.redis_url else ThreadJobs(environment)
    return Scheduler(jobs, environment)


def redis_problem(error: RedisError) -> str:
    return f"Cannot use Redis ({error}). Check that it runs, and REDIS_URL."
