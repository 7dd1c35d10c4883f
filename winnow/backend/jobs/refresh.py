"""The one job: read what changed, run a round if one is due, and keep the queue filled."""

import logging
import time
from collections.abc import Callable

from winnow.backend.autolabel import prospects
from winnow.backend.environment import Environment
from winnow.backend.jobs.insights import Insights, keep_disputes_tab
from winnow.backend.jobs.tending import meanwhile
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.next_step import next_step
from winnow.backend.project.visit import Visit
from winnow.backend.queue import connection
from winnow.backend.queue.planner import QueueKeeper
from winnow.backend.state import migration, model_store
from winnow.backend.state.folder import ProjectFolder, RoundRunning, State, cannot_write
from winnow.backend.state.journal import Journal, fail_later
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import Manifest, PastRound
from winnow.backend.status.summary import summarise
from winnow.backend.studio import tab
from winnow.backend.studio.client import LabelStudio
from winnow.core import storage
from winnow.core.text import count_tokens, json_digest
from winnow.core.types import WinnowError
from winnow.learning.learner import Learner
from winnow.learning.team import Team
from winnow.models.encoders.store import small_pool

logger = logging.getLogger(__name__)
_LOCK_WAIT = 2.0
_CONNECTION_CHECK_SECONDS = 25.0
_WAVE_OVERLAP = 15  # phrases still open when the next wave is added, so that nobody runs out
_FEW_LABELS, _TELLING_POOL = 150, 3000
_RETRY_SECONDS = 20.0  # after a failed round, so that each Submit does not start another


def refresh(environment: Environment, project: int, queue_only: bool = False) -> bool:
    """Safe to repeat, and to kill at any point. Returns whether it should run again at once."""
    folder = ProjectFolder(environment.state, project)
    if not folder.registered:  # opening would leave files behind
        return False
    try:
        with folder.opened(0 if queue_only else _LOCK_WAIT) as state:
            if not folder.registered:
                return False
            folder.take_mark("due")
            journal = Journal(folder)
            try:
                _note_mishaps(state, journal)
                if (visit := _connected(environment, state, journal)) is None:
                    return False
                return _Refresh(visit, journal).keep_filled() if queue_only else _Refresh(visit, journal).run()
            except Exception as error:
                journal.fail(error)
                return False
            finally:
                journal.update(activity=None, refreshed_at=time.time())
    except RoundRunning:
        return True  # another worker has the project, and may have read its labels already
    except (OSError, WinnowError) as error:  # such as a folder of a newer Winnow
        fail_later(folder, cannot_write(folder.state, error.strerror) if isinstance(error, OSError) else str(error))
        return False


def catch_up(visit: Visit) -> None:
    """For a command that has the lock and has changed what the queue or status rests on."""
    if visit.folder.registered:
        _Refresh(visit, Journal(visit.folder)).keep_filled()
        visit.folder.mark("changed").touch()


def _note_mishaps(state: State, journal: Journal) -> None:
    folder, damaged = state.folder, state.folder.damaged_files()
    storage.remove_drafts(folder.path)
    state.commit()  # mends those files, and saves what format 1 kept in status.json before that is rewritten
    if activity := journal.status.activity:
        journal.note(f'Winnow was stopped during "{activity}", and has taken that work up again.')
    if damaged:
        journal.note(f"{', '.join(damaged)} was damaged, and is being rebuilt. No annotation is affected.")
        if Manifest.FILE in damaged and state.manifest.created_at is None:
            journal.note(
                "The manifest had no whole copy. The learning curve starts again with new evaluation tasks, and "
                "`winnow disconnect` will set Label Studio's default sampling."
            )
        folder.request_training()
        if folder.model_path.name in damaged:
            folder.model_path.unlink()


def _connected(environment: Environment, state: State, journal: Journal) -> Visit | None:
    """None if the project has been deleted, or Winnow removed from it."""
    client, folder = LabelStudio.of(environment), state.folder
    project = client.find_project(folder.id) if state.manifest.created_at else client.project(folder.id)
    if project is None:
        client.whoami()  # a proxy in front of a stopped server answers 404 too
        folder.unregister()
        journal.note("The project was deleted in Label Studio, so Winnow has stopped serving it.")
        journal.update(error=None)
        return None
    visit = Visit(environment, client, state, project, journal.progress)
    connection.note_earlier_settings(visit)
    if visit.manifest.backend is None or time.time() > state.pace.checked_at + _CONNECTION_CHECK_SECONDS:
        if not connection.still_connected(visit):
            connection.restore_settings(visit)
            visit.manifest.earlier = visit.manifest.queue.version = visit.manifest.queue.exhausted_at = None
            journal.note("Winnow was removed in the project's settings, so it has stopped and restored them.")
            folder.unregister()
            folder.forget_queue()
        state.pace.checked_at = time.time()
    return visit if folder.registered else None


class _Refresh:
    def __init__(self, visit: Visit, journal: Journal) -> None:
        self._visit, self._journal, self._manifest, self._mirror = visit, journal, visit.manifest, visit.mirror
        self._labels = labels = ProjectLabels(visit, hurry=visit.manifest.queue.version is None)
        self._queue = QueueKeeper(visit, labels)
        self._served = json_digest([labels.form.identity, visit.settings.model_dump(exclude_defaults=True)])
        self._shape = model_store.shape(labels.form.problems, visit.settings)
        if self._manifest.old_digests:
            if self._manifest.served == migration.old_recipe(labels.form.first, visit.settings):
                self._manifest.served, visit.state.findings.recipe = self._served, self._shape
            migration.adopt_digests(self._manifest, visit.state.findings, labels.first.answered, labels.first.digests)
        self._insights = [Insights(own, visit.settings) for own in labels.each]
        self._wants_round = False
        self._manifest.label_config = visit.project["label_config"]

    def run(self) -> bool:
        try:
            again = self._serve()
        finally:  # also when rounds fail or never pause
            reading = self._read_more()
        return self._read_more_predictions() or again or reading

    def keep_filled(self, lost: bool = False) -> bool:
        """Returns whether the queue was refilled."""
        if needed := lost or self._queue.needs_refill():
            self._queue.refill()
            self._tidy()
        else:
            self._queue.publisher.keep_head()
        self._report()
        return needed

    def _serve(self) -> bool:
        intact = self._queue.publisher.is_intact()
        if intact:
            self._queue.publisher.retake()
        if self._manifest.queue.version is None and self._first_round_is_slow():
            self._queue.refill()
        plan = self._visit.folder.read(Lineup).plan
        healthy = not self._round_is_due() or self._attempt(self._round)
        if not healthy:
            self._labels.sync()  # the failure may have cost the mirror
        self.keep_filled(lost=not intact and plan == self._visit.folder.read(Lineup).plan)
        again = healthy and self._round_is_due()  # enough was labelled during the round
        if again or (healthy and self._attempt(self._use_quiet_moment)):
            self._journal.update(error=None)
            return again or self._manifest.encoding or self._wants_round
        return False

    def _first_round_is_slow(self) -> bool:
        """Then the first queue does not wait for it: for teachers, the larger encoder, or a large project's reading."""
        if not (training := self._labels.training()):
            return any(map(Learner.knows_more, self._queue.untrained_team().learners, self._labels.lessons()))
        if not self._mirror.complete or self._labels.form.first.kind.is_slow:
            return not self._mirror.complete
        documents = [*(label.document for label in training), *self._labels.pool()]
        return sum(count_tokens(document.text) for document in documents) < small_pool()

    def _tend(self) -> None:
        """While the job's own thread trains. Without a queue yet, the round's is worth waiting for."""
        if self._manifest.queue.version and self._visit.folder.take_mark("due"):
            self._labels.sync()
            self._queue.publisher.recount_screens()
            self.keep_filled()

    def _round_is_due(self) -> bool:
        manifest, labels = self._manifest, self._labels
        new_phrases = any(phrase.id not in manifest.learned for phrase in labels.phrases.answered)
        return (
            (self._served, self._visit.request) != (manifest.served, manifest.request)
            or labels.known[0] != manifest.given
            or (labels.predictions.complete and labels.predictions.digest != manifest.imported)
            or not labels.until_round
            or (new_phrases and not labels.phrases.waiting)
            or any(labels.digests.get(task) != answer for task, answer in manifest.learned.items())  # corrected
            or (labels.digests != manifest.learned and self._queue.is_finished)
            or (labels.has_outgrown_evaluation and not manifest.reading)
            or not model_store.is_current(self._visit.folder, self._shape)
        )

    def _attempt(self, step: Callable[[], None]) -> bool:
        """A step that fails is reported, and rests for a while unless the settings change or somebody asks."""
        attempt, pace = [step.__name__, self._served, self._visit.request], self._visit.state.pace
        if pace.failed == attempt and time.time() < pace.retry_at:
            return False
        try:
            step()
        except Exception as error:
            self._journal.fail(error)
            pace.failed, pace.retry_at = attempt, time.time() + _RETRY_SECONDS
            return False
        return True

    def _round(self) -> None:
        started, visit, manifest, answers = time.time(), self._visit, self._manifest, self._labels.digests
        self._report()
        visit.progress("Starting a round")
        team = model_store.resume(visit.folder, self._labels.form.problems, visit.settings, visit.progress)
        team.selector.rounds = manifest.rounds
        candidates, pool, known = self._queue.candidates(), self._labels.teachable(), self._labels.known
        training = {label.id for lesson in candidates.lessons for label in lesson.labels}
        if known != (manifest.given, manifest.imported):
            team.start_afresh()
        prospects.note_outcomes(visit, self._labels, team)
        with meanwhile(self._tend):
            team.fit(candidates.lessons, pool)
            chosen = self._queue.choose(team, candidates)
        each = list(zip(self._insights, team.learners, candidates.lessons, strict=True))
        scores = [own.evaluate(learner, manifest.evaluation, len(lesson.labels)) for own, learner, lesson in each]
        manifest.served = None  # or a round that is cut short from here on leaves settings in force that were undone
        visit.state.commit()
        model_store.save_team(visit.folder, team, visit.settings)
        self._queue.publish(team, candidates, chosen, training)
        estimates = [own.estimate(learner, lesson, pool) for own, learner, lesson in each]
        first, *others = (
            PastRound(
                round=team.selector.rounds,
                started=started,
                seconds=round(time.time() - started, 2),
                labels=len(lesson.labels),
                trained=learner.trained,
                suggestions=learner.suggests
                or (lesson.knowledge.has_answers and visit.settings.suggestions != "never"),
                scored=chosen.scored,
                **measured | estimated,
            )
            for (_, learner, lesson), measured, estimated in zip(each, scores, estimates, strict=True)
        )
        if others:
            first.others = dict(zip(self._labels.form.names[1:], others, strict=True))
        manifest.history.append(first)
        manifest.served, manifest.request, manifest.learned = self._served, visit.request, answers
        manifest.given, manifest.imported = known
        manifest.encoding = True
        logger.info("Project %d: round %d is live, from %d labels", visit.id, team.selector.rounds, len(training))
        self._tidy()

    def _tidy(self) -> None:
        self._labels.sync()
        self._report()  # before the slow part, so that status shows the new order
        self._queue.publisher.clean_up()

    def _use_quiet_moment(self) -> None:
        visit, manifest = self._visit, self._manifest
        if not self._mirror.complete or self._labels.url_texts.pending:
            return
        if (manifest.queue.sampling_refused or self._queue.ledger.queue_is_bypassed) and not manifest.tab_made:
            tab.ensure_tab(visit.client, visit.id)
            manifest.tab_made = True
        if manifest.queue.has_leftovers:
            self._queue.publisher.clean_up()
        self._top_up_phrases()
        # The other models would hold up the next round for minutes.
        due = [own for own in self._insights if visit.settings.model == "default" and own.take_turn_for_disputes()]
        team = self._stored_team() if due or manifest.encoding else None
        for own in due:
            if team and (learner := team.learners[own.place]).trained:
                visit.progress("Checking the annotations")
                visit.state.commit()  # so that a kill does not bring the same work back at once
                own.find_disputes(learner, self._labels.teachable(), meanwhile(self._tend))
                self._report()
        keep_disputes_tab(visit, self._labels)
        if team and manifest.encoding:
            manifest.encoding = team.encode_more(self._labels.pool())
            self._wants_round = not manifest.encoding and self._saw_too_little()
            if self._wants_round:
                visit.folder.request_training()
        manifest.encoding &= team is not None
        if prospects.is_stale(visit, self._labels) and (team := team or self._stored_team()) and team.trained:
            prospects.renew(visit, self._labels, team)
            self._report()

    def _stored_team(self) -> Team | None:
        team = model_store.load_team(self._visit.folder, self._visit.progress)
        return team if team and team.problems == self._labels.form.problems else None

    def _saw_too_little(self) -> bool:
        """A model with few labels leans on the pool, so it gets one more round when that is encoded."""
        last, *before = self._manifest.history[:-3:-1]
        last, *before = (next((own for own in past.of_each if own.trained), past) for past in (last, *before))
        is_repeat = bool(before) and before[0].labels == last.labels and before[0].trained
        in_reach = min(len(self._labels.pool()), _TELLING_POOL)
        return (
            last.trained
            and last.labels < _FEW_LABELS
            and not is_repeat
            and 0 < last.scored < in_reach / 2
            and not self._labels.form.first.kind.is_slow
        )

    def _read_more(self) -> bool:
        """The rest of a large pool, or of its files. When all is there, a round draws on the whole."""
        manifest, texts = self._manifest, self._labels.url_texts
        was_reading = manifest.reading or not self._mirror.complete
        if not self._mirror.complete:
            self._mirror.read_more()
        elif self._labels.form.by_url:
            self._labels.pool()
            if texts.fetched and manifest.queue.exhausted_at is not None:
                manifest.queue.exhausted_at = []
        manifest.reading = texts.pending or not self._mirror.complete
        if was_reading and not manifest.reading:
            self._visit.folder.request_training()
        return was_reading or manifest.reading

    def _read_more_predictions(self) -> bool:
        """After the pool, without whose texts they are of no use. When all are there, the next refresh has a round."""
        predictions = self._labels.predictions
        if unread := not predictions.complete and self._mirror.complete:
            self._visit.progress("Reading imported predictions")
            predictions.read_more()
        return unread

    def _top_up_phrases(self) -> None:
        """Each wave is chosen when the one before is nearly answered."""
        labels, manifest = self._labels, self._manifest
        extent, most = self._mirror.extent(), self._visit.settings.phrases
        if not (most or manifest.phrases_follow) or not extent[0] or manifest.phrases_exhausted_at == extent:
            return
        if most:
            labels.find_phrases()
        elif (step := next_step(self._visit, labels)) and step.phrases_left and labels.has_phrase_project():
            most = labels.phrases.done + step.phrases_left
        asked = len(labels.phrases.asked)
        wave = labels.phrased.control.kind.wave_size(asked)
        wanted = min(wave, most - asked)
        if wanted > 0 and len(labels.phrases.waiting) <= min(_WAVE_OVERLAP, wave // 3):
            if labels.add_phrases(wanted) < wanted:
                manifest.phrases_exhausted_at = extent
            connection.watch_phrases(self._visit)
            self._report()

    def _report(self) -> None:
        self._queue.count_annotations()
        self._visit.state.commit()
        self._journal.update(summary=summarise(self._visit, self._labels, self._queue, self._journal.status.summary))
