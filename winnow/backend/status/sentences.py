"""What the status page and `winnow status` both say in words: plain ones, and one name for each thing."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from winnow.backend.state.facts import Agreement, Autolabel, Breakdown, Confusion, Event, ImportedPredictions, Work
from winnow.backend.state.records import Advice
from winnow.backend.status.report import Report
from winnow.core.metrics import FEWEST_TO_TELL
from winnow.formats.studio.imported import passed_over_notes
from winnow.formats.studio.versions import version_name

QUALITY, ATTENTION, WORK = "How good is it?", "What needs my attention?", "How much work is left?"
EVALUATION = "Evaluation tasks are drawn at random, labelled without a suggestion, and never learned from."
FEW = 10  # of labels or people: so many are shown at once
REASONS = {
    "uncertain": "The model is unsure of it.",
    "disputed": "The model and the imported prediction disagree.",
    "rare": "It may have a label with few examples.",
    "diverse": "It is unlike the others.",
    "copy": "It repeats another task's text.",
    "random": "The order is random.",
    "evaluation": "An evaluation task.",
    "audit": "An audit task.",
}
ATTEMPTS = {"auditing": "Audit under way", "ready": "Offer ready", "refused": "Refused", "applied": "Applied"}
_MEANINGS = {
    "macro F1": "The score falls when the model misses a label or gives a wrong one. Rare labels count as much as "
    "common ones.",
    "span F1": "The score falls when the model misses a span or marks a wrong one. Label and edges must both be right.",
    "BLEU": "The score says how much of the model's wording is also people's. Even good translations stay far below "
    "100.",
}
_NEWS_SECONDS = 24 * 3600
_VERSIONS = 5
_FEWEST_TO_ESTIMATE = 50


class Score(NamedTuple):
    value: float
    ends: Sequence[float] | None
    is_estimate: bool


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:FEW]) + f", and {len(names) - FEW:,} more" * (len(names) > FEW)


def share(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(100 * part / whole, part > 0), 100 - (part < whole)):.0f}%"


def duration(hours: float) -> str:
    if hours < 1:
        return "under a minute" if 0 < 60 * hours < 1 else counted(round(60 * hours), "minute")
    number = f"{hours:.1f}".removesuffix(".0") if hours < 10 else f"{hours:,.0f}"
    return f"{number} hour{'s' * (number != '1')}"


def named(status: Report) -> str:
    """Before a sentence on one of several controls."""
    return f"{status.control}: " * (len(status.controls) > 1)


def state(status: Report) -> str:
    return "no model yet" if status.state == "cold start" else status.state


def recent_events(status: Report) -> list[Event]:
    return [event for event in status.events if time.time() < event.at + _NEWS_SECONDS]


def model(status: Report) -> str:
    if len(status.each) > 1 and any(own.history[-1].trained for own in status.each):
        each = [
            f"{own.control} has {f'learned from {_sources(own)}' if own.history[-1].trained else 'no model yet'}"
            for own in status.each
        ]
        return f"Of the controls, {'; '.join(each)}."
    if not status.history[-1].trained:
        return "There is no model yet, so the queue offers a broad mix of tasks."
    return f"The model has learned from {_sources(status)}."


def _sources(status: Report) -> str:
    sources = [counted(status.trained_on, "task")] * bool(status.trained_on)
    sources += ["the phrases"] * bool(
        status.phrases and status.phrases.ticked and (status.tick_counts or not named(status))
    )
    return " and ".join(sources) or "names, terms or imported predictions"


def next_round(status: Report) -> str:
    if status.finished:
        return ""
    tasks = status.labels_until_round
    return f"The next round starts after {counted(tasks, 'more task')}." if tasks else "The next round is due."


# How good is it?


def score(status: Report) -> Score | None:
    """Measured if enough evaluation tasks are labelled, and until then estimated."""
    if not (last := status.last) or not last.trained:
        return None
    if last.evaluated >= FEWEST_TO_TELL and last.score is not None:
        return Score(last.score, last.interval, False)
    return None if last.estimate is None else Score(last.estimate, last.estimate_range, True)


def quality(status: Report) -> str:
    last, found = status.history[-1], score(status)
    if not last.trained:
        return "Too few tasks to tell: there is no model yet."
    if found and not found.is_estimate:
        ends = " With 95% confidence it lies between {:.1f} and {:.1f}.".format(*found.ends) if found.ends else ""
        return f"The score is {found.value:.1f} of 100, measured on {last.evaluated:,} evaluation tasks.{ends}"
    is_small = status.evaluation_tasks < FEWEST_TO_TELL
    have = (
        f"this project has only {status.evaluation_tasks} set aside" if is_small else f"{last.evaluated} count so far"
    )
    needed = f"Measuring takes {FEWEST_TO_TELL} labelled evaluation tasks, and {have}."
    if found:
        ends = ", likely between {:.0f} and {:.0f}".format(*found.ends) if found.ends else ""
        return f"The score is about {found.value:.0f} of 100{ends}. That is an estimate. {needed}"
    soon = status.label_counts and last.labels < _FEWEST_TO_ESTIMATE
    estimate = f" An estimate comes at about {_FEWEST_TO_ESTIMATE} labelled tasks." if soon else ""
    return f"{'Not measured' if is_small else 'Too few tasks to tell'}.{estimate} {needed}"


def accuracy(status: Report) -> str | None:
    last = status.history[-1]
    if not last.accuracy_interval or last.evaluated < FEWEST_TO_TELL:
        return None
    low, high = last.accuracy_interval
    return f"The model's whole answer is right on {last.accuracy:.0f}% of them (between {low:.0f} and {high:.0f}%)."


def meaning(status: Report) -> str:
    return f"{_MEANINGS.get(status.metric or '', '')} {EVALUATION}".lstrip()


def labels_in_order(status: Report) -> list[str]:
    """As in the config if they are few. Otherwise those with the most mistakes first, or the rarest."""
    names = list(status.label_counts)
    if len(names) <= FEW:
        return names
    if not status.breakdown:
        return sorted(names, key=status.label_counts.__getitem__)
    mistakes = {name: one.annotated + one.predicted - 2 * one.right for name, one in status.breakdown.labels.items()}
    return sorted(names, key=lambda name: -mistakes.get(name, 0))


def label_order(status: Report) -> str:
    return f"Those with the {'most mistakes' if status.breakdown else 'fewest uses'} come first."


def basis(breakdown: Breakdown) -> str:
    drawn = counted(breakdown.evaluation_tasks, "evaluation task")
    if not breakdown.other_tasks:
        return f"These figures rest on {drawn}."
    others = f"{drawn} and {breakdown.other_tasks:,} others" if breakdown.evaluation_tasks else None
    return (
        f"These figures rest on {others or counted(breakdown.other_tasks, 'labelled task')}, each answered by a model "
        "that had not learned from it. The queue picks hard tasks, so expect better on the rest."
    )


def confusion(one: Confusion) -> str:
    return {
        "wrong label": f"{one.annotated} taken for {one.predicted}",
        "missed": f"{one.annotated} missed",
        "made up": f"{one.predicted} made up",
        "wrong edges": f"{one.annotated} with wrong edges",
    }[one.sort]


def suggestions(status: Report) -> str:
    used, hidden = status.acceptance, _why_unsuggested(status)
    if not used.suggested:
        return hidden or "Shown. None has been submitted yet."
    lately = f", and {used.recently_accepted} of the last {used.recently_suggested}"
    return (
        f"{hidden or 'Shown.'} {share(used.accepted, used.suggested)} were accepted unchanged: {used.accepted:,} of "
        f"{used.suggested:,}{lately * (used.recently_suggested < used.suggested)}."
    )


def _why_unsuggested(status: Report) -> str | None:
    if status.suggestions_setting == "never":
        return "Off, since the setting suggestions is never."
    if not status.prelabelling:
        return 'Hidden, until "Use predictions to prelabel tasks" is on in Settings > Annotation.'
    if not status.history[-1].trained:
        return "None, until there is a model."
    return None if status.suggestions else "Withheld, until they are mostly right."


def imported_use(imported: ImportedPredictions) -> str:
    if not imported.versions:
        return "None can be used."
    shares = [f"{version_name(version)} on {tasks:,}" for version, tasks in imported.versions.items()]
    several = "the versions " + ", ".join(shares[:_VERSIONS]) + ", and others" * (len(shares) > _VERSIONS)
    only = next(iter(imported.versions))
    source = several if len(shares) > 1 else f"the version {only!r}" if only else "a version without a name"
    return f"{imported.tasks:,} task(s) have one, from {source}."


def imported_quality(imported: ImportedPredictions) -> str:
    if not imported.versions:
        return ""
    if (blind := imported.blind) is None:
        return "How often they are right is not known yet: no evaluation task that has one is labelled."
    tasks = counted(blind.tasks, "evaluation task")
    if spans := blind.spans:
        return (
            f"On {tasks}, {spans.correct:,} of their {spans.predicted:,} spans were right, and "
            f"they found {spans.correct:,} of the {spans.expected:,} that people marked."
        )
    if blind.score is not None:
        return (
            f"On {tasks}, they score {blind.score:.1f} of 100 against what people wrote, and {blind.right:,} were "
            "the same word for word."
        )
    return f"They were right on {blind.right:,} of {tasks}."


def imported_notes(imported: ImportedPredictions) -> list[str]:
    return passed_over_notes(imported.passed_over)


def agreement(one: Agreement) -> str:
    return f"{share(one.same, one.compared)} ({one.same:,} of {one.compared:,})"


# How much work is left?


def labelled(status: Report) -> str:
    written = status.autolabel.written if status.autolabel else 0
    return (
        f"People have labelled {status.labelled:,} of {counted(status.tasks, 'task')}"
        f"{f', and Winnow {written:,}' * bool(written)}.{f' Skipped: {status.skipped:,}.' * bool(status.skipped)}"
    )


def advice(status: Report) -> list[tuple[str, Advice]]:
    """Each after its control's name, unless it is the same for all."""
    if all(own.advice == status.advice for own in status.each):
        return [("", status.advice)] if status.advice else []
    return [(named(own), own.advice) for own in status.each if own.advice]


def time_spent(work: Work) -> str:
    if work.hours_spent is None or work.seconds_per_task is None:
        return "Not known, until a few tasks have been labelled in the browser."
    seconds = f"{work.seconds_per_task:,.{int(work.seconds_per_task < 10)}f}"
    return (
        f"{duration(work.hours_spent).capitalize()} on {work.timed:,} timed annotations, without long pauses. "
        f"One now typically takes {seconds} seconds."
    )


def left_by_hand(work: Work) -> str:
    each = f", with {work.annotations_per_task} annotations each" * (work.annotations_per_task > 1)
    lacking = f", and {counted(work.annotations_lacking, 'annotation')} on half-done ones"
    return f"{counted(work.tasks_left, 'task')}{each}{lacking * bool(work.annotations_lacking)}{_for(work.hours_left)}."


def left_with_winnow(status: Report) -> str | None:
    work, is_ready = status.work, bool(status.autolabel and status.autolabel.state == "ready")
    if (left := work.tasks_left_with_winnow) is None:
        return None
    condition = "you apply its offer of" if is_ready else "the audit lets it take about"
    taken = work.tasks_left - left
    return f"{counted(left, 'task')}{_for(work.hours_left_with_winnow)}, if {condition} {taken:,}."


def _for(hours: float | None) -> str:
    return "" if not hours else f": {'about ' * (60 * hours >= 1)}{duration(hours)}"


def audit(attempt: Autolabel) -> str:
    wrong = "" if attempt.audit_wrong is None else f" Counted as wrong: {attempt.audit_wrong:,}."
    return f"{attempt.audited:,} of {counted(attempt.audit_size, 'audit task')} answered.{wrong}"


def offered_classes(attempt: Autolabel) -> list[tuple[str, int]]:
    return sorted(attempt.classes.items(), key=lambda entry: -entry[1])


def unchecked(attempt: Autolabel, named: bool = True) -> str:
    names = attempt.unchecked_classes
    which = listed(names) if named else counted(len(names), "label")
    return f"Unchecked: {which}. The audit saw too few tasks with each, so Winnow could be mostly wrong on those."
