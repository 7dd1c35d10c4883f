"""`winnow autolabel --apply` and `--undo`: the only code that writes or deletes annotations.

Both go by what Label Studio holds, so either may be killed and repeated. They give the project's lock up now and then,
so that its queue is kept filled.
"""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from winnow.backend.autolabel import obstacles, telling
from winnow.backend.autolabel.standing import Standing, assess
from winnow.backend.environment import Environment
from winnow.backend.jobs.refresh import catch_up
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit, visiting
from winnow.backend.queue import screens, withdrawal
from winnow.backend.queue.publisher import MOST_FOR_BULK
from winnow.backend.state.facts import Autolabel
from winnow.core.types import Progress, WinnowError
from winnow.formats.studio.marks import WINNOW_IMPORT_ID, is_winnows, marked
from winnow.formats.studio.sources import Json
from winnow.formats.studio.versions import OFFERED

_BATCH = 200  # Label Studio's database is locked while it takes them
_TURN_SECONDS, _PAUSE_SECONDS = 20.0, 0.3
_DRAFTS_SECONDS, _DELETE_SECONDS = 2.0, 3.0
_TOO_FEW = (
    "Nothing was labelled: without the tasks that are drafted or may be open, too few are left to hold the bound. "
    "A larger --error can use the same audit."
)


@dataclass(frozen=True)
class Undone:
    removed: int
    drafted: int  # annotations that stay, because somebody is editing them


def apply(environment: Environment, project: int, error: float | None, progress: Progress) -> Autolabel:
    passed: set[int] = set()  # a task that was once open or refused is not tried again
    while True:
        with visiting(environment, project, progress) as visit:
            visit.mirror.sync_whole()
            labels = ProjectLabels(visit)
            if report := _take_turn(visit, labels, _offered(visit, labels, error), passed):
                return report
        time.sleep(_PAUSE_SECONDS)


def undo(environment: Environment, project: int, progress: Progress) -> Undone:
    removed, seen = 0, set[int]()
    while True:
        with visiting(environment, project, progress) as visit:
            visit.mirror.sync_whole()
            own = [(task, a) for task, a in _own_annotations(visit.mirror.tasks(annotated=True)) if a not in seen]
            for attempt in visit.manifest.attempts:
                attempt.applied, attempt.applying = False, bool(own) and attempt is visit.manifest.attempts[-1]
            visit.state.commit()
            if not own:
                _delete_offered_rows(visit)
                _finish(visit)
                return Undone(removed, len(_own_annotations(visit.mirror.tasks(annotated=True))))
            visit.progress(f"Taking annotations back: {len(seen):,} of {len(seen) + len(own):,}")
            for annotation, is_gone in _remove(visit, own, time.monotonic() + _TURN_SECONDS):
                seen.add(annotation)
                removed += is_gone
        time.sleep(_PAUSE_SECONDS)


def _offered(visit: Visit, labels: ProjectLabels, error: float | None) -> Standing:
    standing = assess(visit, labels, thorough=True)
    if standing is None:
        raise WinnowError(f"Project {visit.id} has no offer. Start its audit with `winnow autolabel {visit.id}`.")
    if error not in (None, standing.attempt.error):
        raise WinnowError(
            f"The offer is for --error {standing.attempt.error:g}. Leave --error out, or first ask for another offer: "
            f"`winnow autolabel {visit.id} --error {error:g}`."
        )
    if standing.phase in ("auditing", "refused"):
        report = telling.report(visit, labels, standing)
        raise WinnowError(f"No offer is ready, so nothing more was written. {report.message if report else ''}")
    if standing.phase == "ready" and (obstacle := obstacles.overlap(visit.project)):
        raise WinnowError(obstacle)
    return standing


def _take_turn(visit: Visit, labels: ProjectLabels, standing: Standing, passed: set[int]) -> Autolabel | None:
    """None while there is more to do."""
    attempt, deadline = standing.attempt, time.monotonic() + _TURN_SECONDS
    if standing.phase == "ready":
        passed |= screens.may_be_open(visit, screens.count(visit, visit.settings.annotators))
        standing = standing.without(passed)
        if not standing.places and not standing.places_written:
            raise WinnowError(_TOO_FEW)
        attempt.applied, attempt.applying = False, True
        visit.state.commit()
        if missing := sorted(set(standing.places) - set(standing.places_written)):
            for first in range(0, len(missing), _BATCH):
                done = len(standing.places) - len(missing) + first
                visit.progress(f"Writing annotations: {done:,} of {len(standing.places):,}")
                _write(visit, labels, standing, missing[first : first + _BATCH])
                passed.update(standing.stored.tasks[place] for place in missing[first : first + _BATCH])
                if time.monotonic() > deadline:
                    break
            return None
    # People may have taken tasks meanwhile, so that the bound no longer reaches as far.
    beyond = {standing.stored.tasks[place] for place in set(standing.places_written) - set(standing.places)}
    shared = labels.tasks.keys() - standing.written
    list(_remove(visit, _own_annotations(labels.tasks[task] for task in beyond | shared), float("inf")))
    if not attempt.applied:
        attempt.applied, attempt.applying, attempt.reach = bool(standing.places), False, standing.offer.reach
    _delete_offered_rows(visit)
    _finish(visit)
    if not standing.places:
        raise WinnowError(_TOO_FEW)
    labels.sync()
    return telling.report(visit, labels, assess(visit, labels))


def _write(visit: Visit, labels: ProjectLabels, standing: Standing, places: Sequence[int]) -> None:
    client, form, stored, results = visit.client, labels.form, standing.stored, {}
    data = {task["id"]: task["data"] for task in visit.mirror.by_id(stored.tasks[place] for place in places)}
    for place in (place for place in places if stored.tasks[place] in data):
        task, answers = stored.tasks[place], form.split(form.from_plain(stored.answers[place]))
        results[task] = marked(form.write(answers, form.document(task, data[task])), stored.confidences[place])
    # A copy can bear the mark only in its regions.
    copied = [task for task, result in results.items() if result]
    if copied and sum(client.versions(visit.id).values()) <= MOST_FOR_BULK:
        version = f"{OFFERED}{secrets.randbelow(10**12)}"
        rows = [{"task": task, "result": results[task], "model_version": version} for task in copied]
        client.import_predictions(visit.id, rows)
        client.copy_predictions(visit.id, version, copied)
        client.delete_version(visit.id, version, _DELETE_SECONDS)
    visit.mirror.sync()
    if rest := [task for task, state in visit.mirror.states(results).items() if not state.annotated]:
        drafted = client.drafted(visit.id)
        for task in (task for task in rest if task not in drafted):
            client.annotate(task, {"result": results[task], "import_id": WINNOW_IMPORT_ID})


def _own_annotations(tasks: Iterable[Json]) -> list[tuple[int, int]]:
    return [(task["id"], own["id"]) for task in tasks for own in task["annotations"] if is_winnows(own)]


def _remove(visit: Visit, own: Sequence[tuple[int, int]], deadline: float) -> Iterable[tuple[int, bool]]:
    """Each annotation that it got to, and whether it was deleted. Deleting one would take a draft of it along."""
    client, drafted, asked_at = visit.client, set[int](), -float("inf")
    for task, number in own:
        if time.monotonic() > asked_at + _DRAFTS_SECONDS:
            drafted, asked_at = client.drafted(visit.id), time.monotonic()
        annotation = None if task in drafted else client.find_annotation(number)
        yield number, annotation is not None and is_winnows(annotation) and client.annotations.delete(number)
        if time.monotonic() > deadline:
            return


def _delete_offered_rows(visit: Visit) -> None:
    """After a kill, somebody may have begun a draft from one."""
    versions = [version for version in visit.client.versions(visit.id) if version.startswith(OFFERED)]
    withdrawal.withdraw(visit, versions, (), _DELETE_SECONDS)


def _finish(visit: Visit) -> None:
    visit.manifest.queue.attempt = "changed"  # tasks have left the pool, or come back
    visit.state.commit()
    catch_up(visit)
