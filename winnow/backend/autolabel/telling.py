"""What status, the commands and the data card say of an attempt."""

from collections import Counter
from dataclasses import replace

from winnow.backend.autolabel import obstacles
from winnow.backend.autolabel.standing import Standing
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state.attempts import Prospect
from winnow.backend.state.facts import Autolabel, Handover
from winnow.formats.studio.forms import Form

_LISTED, _FEW_TO_SPARE = 10, 50
_FEWEST_CHECKED = 5  # audit tasks with a label; with fewer, all of that label could be wrong unnoticed


def percent(share: float) -> str:
    return f"{round(100 * share, 2):g}%"


def promise(error: float) -> str:
    return (
        f"With 95% confidence, at most {percent(error)} of Winnow's labels differ from what your annotators would "
        "answer unaided."
    )


def audit_result(standing: Standing) -> str:
    wrong, done = sum(standing.verdicts.values()), len(standing.verdicts)
    reach = set(standing.stored.tasks[: standing.places[-1] + 1]) if standing.places else set()
    inside = [is_wrong for task, is_wrong in standing.verdicts.items() if task in reach]
    among = f", and {sum(inside):,} of the {len(inside):,} as sure as the offer's" if 0 < len(inside) < done else ""
    return (
        f"{wrong:,} of {done:,} audit tasks differed from Winnow's answer, or were skipped or had a suggestion{among}."
    )


def bound(visit: Visit, labels: ProjectLabels, standing: Standing) -> float | None:
    """On all of Winnow's labels, with those of a ready offer. None if some of them have none.

    It can rise above what was asked for, since people who confirm right labels leave the wrong ones a larger share.
    """
    attempts, last = visit.manifest.attempts, standing.attempt
    is_ready, stored = standing.phase == "ready", standing.stored
    earlier = [attempt for attempt in attempts[:-1] if attempt.applied]
    has_others = len(standing.written) > len(standing.places_written)
    if (has_others and not earlier) or (last.applying and not is_ready):
        return None
    if any(attempt.void or attempt.most_wrong is None for attempt in attempts if attempt.applied):
        return None
    counted = [*earlier, *([last] if is_ready or standing.phase == "applied" else [])]
    most_wrong = sum(standing.offer.most_wrong if a is last and is_ready else a.most_wrong or 0 for a in counted)
    if standing.phase == "applied":
        plain, own = labels.form.to_plain, dict(zip(stored.tasks, stored.answers, strict=True))
        most_wrong -= sum(plain(x.answer) != own.get(x.id) for x in labels.corrections() if x.id in own)
    count = len(standing.written | {stored.tasks[place] for place in standing.places})
    return max([most_wrong / max(count, 1), *(attempt.error for attempt in counted)]) if counted else None


def report(visit: Visit, labels: ProjectLabels, standing: Standing | None) -> Autolabel | None:
    written, refusal = len(labels.annotated.by_winnow), visit.manifest.refusal
    if refusal and not (written and standing is None) and (standing is None or standing.phase == "refused"):
        return Autolabel(state="refused", tasks=0, error_bound=refusal.error, message=refusal.message, written=written)
    if standing is None:
        lost = (
            f"Winnow has labelled {written:,} tasks, but the record of their audit is gone with its state folder. "
            f"`winnow autolabel {visit.id} --undo` takes them back."
        )
        return (
            Autolabel(state="applied", tasks=written, error_bound=None, message=lost, written=written)
            if written
            else None
        )
    attempt, form, phase = standing.attempt, labels.form, standing.phase
    classes = _classes(standing, form, standing.places)
    audited = [place for place, task in enumerate(standing.stored.tasks) if task in standing.verdicts]
    checked = _classes(standing, form, audited)
    error = bound(visit, labels, standing) if phase == "applied" else attempt.error
    return Autolabel(
        state=phase,
        tasks=len(standing.places),
        error_bound=error,
        message=_message(visit, labels, standing, error),
        audit_size=len(attempt.audit),
        audited=len(standing.verdicts),
        audit_wrong=None if phase == "auditing" or attempt.void else sum(standing.verdicts.values()),
        waiting=standing.waiting[:_LISTED] if phase == "auditing" else [],
        expected_tasks=attempt.expected,
        written=written,
        classes=dict(classes.most_common()),
        unchecked_classes=[name for name, _ in classes.most_common() if checked[name] < _FEWEST_CHECKED],
    )


def advice(visit: Visit, labels: ProjectLabels, standing: Standing | None) -> Handover | None:
    known = visit.state.findings.prospect
    is_under_way = standing is not None and standing.phase in ("auditing", "ready")
    if known is None or is_under_way or known.attempts != len(visit.manifest.attempts) or not known.tasks:
        return None
    if obstacles.written_answers(labels) or obstacles.other_controls(labels):
        return None
    more = max(known.labels + known.more_labels - len(labels.annotated.labelled), 1) if known.more_labels else 0
    message = " ".join(filter(None, [when_to_try(visit.id, known, more), obstacles.disagreement(labels, known.error)]))
    return Handover(now=known.is_due, message=message, expected_tasks=known.expected_then, audit_size=known.audit_size)


def when_to_try(project: int, known: Prospect, more: int) -> str:
    command, error = f"`winnow autolabel {project} --error {known.error:g}`", percent(known.error)
    if known.is_due:
        return (
            f"Now is the time to run {command}. After an audit of about {known.audit_size:,} tasks, Winnow expects to "
            f"label about {_rounded(known.expected):,} of {known.tasks:,} open tasks, with at most {error} wrong."
        )
    if not more:
        return (
            f"Winnow does not expect to take over tasks with at most {error} wrong: too few are left, or it is not "
            "sure enough of them. A larger --error may work."
        )
    return (
        f"It should cost people least to label about {_rounded(more):,} more tasks, and then run {command}. Winnow "
        f"might then label about {_rounded(known.expected_then):,} tasks with at most {error} wrong, against "
        f"{_rounded(known.expected):,} now."
    )


def _rounded(count: int) -> int:
    """A forecast has two digits at best."""
    return count - count % 10 ** max(len(str(count)) - 2, 0)


def _classes(standing: Standing, form: Form, places: list[int]) -> Counter[str]:
    answers = (form.from_plain(standing.stored.answers[place]) for place in places)
    return Counter(name for answer in answers for name in set(form.labels_of(answer)))


def _message(visit: Visit, labels: ProjectLabels, standing: Standing, error: float | None) -> str:
    attempt, command, count = standing.attempt, f"winnow autolabel {visit.id}", len(standing.places)
    cut_short = (
        f" `--apply` or `--undo` has not ended, and {len(standing.places_written):,} of its annotations stand. If it "
        "was stopped, run it again."
    ) * attempt.applying
    if standing.phase == "applied":
        why = attempt.void or f"By now, {audit_result(standing)}" * (attempt.most_wrong is None)
        holds = promise(error) if error is not None else f"{why} No bound is promised for them.".strip()
        count = len(standing.written)
        return f"Winnow has labelled {count:,} tasks. {holds} `{command} --undo` takes them back.{cut_short}"
    if standing.phase == "ready":
        is_fragile = not standing.without(standing.spared[:_FEW_TO_SPARE]).offer.tasks
        hurry = " Do that now, or pause: if people label a few more of them, too few are left to hold the bound."
        return (
            f"Winnow can label {count:,} tasks. {promise(attempt.error)} {audit_result(standing)} "
            f"`{command} --apply` writes them as annotations.{hurry * is_fragile}{cut_short}"
        )
    if standing.phase == "auditing":
        return (
            f"An audit of {len(attempt.audit):,} random tasks heads the queue, and {len(standing.waiting):,} of them "
            f"are still to be labelled. Winnow expects to take about {_rounded(attempt.expected):,} tasks then, "
            f"{attempt.expected / len(standing.stored.tasks):.0%} of those that were open."
        )
    if standing.obstacle:
        return (
            standing.obstacle
            + f" That voids the offer. Run `{command}` for a new audit." * bool(attempt.void)
            + cut_short
        )
    kept = "The audit's labels are in the data set, and train the model."
    if replace(standing, untouched=frozenset(standing.stored.tasks)).offer.tasks:
        return (
            f"Too few of the offer's tasks are still open to hold the bound of {percent(attempt.error)}. {kept} "
            "A larger --error can use the same audit."
        )
    remedy = obstacles.disagreement(labels, attempt.error) or "Label more and try again, or allow a larger --error."
    verdict = f"The audit does not bear out a bound of {percent(attempt.error)}: {audit_result(standing)}"
    return f"{verdict} {kept} {remedy}{cut_short}"
