"""The commands that say how things stand."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from winnow.backend.environment import Environment
from winnow.cli.common import ProgressLine, project_argument, report_unlearned
from winnow.core.storage import state_folder
from winnow.core.terminal import printable

if TYPE_CHECKING:
    from winnow.backend.status.report import Report


@click.command()
@click.argument("project", type=click.IntRange(min=1), required=False)
def doctor(project: int | None) -> None:
    """Find what is wrong, and say how to fix it. Without PROJECT, check all that are connected."""
    from winnow.backend.commands.doctor import examine

    failures = 0
    for finding in examine(Environment.read(), project, ProgressLine()):
        verdict = click.style("ok  ", fg="green") if finding.ok else click.style("FAIL", fg="red")
        click.echo(f"{verdict} {finding.check}. {printable(finding.message)}")
        failures += not finding.ok
    click.echo(f"{failures} problem(s). Fix the first, and run this again." if failures else "No problem found.")
    sys.exit(1 if failures else 0)


@click.command()
@project_argument
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
def status(project: int, as_json: bool) -> None:
    """Show where a project stands."""
    from winnow.backend.state.folder import ProjectFolder
    from winnow.backend.status.report import project_status

    facts = project_status(ProjectFolder(state_folder(), project))
    click.echo(json.dumps(facts.model_dump(), indent=2) if as_json else "\n".join(map(printable, _status_lines(facts))))


def _status_lines(facts: Report) -> Iterator[str]:
    from winnow.backend.status import sentences

    yield f"Project {facts.project}" + (f" ({facts.title})" if facts.title else "") + f": {facts.state}"
    if facts.error:
        yield f"Error: {facts.error}"
    elif facts.last_error:
        yield f"Last error, now over: {facts.last_error.message}"
    yield from [*facts.notices, *(event.message for event in sentences.recent_events(facts))]
    if facts.activity:
        yield f"Now: {facts.activity}"
    elif facts.state in ("starting", "not running"):
        yield "Waiting for its turn. `winnow serve` must be running and, with REDIS_URL, `winnow worker`."
    if not facts.round or facts.state == "disconnected":
        return
    counts = ", ".join(f"{label} {count:,}" for label, count in facts.label_counts.items())
    counts, last = counts and f" ({counts})", facts.history[-1]
    yield f"Labelled: {facts.labelled:,} of {facts.tasks:,} tasks, in the control {facts.control!r}{counts}"
    if asked := facts.phrases:
        ticks = ", ".join(f"{label} {count:,}" for label, count in facts.tick_counts.items())
        yield "Phrases: {answered} of {asked} answered in project {project}, {ticked} of them with a class".format(
            **dict(asked)
        ) + (ticks and f" ({ticks})")
    if facts.missing_labels:
        yield f"No example yet of: {', '.join(facts.missing_labels)}"
    sources = f"{facts.trained_on:,} tasks" + (" and the phrases" if asked and asked.ticked else "")
    sources = sources if facts.trained_on or (asked and asked.ticked) else "names, terms or imported predictions"
    model = f"trained on {sources}" if last.trained else "no model yet, so the order is diverse"
    yield f"Round {facts.round}: {model}. {sentences.next_round(facts)}".rstrip()
    if unmeasured := sentences.why_unmeasured(facts):
        yield f"Quality: {unmeasured}"
    else:
        chrf = f", chrF {last.chrf:.1f}" if last.chrf is not None else ""
        interval = " (95% interval {:.1f} to {:.1f})".format(*last.interval) if last.interval else ""
        yield f"Quality: {facts.metric} {last.score:.1f}{chrf} on {last.evaluated} random tasks{interval}"
    if last.accuracy_interval:
        yield "Answered right: {:.0f}% (95% interval {:.0f} to {:.0f})".format(
            last.accuracy or 0, *last.accuracy_interval
        )
    if advice := facts.advice:
        yield f"Advice: {advice.headline} {advice.reason}"
    used = " {accepted:,} of {suggested:,} were accepted unchanged.".format(**dict(facts.acceptance))
    yield f"Suggestions: {sentences.why_unsuggested(facts) or 'Shown.'}{used * bool(facts.acceptance.suggested)}"
    if imported := facts.imported:
        quality = sentences.imported_quality(imported, facts.metric)
        yield f"Imported predictions: {sentences.imported_use(imported)} {quality}".rstrip()
        yield from sentences.imported_notes(imported)
    if facts.rejected_terms:
        yield "Terms that people keep rejecting (correct or remove them in the terms file):"
    for one in facts.rejected_terms:
        yield f"  {one.term} as {one.label}: rejected {one.rejected:,} times, accepted {one.accepted:,}"
    upcoming = ", ".join(str(entry.task) for entry in facts.queue[:5])
    yield f"Queue: {len(facts.queue)} tasks waiting" + (f", first {upcoming}" if upcoming else "")
    if facts.disputed:
        yield f"The model disputes the annotations of: {', '.join(str(entry.task) for entry in facts.disputed)}"
    if facts.contradiction_count:
        yield f"{facts.contradiction_count:,} text(s) have contradicting annotations. The status page lists them."
    yield from report_unlearned(facts.not_learned)


COMMANDS = [doctor, status]
