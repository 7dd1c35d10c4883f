"""The one job: read what changed, run a round if one is due, and keep the queue filled."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any

from filelock import Timeout

from winnow import metrics, storage
from winnow.backend import connection, learners, tab
from winnow.backend.client import LabelStudio, LabelStudioError
from winnow.backend.environment import Environment
from winnow.backend.insights import Insights
from winnow.backend.labels import ProjectLabels
from winnow.backend.publishing import Publisher
from winnow.backend.queueing import QueueKeeper
from winnow.backend.state import Manifest, ProjectFolder, cannot_write
from winnow.backend.status import StatusFile
from winnow.backend.tending import meanwhile
from winnow.formats.config import served_layout
from winnow.formats.layout import Layout
from winnow.rounds import Learner
from winnow.selection.phrases import wave_size
from winnow.settings import Settings
from winnow.text import digest

logger = logging.getLogger(__name__)
_LOCK_WAIT = 2.0
_CONNECTION_CHECK_SECONDS = 25.0
_WAVE_OVERLAP = 15  # phrases still open when the next wave is added, so that nobody runs out
_RETRY_SECONDS = 20.0  # after a failed round, so that each Submit does not start another


def refresh(environment: Environment, project: int, queue_only: bool = False) -> bool:
    """Safe to repeat, and to kill at any point. Returns whether it should run again at once."""
    folder = ProjectFolder(environment.state, project)
    try:
        with folder.lock(0 if queue_only else _LOCK_WAIT):
            if not folder.registered:
                return False
            folder.take_mark("due")
            status = StatusFile(folder)
            try:
                _note_mishaps(folder, status)
                return _refresh(environment, folder, status, queue_only)
            except Exception as error:
                status.fail(error)
                return False
            finally:
                status.update(activity=None, refreshed_at=time.time())
    except Timeout:
        return True  # another worker has the project, and may have read its labels already
    except OSError as error:
        StatusFile.fail_later(folder, cannot_write(folder.state, error.strerror))
        return False


def _note_mishaps(folder: ProjectFolder, status: StatusFile) -> None:
    storage.remove_drafts(folder.path)
    if activity := status.facts.get("activity"):
        status.note(f'Winnow was stopped during "{activity}", and has taken that work up again.')
    if damaged := folder.damaged_files():
        status.note(f"{', '.join(damaged)} was damaged, and is being rebuilt. No annotation is affected.")
        if "manifest.json" in damaged and folder.manifest().created_at is None:
            status.note(
                "The manifest had no whole copy. The learning curve starts again with new evaluation tasks, and "
                "`winnow disconnect` will set Label Studio's default sampling."
            )
        folder.save(folder.manifest())
        folder.request_training()
        for name in set(damaged) & {"model.safetensors", "insights.json"}:
            (folder.path / name).unlink()


def _refresh(environment: Environment, folder: ProjectFolder, status: StatusFile, queue_only: bool) -> bool:
    client = LabelStudio.of(environment)
    try:
        project = client.project(folder.id)
    except LabelStudioError as error:
        if error.status == 404 and folder.manifest().created_at:
            client.whoami()  # a proxy in front of a stopped server answers 404 too
            folder.unregister()
            status.note("The project was deleted in Label Studio, so Winnow has stopped serving it.")
            status.update(error=None)
            return False
        raise
    manifest = folder.manifest_of(project["created_at"])
    connection.note_earlier_settings(project, manifest)
    if manifest.backend is None or time.time() > status.facts.get("checked_at", 0) + _CONNECTION_CHECK_SECONDS:
        connected = connection.still_connected(client, environment, folder, manifest)
        status.update(checked_at=time.time())
        if not connected:
            connection.restore_settings(client, folder.id, manifest)
            manifest.earlier = None
            manifest.queue.run_dry()
            status.note("Winnow was removed in the project's settings, so it has stopped and restored them.")
            folder.unregister()
        folder.save(manifest)
    if not folder.registered:
        return False
    job = _Refresh(environment, client, folder, manifest, project, status)
    if queue_only:
        job.keep_filled()
    return queue_only or job.run()


def recipe_of(layout: Layout, settings: Settings) -> str:
    """A model is good for as long as this stays the same."""
    return digest(f"{layout} {settings.model_dump_json(exclude_unset=True)}").hex()


class _Refresh:
    def __init__(
        self,
        environment: Environment,
        client: LabelStudio,
        folder: ProjectFolder,
        manifest: Manifest,
        project: dict[str, Any],
        status: StatusFile,
    ) -> None:
        self._folder, self._manifest, self._project, self._status = folder, manifest, project, status
        self._environment, self._client = environment, client
        self._request = folder.training_request()  # read before the labels, so that a later one gets its own round
        self._settings = folder.settings()
        layout, hurry = served_layout(project["label_config"], self._settings), manifest.queue.version is None
        self._labels = ProjectLabels(environment, client, folder, manifest, layout, status.progress, hurry)
        self._layout = self._labels.layout
        self._recipe = recipe_of(self._layout, self._settings)
        self._insights = Insights(folder, self._labels, self._recipe)
        self._mirror = self._labels.mirror
        self._publisher = Publisher(client, folder, manifest, self._mirror, self._settings.annotators)
        self._queue = QueueKeeper(
            client, folder, manifest, project, self._settings, self._labels, self._publisher, status.progress
        )

    def run(self) -> bool:
        try:
            again = self._serve()
        finally:  # also when rounds fail or never pause
            reading = self._read_more()
        return again or reading

    def _serve(self) -> bool:
        intact = self._publisher.is_intact()
        if intact:
            self._queue.retake()
        if self._manifest.queue.version is None and not self._mirror.complete and self._labels.training():
            self._queue.refill()  # in a large project, Label Studio is slow enough without waiting for a model too
        version = self._manifest.queue.version
        healthy = not self._round_is_due() or self._attempt(self._round)
        if not healthy:
            self._labels.sync()  # the failure may have cost the mirror
        self.keep_filled(lost=not intact and version == self._manifest.queue.version)
        if healthy and self._round_is_due():  # enough was labelled during the round
            self._status.update(error=None)
            return True
        if healthy and self._attempt(self._use_quiet_moment):
            self._status.update(error=None)
            return self._manifest.encoding
        return False

    def keep_filled(self, lost: bool = False) -> None:
        if lost or self._queue.is_low() or self._queue.is_outdated():
            self._queue.refill()
            self._tidy()
        self._report()

    def _tend(self) -> None:
        """While the job's own thread trains. Without a queue yet, the round's is worth waiting for."""
        if self._manifest.queue.version and self._folder.take_mark("due"):
            self._labels.sync()
            self.keep_filled()

    @property
    def _is_reading(self) -> bool:
        return self._status.facts.get("reading") or self._labels.url_texts.pending or not self._mirror.complete

    def _labels_until_round(self) -> int:
        return max(0, self._settings.retrain_every - len(self._labels.digests.keys() - self._manifest.learned.keys()))

    def _round_is_due(self) -> bool:
        manifest = self._manifest
        corrected = any(self._labels.digests.get(task) != answer for task, answer in manifest.learned.items())
        asked = (self._recipe, self._request) != (manifest.recipe, manifest.request)
        new_phrases = any(str(phrase.id) not in manifest.learned for phrase in self._labels.phrases)
        enough = (new_phrases and not self._labels.open_phrases) or not self._labels_until_round()
        last = self._labels.digests != manifest.learned and self._queue.is_finished
        outgrown = self._labels.has_outgrown_evaluation and not self._is_reading
        return asked or corrected or enough or last or outgrown or not self._folder.model_path.exists()

    def _attempt(self, step: Callable[[], None]) -> bool:
        """A step that fails is reported, and rests for a while unless the settings change or somebody asks."""
        attempt = [step.__name__, self._recipe, self._request]
        if self._status.facts.get("failed") == attempt and time.time() < self._status.facts["retry_at"]:
            return False
        try:
            step()
        except Exception as error:
            self._status.fail(error)
            self._status.update(failed=attempt, retry_at=time.time() + _RETRY_SECONDS)
            return False
        return True

    def _round(self) -> None:
        started, manifest, answers = time.time(), self._manifest, self._labels.digests
        self._report()
        self._status.progress("Starting a round")
        learner = self._saved_learner() or learners.new_learner(
            self._folder, self._layout.problem, self._settings, self._status.progress
        )
        learner.multilingual |= learners.was_multilingual(self._folder)
        learner.rounds = manifest.history[-1]["round"] if manifest.history else 0
        candidates = self._queue.candidates()
        training, background = candidates.training, self._labels.background()
        with meanwhile(self._tend):
            learner.fit(training, background)
            chosen = self._queue.choose(learner, candidates)
        evaluation, scores = self._labels.evaluation(), self._insights.evaluate(learner, manifest.evaluation)
        learners.save_learner(self._folder, learner, self._settings)
        self._queue.publish(learner, candidates, chosen)
        manifest.history.append(
            {
                "round": learner.rounds,
                "started": started,
                "seconds": round(time.time() - started, 2),
                "labels": len(training),
                "trained": learner.trained,
                "suggestions": learner.suggests,
                "scored": chosen.scored,
                "evaluated": len(evaluation),
                **scores,
            }
        )
        manifest.recipe, manifest.request, manifest.learned = self._recipe, self._request, answers
        manifest.encoding = True
        self._folder.save(manifest)
        logger.info("Project %d: round %d is live, from %d labels", self._folder.id, learner.rounds, len(training))
        self._tidy()

    def _tidy(self) -> None:
        self._labels.sync()
        self._report()  # before the slow part, so that status shows the new order
        self._clean_up()

    def _clean_up(self) -> None:
        self._queue.clean_up()
        since = self._status.facts.get("stuck_since") or time.time()
        self._status.update(stuck_since=since if self._publisher.deletion_is_stuck else None)

    def _saved_learner(self) -> Learner | None:
        """The last round's, if the settings and the config are still those that it was trained under."""
        if self._manifest.recipe != self._recipe:
            return None
        return learners.load_learner(self._folder, self._status.progress)

    def _use_quiet_moment(self) -> None:
        if not self._mirror.complete or self._labels.url_texts.pending:
            return
        if self._queue.offers.queue_is_bypassed and not self._status.facts.get("tab_made"):
            tab.ensure_tab(self._client, self._folder.id)
            self._status.update(tab_made=True)  # once: people may delete it
        if self._publisher.has_leftovers:
            self._clean_up()
        self._top_up_phrases()
        quick = self._settings.model == "default"  # the others would hold up the queue for minutes
        if quick and self._insights.disputes_are_due and (learner := self._saved_learner()):
            self._status.progress("Checking the annotations")
            self._insights.find_disputes(learner, meanwhile(self._tend))
            self._report()
        if self._manifest.encoding:
            learner = self._saved_learner()
            self._manifest.encoding = learner is not None and learner.encode_more(self._labels.pool())
            self._folder.save(self._manifest)

    def _read_more(self) -> bool:
        """The rest of a large pool, or of its files. When all is there, a round draws on the whole."""
        was_reading, texts = self._status.facts.get("reading"), self._labels.url_texts
        if not self._mirror.complete:
            self._mirror.read_more()
            was_reading = True
        elif self._layout.by_url:
            self._labels.pool()
            if texts.fetched and self._manifest.queue.exhausted_at is not None:
                self._manifest.queue.exhausted_at = []
                self._folder.save(self._manifest)
        reading = texts.pending or not self._mirror.complete
        if was_reading and not reading:
            self._folder.request_training()
        self._status.update(reading=reading)
        return bool(was_reading or reading)

    def _top_up_phrases(self) -> None:
        """With the setting `phrases`, each wave is chosen when the one before is nearly answered."""
        labels, manifest, extent = self._labels, self._manifest, self._mirror.extent()
        if not self._settings.phrases or not extent[0] or manifest.phrases_exhausted_at == extent:
            return
        if manifest.phrase_project is None:
            labels.phrase_project.find(self._project)
            labels.sync()
        wanted = min(wave_size(len(labels.phrases)), self._settings.phrases - len(labels.phrases))
        if wanted > 0 and labels.open_phrases <= _WAVE_OVERLAP:
            added = labels.phrase_project.add(
                self._project, labels.training(), labels.background(), wanted, self._status.progress
            )
            if added < wanted:
                manifest.phrases_exhausted_at = extent
            self._folder.save(manifest)
            connection.watch_phrases(self._client, self._environment, manifest)
            labels.sync()
            self._report()

    def _report(self) -> None:
        self._queue.count_annotations()
        self._status.update(
            title=self._project["title"],
            label_config=self._project["label_config"],
            control=self._layout.control,
            unread_texts=self._layout.unread,
            unserved=self._layout.unserved,
            stand_in=learners.stands_in_for_marian(self._folder, self._settings),
            suggesting=self._settings.suggestions,
            evaluation_size=self._settings.evaluation_size,
            prelabelling=self._project.get("show_collab_predictions", True),
            metric=metrics.METRIC_NAMES[self._layout.problem.kind],
            labels_until_round=self._labels_until_round(),
            **self._queue.summary(),
            **self._labels.summary(),
            **self._insights.summary(),
        )
