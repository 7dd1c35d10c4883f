"""Keeping queues filled while a round has the job's thread."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)
_PAUSE_SECONDS = 4.0


@contextmanager
def meanwhile(step: Callable[[], None]) -> Iterator[None]:
    """Repeat `step` on another thread for as long as the block runs. A quick block ends before the first."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_PAUSE_SECONDS):
            try:
                step()
            except Exception as error:  # the next refresh meets it too, and reports it
                logger.warning("Cannot refill a queue during a round: %s", error)

    thread = threading.Thread(target=repeat, name="winnow-tending", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
