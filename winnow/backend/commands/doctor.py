"""`winnow doctor`: each link between Label Studio and Winnow, and the fix for one that is broken."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redis import RedisError

from winnow.backend.environment import Environment
from winnow.backend.jobs import scheduler
from winnow.backend.project import carrying
from winnow.backend.queue import connection
from winnow.backend.queue.publisher import SAMPLING
from winnow.backend.state import model_store
from winnow.backend.state.facts import Status
from winnow.backend.state.folder import ProjectFolder, registered_projects, with_local_files
from winnow.backend.status.report import bypass_notice, project_status
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import Progress, WinnowError
from winnow.formats.studio.forms import Form, served_form
from winnow.formats.studio.omissions import RELATIONS, omissions
from winnow.formats.studio.versions import queue_number
from winnow.models.encoders.store import FeatureStore
from winnow.settings import KNOWLEDGE_FILES, Settings, parse_settings

_TESTED = ("1.22", "1.23")
_LEAST_FREE = 500e6
_DELIVERY_SECONDS = 10.0
_REFRESH_SECONDS = 5.0
_CONTAINERS = (
    "Inside a container, localhost is that container: use the other service's name, or host.docker.internal "
    "for the machine itself."
)


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    message: str


def examine(environment: Environment, project: int | None, progress: Progress) -> Iterator[Finding]:
    """Of one project, or of all that are served. A check is left out when one that it needs has failed."""
    client = LabelStudio.of(environment, patient=False)
    yield (state := _finding("State folder", lambda: _state_folder(environment)))
    if not state.ok:
        return
    yield _finding("Redis and worker", lambda: _worker(environment))
    yield (reached := _finding("Winnow to Label Studio", lambda: _reach(client)))
    if not reached.ok:
        return
    yield (token := _finding("Token", lambda: f"It belongs to {client.whoami()['email']}."))
    if not token.ok:
        return
    yield _finding("Label Studio's version", lambda: _version(client))
    projects = [project] if project else registered_projects(environment.state)
    if not projects:
        yield Finding("Projects", True, "None is connected yet. `winnow doctor PROJECT` checks one.")
    for number in projects:
        for finding in _Project(environment, client, number, progress).findings():
            yield Finding(f"Project {number}: {finding.check}", finding.ok, finding.message)


def _finding(check: str, run: Callable[[], str]) -> Finding:
    try:
        return Finding(check, True, run())
    except WinnowError as error:
        return Finding(check, False, str(error))


def _state_folder(environment: Environment) -> str:
    try:
        environment.state.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=environment.state).close()
    except OSError as error:
        raise WinnowError(f"Cannot write in {environment.state} ({error.strerror}). Set WINNOW_STATE_DIR.") from None
    free = shutil.disk_usage(environment.state).free
    if free < _LEAST_FREE:
        raise WinnowError(f"{environment.state} has {free / 1e6:.0f} MB free. Make room, or set WINNOW_STATE_DIR.")
    return f"{environment.state} has {free / 1e9:.0f} GB free."


def _worker(environment: Environment) -> str:
    if not environment.redis_url:
        return "Not needed: without REDIS_URL, `winnow serve` runs the rounds itself."
    try:
        if not scheduler.RedisJobs(environment.redis_url).has_worker():
            raise WinnowError(scheduler.NO_WORKER)
    except RedisError as error:
        raise WinnowError(scheduler.redis_problem(error)) from None
    beat = environment.state / "worker-alive"
    if not beat.exists() or time.time() > beat.stat().st_mtime + 60:
        raise WinnowError("The worker uses another state folder. Give every process the same WINNOW_STATE_DIR.")
    return "A worker is running."


def _reach(client: LabelStudio) -> str:
    try:
        client.whoami()
    except LabelStudioError as error:
        if error.status not in (400, 401):
            raise WinnowError(f"Winnow cannot reach Label Studio. {error}") from None
    return f"{client.url} answers."


def _version(client: LabelStudio) -> str:
    release = client.release()
    if ".".join(release.split(".")[:2]) in _TESTED:
        return f"{release}."
    return f"{release} is untested (tested: {', '.join(_TESTED)}). The check of the sampling mode matters all the more."


class _Project:
    def __init__(self, environment: Environment, client: LabelStudio, number: int, progress: Progress) -> None:
        self._environment, self._client, self._progress = environment, client, progress
        self._folder, self._began = ProjectFolder(environment.state, number), time.time()

    def findings(self) -> Iterator[Finding]:
        yield (config := _finding("labeling config", self._config))
        if not config.ok:
            return
        yield (reached := _finding("Label Studio to Winnow", self._backend))
        if reached.ok:
            yield (shared := _finding("state folder", self._shared_state))
            yield (signed := _finding("webhook and its auth", self._webhook))
            if shared.ok and signed.ok:
                yield _finding("webhook delivery", self._delivery)
            if shared.ok:
                yield _finding("sampling mode and model version", self._sampling)
                yield _finding("rounds", self._rounds)
                if any(getattr(self._settings, key) for key in KNOWLEDGE_FILES):
                    yield _finding("terms and descriptions", self._knowledge)
        yield _finding("model download", self._download)

    @cached_property
    def _project(self) -> dict[str, Any]:
        return self._client.project(self._folder.id)

    @cached_property
    def _entry(self) -> dict[str, Any] | None:
        return connection.find_entry(self._client, self._folder.id, self._folder.manifest())

    @cached_property
    def _settings(self) -> Settings:
        return parse_settings(self._entry["extra_params"] if self._entry else None)

    @cached_property
    def _form(self) -> Form:
        return served_form(self._project["label_config"], self._settings, self._folder.would_serve_all)

    def _config(self) -> str:
        self._form.check(self._settings)
        kinds = ", ".join(control.kind.name for control in self._form.controls)
        left = omissions(self._project["label_config"], self._form)
        # Only the annotations show relations that have no tag, and the last refresh has read those.
        drawn = [one for one in self._folder.read(Status).summary.omissions if one == RELATIONS and one not in left]
        return " ".join([f"Winnow serves {self._form.called} ({kinds}).", *left, *drawn])

    def _backend(self) -> str:
        advice = f"{connection.LOCAL_ADDRESSES} {_CONTAINERS}"
        if self._entry is None:
            raise WinnowError(f"Not connected. Run `winnow connect {self._folder.id} --backend-url URL`. {advice}")
        if self._entry["state"] == "ER":
            raise WinnowError(f"Winnow refuses Label Studio's request: {self._entry['error_message']}")
        if self._entry["state"] != "CO":
            raise WinnowError(
                f"Label Studio cannot reach Winnow at {self._entry['url']}. Check that `winnow serve` runs there, and "
                f"that Settings > Model has its BASIC_AUTH_USER and BASIC_AUTH_PASS. {advice}"
            )
        return f"{self._entry['url']} answers."

    def _shared_state(self) -> str:
        if not self._folder.registered:
            raise WinnowError(
                f"The server does not use {self._folder.state}. Set WINNOW_STATE_DIR as it is for `winnow serve`."
            )
        return "The server uses it too."

    def _webhook(self) -> str:
        url = (self._entry or {})["url"]
        hooks = connection.webhooks(self._client, self._folder.id, url)
        if not hooks:
            raise WinnowError(
                f"There is none. Add {url.rstrip('/')}/webhook under Settings > Webhooks. {connection.LOCAL_ADDRESSES}"
            )
        if not any(hook["is_active"] and hook["send_for_all_actions"] for hook in hooks):
            raise WinnowError("It is switched off, or not sent for all actions. Change that under Settings > Webhooks.")
        wanted = self._environment.webhook_authorization
        if wanted and not any(hook["headers"].get("Authorization") == wanted for hook in hooks):
            raise WinnowError(
                "Its Authorization header does not fit BASIC_AUTH_USER and BASIC_AUTH_PASS. Set them as they are for "
                f"`winnow serve`, and run `winnow connect {self._folder.id} --backend-url {url}`."
            )
        return "It is signed." if wanted else "It is on, and no password is set."

    def _delivery(self) -> str:
        heard, deadline = self._folder.mark("heard"), time.monotonic() + _DELIVERY_SECONDS
        heard.unlink(missing_ok=True)
        self._client.projects.update(self._folder.id, {})  # changes nothing, but is an event
        while not heard.exists():
            if time.monotonic() > deadline:
                raise WinnowError(
                    "An event did not arrive, so Winnow notices annotations late. Look for a proxy that blocks "
                    f"/webhook or drops its headers. {connection.LOCAL_ADDRESSES}"
                )
            time.sleep(0.1)
        return "An event arrived."

    def _sampling(self) -> str:
        status, project = project_status(self._folder), self._client.project(self._folder.id)
        if notice := bypass_notice(self._folder.read(Status).summary, self._folder.manifest()):
            raise WinnowError(notice)
        if status.version is None:
            return "No queue is published yet."
        if project["sampling"] != SAMPLING or queue_number(project["model_version"]) < queue_number(status.version):
            raise WinnowError(
                f"The project has {project['sampling']!r} and {project['model_version']!r}, not {SAMPLING!r} and "
                f"{status.version!r}. A running Winnow sets them again within a minute. Leave them as it sets them."
            )
        hidden = ' Suggestions are hidden, until "Use predictions to prelabel tasks" is on in Settings > Annotation.'
        return f"{SAMPLING}, {project['model_version']}.{hidden * (not project.get('show_collab_predictions', True))}"

    def _rounds(self) -> str:
        deadline = time.monotonic() + _REFRESH_SECONDS
        while not self._has_refreshed() and time.monotonic() < deadline:
            time.sleep(0.1)
        status = project_status(self._folder)
        if "LABEL_STUDIO_API_KEY" in (status.error or ""):
            raise WinnowError(
                "This token works, but the running Winnow holds one that Label Studio rejects. Restart `winnow serve` "
                "and, with REDIS_URL, every `winnow worker`, with this LABEL_STUDIO_API_KEY."
            )
        if status.error:
            raise WinnowError(status.error)
        if status.state == "not running":
            raise WinnowError(
                "Nothing has run for minutes. Restart `winnow serve` and, with REDIS_URL, `winnow worker`."
            )
        return f"{status.round} so far."

    def _has_refreshed(self) -> bool:
        """Doctor's event causes a refresh, which shows how the server fares now."""
        status = self._folder.read(Status)
        return bool(status.activity) or (status.refreshed_at or 0) > self._began

    def _knowledge(self) -> str:
        carrying.check_stored(self._environment.state, self._form.vocabulary, self._settings)
        return "They can be read."

    def _download(self) -> str:
        kinds = [control.kind for control in self._form.controls]
        features = FeatureStore(None, self._progress, model_store.was_multilingual(self._folder))
        settings = with_local_files(self._settings, self._environment.state)
        names = dict.fromkeys(filter(None, (kind.download(kind.among(kinds, settings), features) for kind in kinds)))
        return " ".join(f"{name} is on this machine." for name in names) or "None is needed."
