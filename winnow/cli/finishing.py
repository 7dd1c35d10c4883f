"""The commands that finish a data set, and take it away."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from winnow.backend.environment import Environment
from winnow.cli.common import ProgressLine, echo, project_argument

if TYPE_CHECKING:
    from winnow.backend.state.facts import Autolabel

_LOWEST_ERROR, _HIGHEST_ERROR = 0.001, 0.5
_NAMED = 20


def _share(context: click.Context, option: click.Parameter, given: float | None) -> float | None:
    if given is not None and not _LOWEST_ERROR <= given <= _HIGHEST_ERROR:
        raise click.BadParameter(f"Give a share from {_LOWEST_ERROR} to {_HIGHEST_ERROR}, such as 0.05 for 5%.")
    return given


@click.command()
@project_argument
@click.option(
    "--error",
    type=float,
    callback=_share,
    help="The share of Winnow's labels that may be wrong.  [default: 0.05, or that of the attempt under way]",
)
@click.option("--apply", is_flag=True, help="Write the offer as annotations.")
@click.option("--undo", is_flag=True, help="Remove Winnow's annotations that no person has touched.")
def autolabel(project: int, error: float | None, apply: bool, undo: bool) -> None:
    """Label the rest of a project, with a bound on the errors.

    It puts a random audit at the head of the queue. When people have labelled that, `winnow status` shows an offer.
    No annotation is written without --apply.
    """
    if apply and undo:
        raise click.UsageError("Give --apply or --undo, not both.")
    from winnow.backend.commands import applying, auditing

    environment, progress = Environment.read(), ProgressLine()
    if undo:
        undone = applying.undo(environment, project, progress)
        progress.say("Done.")
        echo(f"Removed {undone.removed:,} of Winnow's annotations. Those that people have saved are theirs, and stay.")
        if undone.drafted:
            echo(f"{undone.drafted:,} more stay, because somebody has a draft on their task.")
    elif apply:
        report = applying.apply(environment, project, error, progress)
        progress.say("Done.")
        _tell(report)
    else:
        begun = auditing.begin(environment, project, error, progress)
        progress.say("Done.")
        _tell(begun.report, *begun.remarks)
        if begun.report.state == "auditing":
            echo(f"Annotators go on as usual. `winnow status {project}` shows the offer when they are through.")


def _tell(report: Autolabel, *remarks: str) -> None:
    echo(report.message, *remarks)
    if report.classes:
        counts = [f"{name} {count:,}" for name, count in report.classes.items()]
        echo(f"Tasks with each label: {', '.join(counts[:_NAMED])}{', ...' * (len(counts) > _NAMED)}")
        echo("The bound is for all of them together: a rare label can be all wrong within it.")


@click.command()
@project_argument
@click.argument("out", type=click.Path(path_type=Path))
def dataset(project: int, out: Path) -> None:
    """Write the finished data set: people's labels, and Winnow's.

    OUT ends in .jsonl, .csv, .conll, or .json for Label Studio. A data card goes beside it.
    """
    from winnow.backend.commands.gathering import write_dataset

    progress = ProgressLine()
    lines = write_dataset(Environment.read(), project, out, progress)
    progress.say("Done.")
    echo(lines[0])
    if lines[1:]:
        echo(*lines[1:], err=True)


COMMANDS = [autolabel, dataset]
