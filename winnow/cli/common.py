"""What several commands share."""

from __future__ import annotations

import logging
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from winnow.settings import parse_assignments

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
project_argument = click.argument("project", type=click.IntRange(min=1))
settings_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda context, option, assignments: parse_assignments(assignments),
    help="A setting from docs/reference.md. May be repeated.",
)


class ProgressLine:
    """Progress on stderr: one changing line on a terminal, a line every few seconds elsewhere."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = -float("inf")

    def __call__(self, message: str) -> None:
        if time.monotonic() > self._shown + (0.1 if self._live else 5):
            self._shown = time.monotonic()
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\033[K{message[:width]}" if self._live else message, err=True, nl=not self._live)

    def say(self, message: str) -> None:
        """A line that stays."""
        click.echo(("\r\033[K" if self._live else "") + message, err=True)


def prepare_service() -> None:
    """For commands that keep running beside Label Studio. Call it before torch is imported."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("winnow").setLevel(logging.INFO)
    # Half of the cores stay free for Label Studio, which is often on the same laptop.
    threads = os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 2) // 2)))
    if threads.isdigit():
        threadpool_limits(int(threads))  # NumPy is loaded already, and has read the variable
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def report_unlearned(notes: dict[str, list[int]], lead: str = "Not learned from") -> list[str]:
    return [
        f"{lead} {len(tasks)} task(s): {note}: {', '.join(map(str, tasks[:5]))}{', ...' * (len(tasks) > 5)}"
        for note, tasks in notes.items()
    ]
