"""Running refreshes: on RQ workers when there is a Redis, or else on one thread of the server."""

from __future__ import annotations

import logging
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from winnow.backend.environment import Environment
from winnow.backend.state import ProjectFolder, registered_projects
from winnow.backend.tending import meanwhile
from winnow.core import WinnowError

logger = logging.getLogger(__name__)

_QUEUE = "winnow"
_JOB_SECONDS = 6 * 3600  # fine-tuning on a CPU is slow
_WORKER_TTL = 60
_FLAG_SECONDS = 20  # a worker that dies before clearing a flag delays its project by at most this
_WORKER_START_SECONDS = 30.0
NO_WORKER = "No worker is running. Start `winnow worker` with the same environment, or unset REDIS_URL."
_HEARTBEAT, _HEARTBEAT_SECONDS = "winnow:worker", 12


class Jobs(Protocol):
    def enqueue(self, project: int) -> None:
        """Have the project refreshed soon. A request merges with one that has not started."""

    def problem(self) -> str | None:
        """Why no job can run, and the remedy."""


def run_refresh(environment: Environment, project: int, jobs: Jobs) -> None:
    # Imported here, so that the server answers at once and never loads models for RQ's sake.
    from winnow.backend.refresh import refresh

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
        return bool(self.redis.exists(_HEARTBEAT))


def _flag(project: int) -> str:
    return f"winnow:pending:{project}"


def rq_refresh(project: int) -> None:
    environment = Environment.read()
    jobs = RedisJobs(environment.redis_url or "")
    jobs.redis.delete(_flag(project))  # before labels are read, so that a later event gets its own refresh
    run_refresh(environment, project, jobs)


class _Worker(SimpleWorker):
    """The worker that does not fork: it keeps the encoder loaded, and forking after torch can hang."""

    max_connection_wait_time = 5.0
    told_to_stop = False

    def request_stop(self, signum: Any, frame: Any) -> None:
        self.told_to_stop = True
        super().request_stop(signum, frame)


def work(environment: Environment) -> None:
    """Run an RQ worker until it is stopped. It outlives a Redis that stops or is flushed."""
    if not environment.redis_url:
        raise WinnowError("Set REDIS_URL. Without Redis no worker is needed: `winnow serve` runs the rounds itself.")
    jobs = RedisJobs(environment.redis_url, patience=_WORKER_TTL)  # longer than RQ waits for a job in one go
    try:
        jobs.redis.ping()
        for project in registered_projects(environment.state):
            jobs.enqueue(project)
    except RedisError as error:
        raise WinnowError(redis_problem(error)) from None
    threading.Thread(target=_beat, args=(jobs.redis, environment.state), name="winnow-heartbeat", daemon=True).start()
    logger.info("Waiting for rounds")
    while True:
        worker = None
        try:
            worker = _Worker([jobs.queue], connection=jobs.redis, serializer=JSONSerializer, worker_ttl=_WORKER_TTL)
            worker.work(logging_level="WARNING")
        except RedisError as error:
            logger.error("%s Winnow will keep trying.", redis_problem(error))
        if worker is not None and worker.told_to_stop:
            return
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # RQ's handlers belong to the worker that has ended
        signal.signal(signal.SIGINT, signal.default_int_handler)
        time.sleep(2)


def redis_problem(error: RedisError) -> str:
    return f"Cannot use Redis ({error}). Check that it runs, and REDIS_URL."


def _beat(redis: Redis, state: Path) -> None:
    """RQ keeps a killed worker on its list for minutes. The file shows that the state folder is shared."""
    while True:
        with suppress(RedisError, OSError):
            redis.set(_HEARTBEAT, 1, ex=_HEARTBEAT_SECONDS)
            state.mkdir(parents=True, exist_ok=True)
            (state / "worker-alive").touch()
        time.sleep(_HEARTBEAT_SECONDS / 4)
