"""The commands that say how things stand."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from winnow.backend.environment import Environment
from winnow.cli.common import ProgressLine, project_argument, report_unlearned
from winnow.core.storage import state_folder
from winnow.core.terminal import printable

if TYPE_CHECKING:
    from winnow.backend.status.attention import Concern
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
    from winnow.backend.status import attention
    from winnow.backend.status import sentences as say

    yield f"Project {facts.project}" + (f" ({facts.title})" if facts.title else "") + f": {say.state(facts)}"
    if facts.last_error and not facts.error:
        yield f"Last error, now over: {facts.last_error.message}"
    yield from (event.message for event in say.recent_events(facts))
    if facts.activity:
        yield f"Now: {facts.activity}"
    elif facts.state == "starting":
        yield "Waiting for its turn. `winnow serve` must be running and, with REDIS_URL, `winnow worker`."
    concerns = attention.concerns(facts)
    parts = {say.ATTENTION: [line for concern in concerns for line in _concern_lines(concern, concern.about or facts)]}
    if facts.round and facts.state != "disconnected":
        served = "" if say.named(facts) else f", for the control {facts.control!r}"
        yield f"Round {facts.round}{served}. {say.model(facts)}"
        parts = {
            say.QUALITY: [line for own in facts.each for line in _control_lines(own)],
            say.ATTENTION: [*(parts[say.ATTENTION] or ["Nothing."]), *_annotator_lines(facts)],
            say.WORK: [*_work_lines(facts), *_autolabel_lines(facts, {concern.message for concern in concerns})],
        }
    for question, lines in parts.items():
        yield from ["", question, *(f"  {line}" for line in lines)] if lines else []


def _control_lines(facts: Report) -> list[str]:
    lines = list(_quality_lines(facts))
    return [f"The control {facts.control!r}:", *(f"  {line}" for line in lines)] if len(facts.controls) > 1 else lines


def _quality_lines(facts: Report) -> Iterator[str]:
    from winnow.backend.status import sentences as say

    yield f"Quality: {say.quality(facts)} {say.accuracy(facts) or ''}".rstrip()
    yield say.meaning(facts) if say.score(facts) else say.EVALUATION
    names, breakdown = say.labels_in_order(facts), facts.breakdown
    if names:
        yield "Labels:" + f" {say.label_order(facts)} --json has all {len(names):,}." * (len(names) > say.FEW)
    for name in names[: say.FEW]:
        said = [say.counted(facts.label_counts[name], "use")]
        said += [f"{facts.tick_counts.get(name, 0):,} ticked"] * bool(facts.tick_counts)
        if one := breakdown and breakdown.labels.get(name):
            for heading, whole in (("right when given", one.predicted), ("found", one.annotated)):
                said += [f"{heading} {say.share(one.right, whole)} ({one.right:,} of {whole:,})"] if whole else []
        yield f"  {name}: {', '.join(said)}"
    if breakdown:
        yield from ["Commonest mistakes:"] * bool(breakdown.confusions)
        for mistake in breakdown.confusions[:5]:
            yield f"  {say.confusion(mistake)}: {say.times(mistake.count)}, as in {_tasks(mistake.tasks)}"
        yield say.basis(breakdown)
    yield f"Suggestions: {say.suggestions(facts)}"
    if imported := facts.imported:
        yield f"Imported predictions: {say.imported_use(imported)} {say.imported_quality(imported)}".rstrip()
        yield from say.imported_notes(imported)


def _concern_lines(concern: Concern, facts: Report) -> list[str]:
    from winnow.backend.status import sentences as say

    if concern.topic == "unlearned":
        return report_unlearned(facts.not_learned, f"{say.named(facts)}Not learned from")
    details = {
        "disputes": [_tasks([one.task]) + f" by {one.annotator}" * bool(one.annotator) for one in facts.disputed],
        "contradictions": [_tasks([*dict.fromkeys(a.task for a in one.answers)][:5]) for one in facts.contradictions],
        "terms": [
            f"{one.term} as {one.label}: rejected {one.rejected:,} times, accepted {one.accepted:,}"
            for one in facts.rejected_terms
        ],
    }
    lead = "Error: " * (concern.topic == "error")
    return [lead + concern.message, *(f"  {line}" for line in details.get(concern.topic, []))]


def _annotator_lines(facts: Report) -> Iterator[str]:
    from winnow.backend.status import sentences as say

    if len(facts.annotators) > 1:
        yield "Annotators:" + f" --json has all {len(facts.annotators):,}." * (len(facts.annotators) > say.FEW)
        for one in facts.annotators[: say.FEW]:
            sides = {"the model": one.with_model, "colleagues": one.with_colleagues}
            agrees = "".join(f", agrees with {side} {say.agreement(a)}" for side, a in sides.items() if a.compared)
            yield f"  {one.name}: {say.counted(one.tasks, 'task')}, {one.disputed:,} disputed{agrees}"


def _work_lines(facts: Report) -> Iterator[str]:
    from winnow.backend.status import sentences as say

    yield say.labelled(facts)
    if asked := facts.phrases:
        yield "Phrases: {answered} of {asked} answered in project {project}, {ticked} of them with a label".format(
            **dict(asked)
        )
    if facts.phrase_advice:
        yield facts.phrase_advice.message
    yield f"Time spent: {say.time_spent(facts.work)}"
    yield f"Left by hand: {say.left_by_hand(facts.work)}"
    if shared := say.left_with_winnow(facts):
        yield f"Left with Winnow: {shared}"
    for name, advice in say.advice(facts):
        yield f"Advice: {name}{advice.headline} {advice.reason}"
    first = f", first {_tasks([entry.task for entry in facts.queue[:5]])}" * bool(facts.queue)
    yield f"Queue: {say.counted(len(facts.queue), 'task')} waiting{first}. {say.next_round(facts)}".rstrip()


def _autolabel_lines(facts: Report, said: Collection[str]) -> Iterator[str]:
    from winnow.backend.status import sentences as say

    if attempt := facts.autolabel:
        yield f"Auto-labelling: {say.ATTEMPTS[attempt.state]}." + f" {attempt.message}" * (attempt.message not in said)
        if attempt.audit_size:
            yield f"  {say.audit(attempt)}" + f" Waiting: {_tasks(attempt.waiting[: say.FEW])}" * bool(attempt.waiting)
        if classes := say.offered_classes(attempt):
            yield f"  The offer holds: {say.listed([f'{name} ({count:,})' for name, count in classes])}"
        if attempt.unchecked_classes:
            yield f"  {say.unchecked(attempt)}"
    if (advice := facts.autolabel_advice) and advice.message not in said:
        yield f"{'  ' if attempt else 'Auto-labelling: '}{advice.message}"


def _tasks(tasks: Sequence[int]) -> str:
    return ", ".join(f"#{task}" for task in tasks)


COMMANDS = [doctor, status]
