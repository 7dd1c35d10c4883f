"""What several commands share."""

import logging
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from winnow.core.terminal import printable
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


def echo(*lines: str, err: bool = False) -> None:
    """For everything but JSON: titles, labels, file names and Label Studio's errors may hold control characters."""
    click.echo("\n".join(map(printable, lines)), err=err)


class ProgressLine:
    """Progress on stderr: one changing line on a terminal, a line every few seconds elsewhere."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = -float("inf")

    def __call__(self, message: str) -> None:
        if time.monotonic() > self._shown + (0.1 if self._live else 5):
            self._shown = time.monotonic()
            message, width = printable(message), shutil.get_terminal_size().columns - 1
            click.echo(f"\r\033[K{message[:width]}" if self._live else message, err=True, nl=not self._live)

    def say(self, message: str) -> None:
        """A line that stays."""
        click.echo(("\r\033[K" if self._live else "") + printable(message), err=True)


def prepare_service() -> None:
    """For commands that keep running beside Label Studio. Call it before torch is imported."""
    from joblib import cpu_count  # unlike that of os, it knows a container's limit

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("winnow").setLevel(logging.INFO)
    # Half of the cores stay free for Label Studio, which is often on the same laptop.
    threads = os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cpu_count() // 2)))
    if threads.isdigit():
        threadpool_limits(int(threads))  # NumPy is loaded already, and has read the variable
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def report_unlearned(notes: dict[str, list[int]], lead: str = "Not learned from") -> list[str]:
    return [
        f"{lead} {len(tasks)} task(s): {note}: {', '.join(map(str, tasks[:5]))}{', ...' * (len(tasks) > 5)}"
        for note, tasks in notes.items()
    ]
