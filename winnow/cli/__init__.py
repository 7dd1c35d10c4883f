"""The `winnow` command. Commands import what they need when they run, so that --help is quick."""

import gc
from typing import Any

import click

from winnow import __version__
from winnow.cli import exported, finishing, live, offline, reports
from winnow.core.terminal import make_log_printable, printable, printable_block
from winnow.core.types import WinnowError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        make_log_printable()
        gc.set_threshold(50_000)  # at the usual 700, collecting takes a large part of the time that torch needs to load
        try:
            return super().invoke(context)
        except WinnowError as error:
            raise click.ClickException(printable_block(str(error))) from None
        except click.UsageError as error:  # it may quote the names of files
            raise click.UsageError(printable(error.format_message()), error.ctx) from None


@click.group(
    cls=_Commands,
    commands=[*live.COMMANDS, *reports.COMMANDS, *finishing.COMMANDS, *exported.COMMANDS, *offline.COMMANDS],
    context_settings={"show_default": True},
)
@click.version_option(__version__, prog_name="winnow")
def main() -> None:
    """Active learning for Label Studio: a good text model from far fewer labels.

    Commands that talk to Label Studio need LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY.
    """
