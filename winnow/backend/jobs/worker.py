"""`winnow worker`: the process that takes refreshes from Redis."""

import logging
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis import Redis, RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from winnow.backend.environment import Environment
from winnow.backend.jobs.scheduler import HEARTBEAT, HEARTBEAT_SECONDS, RedisJobs, redis_problem
from winnow.backend.state.folder import registered_projects
from winnow.core.types import WinnowError

logger = logging.getLogger(__name__)
_WORKER_TTL = 60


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


def _beat(redis: Redis, state: Path) -> None:
    """RQ keeps a killed worker on its list for minutes. The file shows that the state folder is shared."""
    while True:
        with suppress(RedisError, OSError):
            redis.set(HEARTBEAT, 1, ex=HEARTBEAT_SECONDS)
            state.mkdir(parents=True, exist_ok=True)
            (state / "worker-alive").touch()
        time.sleep(HEARTBEAT_SECONDS / 4)
