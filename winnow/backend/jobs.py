"""Running refreshes: on RQ workers when there is a Redis, or else on one thread of the server."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Protocol

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from winnow.backend.environment import Environment
from winnow.backend.state import registered_projects
from winnow.core import WinnowError

logger = logging.getLogger(__name__)

_QUEUE = "winnow"
_JOB_SECONDS = 6 * 3600  # fine-tuning on a CPU is slow
_FLAG_SECONDS = 60  # a worker that dies before clearing a flag delays its project by at most this
_GAP_SECONDS = 2.0  # between refreshes that events cause: each asks Label Studio a few questions
_POLL_SECONDS = 30.0  # Label Studio never repeats a webhook that was lost


class Jobs(Protocol):
    def enqueue(self, project: int) -> None:
        """Have the project refreshed soon. A request merges with one that has not started."""


def run_refresh(environment: Environment, project: int, jobs: Jobs) -> None:
    # Imported here, so that the server answers at once and never loads models for RQ's sake.
    from winnow.backend.refresh import refresh

    if refresh(environment, project):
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
    def __init__(self, url: str) -> None:
        try:
            self.redis = Redis.from_url(url, socket_connect_timeout=5)
        except ValueError:
            raise WinnowError("Write REDIS_URL as redis://HOST:PORT/0, or unset it to run without Redis.") from None
        self.queue = Queue(_QUEUE, connection=self.redis, serializer=JSONSerializer)

    def enqueue(self, project: int) -> None:
        if self.redis.set(_flag(project), 1, nx=True, ex=_FLAG_SECONDS):
            self.queue.enqueue(rq_refresh, project, job_timeout=_JOB_SECONDS, ttl=600, result_ttl=0, failure_ttl=3600)


def _flag(project: int) -> str:
    return f"winnow:pending:{project}"


def rq_refresh(project: int) -> None:
    environment = Environment.read()
    jobs = RedisJobs(environment.redis_url or "")
    jobs.redis.delete(_flag(project))  # before labels are read, so that a later event gets its own refresh
    run_refresh(environment, project, jobs)


def work(environment: Environment) -> None:
    """Run an RQ worker until it is stopped."""
    if not environment.redis_url:
        raise WinnowError("Set REDIS_URL. Without Redis no worker is needed: `winnow serve` runs the rounds itself.")
    jobs = RedisJobs(environment.redis_url)
    try:
        for project in registered_projects(environment.state):
            jobs.enqueue(project)
        # The worker that does not fork: it keeps the encoder loaded, and forking after torch can hang.
        worker = SimpleWorker([jobs.queue], connection=jobs.redis, serializer=JSONSerializer)
        logger.info("Waiting for rounds")
        worker.work(logging_level="WARNING")
    except RedisError as error:
        raise WinnowError(f"Cannot use Redis ({error}). Check that it runs, and REDIS_URL.") from None


class Scheduler:
    """Turns events and the passing of time into jobs, on its own thread: a webhook never waits for Redis."""

    def __init__(self, jobs: Jobs, projects: Callable[[], list[int]]) -> None:
        self._jobs, self._projects = jobs, projects
        self._changed: set[int] = set()
        self._last: dict[int, float] = {}

    def start(self) -> None:
        threading.Thread(target=self._run, name="winnow-scheduler", daemon=True).start()

    def notice(self, project: int) -> None:
        self._changed.add(project)

    def _run(self) -> None:
        while True:
            try:
                for project in self._projects():
                    wait = _GAP_SECONDS if project in self._changed else _POLL_SECONDS
                    if project not in self._last or time.monotonic() > self._last[project] + wait:
                        self._changed.discard(project)
                        self._last[project] = time.monotonic()
                        self._jobs.enqueue(project)
            except (RedisError, OSError) as error:
                logger.error("Cannot queue a refresh, and will try again: %s", error)
            time.sleep(0.25)
