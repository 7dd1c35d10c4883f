"""The hours that people have spent, and those that the open tasks would take."""

import math
from collections.abc import Collection
from statistics import median

from winnow.backend.state.facts import Effort, Summary, Work
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.sources import Json

_FEWEST_TIMED, _LATEST = 5, 200
_BREAK = 5  # times the median: Label Studio's clock runs on while nobody is at the screen


def effort(tasks: Collection[Json], overlap: int) -> Effort:
    """Of the `tasks` that have annotations. Each is to get `overlap` of them."""
    found, timed = Effort(overlap=overlap), []
    for task in tasks:
        submitted, skips = submitted_by_people(task), [a for a in task["annotations"] if a.get("was_cancelled")]
        found.touched += bool(submitted or skips)
        found.lacking += max(0, overlap - len(submitted)) if submitted and not task["is_labeled"] else 0
        timed += [a for a in (*submitted, *skips) if 0 < (a.get("lead_time") or 0) < math.inf]
    seconds = [a["lead_time"] for a in sorted(timed, key=lambda a: a["id"]) if not a.get("was_cancelled")]
    found.timed = len(seconds)
    if len(seconds) >= _FEWEST_TIMED:
        longest = _BREAK * median(seconds)
        found.seconds_spent = sum(min(annotation["lead_time"], longest) for annotation in timed)
        found.seconds_per_task = median(seconds[-_LATEST:])  # people get quicker
    return found


def work(summary: Summary) -> Work:
    spent, attempt = summary.effort or Effort(touched=summary.labelled + summary.skipped), summary.autolabel
    done = spent.touched + (attempt.written if attempt else 0)
    left = 0 if summary.finished else max(0, summary.tasks - done)
    shared = _left_with_winnow(summary, left)

    def hours(tasks: int | None) -> float | None:
        if tasks is None or spent.seconds_per_task is None:
            return None
        return round((tasks * spent.overlap + spent.lacking) * spent.seconds_per_task / 3600, 3)

    return Work(
        timed=spent.timed,
        seconds_per_task=None if spent.seconds_per_task is None else round(spent.seconds_per_task, 2),
        hours_spent=None if spent.seconds_spent is None else round(spent.seconds_spent / 3600, 3),
        annotations_per_task=spent.overlap,
        annotations_lacking=spent.lacking,
        tasks_left=left,
        hours_left=hours(left),
        tasks_left_with_winnow=shared,
        hours_left_with_winnow=hours(shared),
    )


def _left_with_winnow(summary: Summary, left: int) -> int | None:
    """An audit is people's work, however much Winnow takes."""
    attempt, advice = summary.autolabel, summary.autolabel_advice
    if attempt and attempt.state == "ready":
        taken, audit = attempt.tasks, 0
    elif attempt and attempt.state == "auditing":
        taken, audit = attempt.expected_tasks, attempt.audit_size - attempt.audited
    else:
        taken, audit = (advice.expected_tasks, advice.audit_size) if advice else (0, 0)
    return min(left, max(left - taken, audit, 0)) if taken and left else None
