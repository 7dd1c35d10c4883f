"""Winnow's place in a project's settings: taking it, keeping it in repair, and giving it up."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from winnow.backend.environment import PROJECT_HEADER, Environment
from winnow.backend.project import carrying
from winnow.backend.project.serving import project_form
from winnow.backend.project.visit import Visit, visiting
from winnow.backend.queue import screens, withdrawal
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import Entry, Manifest, Queue
from winnow.backend.studio import tab
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import WinnowError
from winnow.formats.studio.forms import Form, served_form
from winnow.formats.studio.omissions import omissions
from winnow.formats.studio.versions import HELD, is_own_version
from winnow.settings import KNOWLEDGE_FILES, Settings

_TITLE = "Winnow"
_SAVING_SECONDS = 60
LOCAL_ADDRESSES = (
    "For a backend on a local or private address, start Label Studio with ML_BLOCK_LOCAL_IP=false and "
    "SSRF_PROTECTION_ENABLED=false."
)


def connect(
    environment: Environment, project: int, backend_url: str, settings: Settings, own: Collection[str] = KNOWLEDGE_FILES
) -> tuple[Form, list[str]]:
    """What Settings > Model > Connect Model does. Repeating it updates the address and the settings.

    The settings in `own` come from the operator, so they may name any file on this machine, which is taken along.
    Returns what is served, and sentences on what is not.
    """
    client = LabelStudio.of(environment)
    config = client.project(project)["label_config"]
    url, folder = backend_url.rstrip("/"), ProjectFolder(environment.state, project)
    form = served_form(config, settings, folder.would_serve_all)
    with carrying.files_taken_along(folder, form.vocabulary, settings, own) as (settings, copied):
        _save_entry(client, environment, project, url, settings, form)
    has_webhook = _repair_webhook(client, environment, project, url)
    if copied:
        carrying.check_arrival(folder, settings)
        client.projects.update(project, {})  # an event, since an edited file leaves the settings as they were
    if not has_webhook:
        raise WinnowError(
            f"Connected, but Label Studio refused the webhook, so Winnow notices annotations late. {LOCAL_ADDRESSES}"
        )
    form = project_form(folder, config) if folder.registered else form  # without settings, the earlier ones stay
    return form, omissions(config, form)


def _save_entry(
    client: LabelStudio, environment: Environment, project: int, url: str, settings: Settings, form: Form
) -> None:
    entry = {"project": project, "url": url, "auth_method": "NONE"}
    entry["extra_params"] = settings.model_dump_json(exclude_unset=True)
    if environment.login:
        user, password = environment.login
        entry |= {"auth_method": "BASIC_AUTH", "basic_auth_user": user, "basic_auth_pass": password}
    known = entry_at(client, project, url)
    try:
        if known is None:
            # This only gives annotators the Auto-Annotation switch, which calls the first interactive backend alone.
            has_spans = any(control.kind.has_offsets for control in form.controls)
            is_interactive = has_spans and not any(b["is_interactive"] for b in client.backends.where(project=project))
            client.backends.create(entry | {"title": _TITLE, "is_interactive": is_interactive})
        else:
            if not settings.model_fields_set:
                entry["extra_params"] = known["extra_params"]
            client.backends.update(known["id"], entry)
            for hook in webhooks(client, project, known["url"]):
                client.webhooks.update(hook["id"], {"url": f"{url}/webhook"})
    except LabelStudioError as error:
        raise WinnowError(f"Label Studio could not connect to {url}. {_advice(error)}\n{error}") from None


def entry_at(client: LabelStudio, project: int, url: str) -> dict[str, Any] | None:
    """What Settings > Model holds for Winnow, at this address or an earlier one."""
    backends = client.backends.where(project=project)
    return next((backend for backend in backends if _is_winnow(backend) or backend["url"].rstrip("/") == url), None)


def find_entry(client: LabelStudio, project: int, manifest: Manifest) -> dict[str, Any] | None:
    """Winnow among the project's backends. Listing makes Label Studio call them, so the entry's state is fresh."""
    known = manifest.backend and manifest.backend.id
    return next((b for b in client.backends.where(project=project) if _is_winnow(b) or b["id"] == known), None)


def still_connected(visit: Visit) -> bool:
    """Find Winnow's entry in the project and sign its webhook. False once the entry has been removed."""
    manifest, known = visit.manifest, visit.manifest.backend
    entry = find_entry(visit.client, visit.id, manifest)
    manifest.backend = Entry(**entry) if entry else None
    if entry is None:
        # Label Studio calls /setup before it saves a new entry, so one never seen may still be coming.
        coming = time.time() < visit.folder.registered_at + _SAVING_SECONDS
        return known is None and (bool(manifest.queue.version) or coming)
    _repair_webhook(visit.client, visit.environment, visit.id, entry["url"])
    watch_phrases(visit)
    return True


def watch_phrases(visit: Visit) -> None:
    """Give the phrase project a webhook. Where that is refused, the slow poll finds its answers."""
    if visit.manifest.backend and (project := visit.manifest.phrase_project):
        url = visit.manifest.backend.url.rstrip("/")
        with suppress(LabelStudioError):
            if not webhooks(visit.client, project, url):
                visit.client.webhooks.create({"project": project, "url": f"{url}/webhook"})
            _repair_webhook(visit.client, visit.environment, project, url)


def note_earlier_settings(visit: Visit) -> None:
    sampling, version = visit.project["sampling"], visit.project["model_version"]
    if visit.manifest.earlier is None and not is_own_version(version):
        visit.manifest.earlier = {"sampling": sampling, "model_version": version or ""}


def disconnect(environment: Environment, project: int) -> int:
    """Remove what Winnow added. Returns how many predictions stay because they may be on a screen.

    Disconnecting again removes those too.
    """
    with visiting(environment, project) as visit:
        client, manifest = visit.client, visit.manifest
        entries = [Entry(**backend) for backend in client.backends.where(project=project) if _is_winnow(backend)]
        for entry in [*entries, *filter(None, [manifest.backend])]:
            client.backends.delete(entry.id)
            for watched in filter(None, [project, manifest.phrase_project]):
                for hook in webhooks(client, watched, entry.url):
                    client.webhooks.delete(hook["id"])
        visit.folder.unregister()
        tab.remove_tab(client, project)
        visit.state.findings.tabbed = None
        return _withdraw(visit)


def restore_settings(visit: Visit) -> None:
    if visit.manifest.earlier is None and not is_own_version(visit.client.project(visit.id)["model_version"]):
        return
    earlier = visit.manifest.earlier or {"sampling": "Sequential sampling", "model_version": ""}
    try:
        visit.client.projects.update(visit.id, earlier)
    except LabelStudioError as error:
        if error.status != 400:  # that version is gone, or was Winnow's own title
            raise
        visit.client.projects.update(visit.id, earlier | {"model_version": ""})


def _withdraw(visit: Visit) -> int:
    client, displaced = visit.client, visit.folder.read(Lineup).displaced
    visit.folder.forget_queue()
    versions = [version for version in client.versions(visit.id) if is_own_version(version)]
    in_use = [version for version in versions if version != HELD]
    if in_use:
        visit.mirror.sync_whole()
    count, maybe_open = screens.count(visit, annotators=None), set[int]()
    if in_use and count == 1:
        maybe_open = set(_own_open_task(client, visit.id))
    elif in_use:
        maybe_open, drafts = screens.unfinished(visit, displaced), client.drafted(visit.id)
        for version in in_use:
            maybe_open |= screens.exposed(visit, [row["task"] for row in client.rows(visit.id, version)], count, drafts)
    restore_settings(visit)
    withdrawal.withdraw(visit, in_use, maybe_open, patience=None)
    if HELD in versions and (not in_use or count == 1):
        withdrawal.release(visit, except_for=maybe_open)
    # Deleting a version also clears the project's, when that names another backend.
    restore_settings(visit)
    visit.manifest.earlier, visit.manifest.backend, visit.manifest.queue = None, None, Queue()
    return client.versions(visit.id).get(HELD, 0)


def _own_open_task(client: LabelStudio, project: int) -> list[int]:
    """With one account there is no need to guess: asking for the next task tells whether it has one open."""
    task = client.next_task(project)
    return [task["id"]] if task and "lock" in task.get("queue", "lock").lower() else []


def _is_winnow(backend: dict[str, Any]) -> bool:
    """Label Studio stores the version that /setup answers with."""
    return is_own_version(backend["model_version"])


def webhooks(client: LabelStudio, project: int, url: str) -> list[dict[str, Any]]:
    return [hook for hook in client.webhooks.where(project=project) if hook["url"] == url.rstrip("/") + "/webhook"]


def _repair_webhook(client: LabelStudio, environment: Environment, project: int, url: str) -> bool:
    """False if the project has no webhook for Winnow.

    Label Studio sends no credentials with events unless the webhook has a header. And it writes an
    event's body inside the annotator's Submit, so a header names the project in its place.
    """
    hooks, wanted = webhooks(client, project, url), {PROJECT_HEADER: str(project)}
    wanted |= {"Authorization": environment.webhook_authorization} if environment.webhook_authorization else {}
    with_body = ProjectFolder(environment.state, project).source().mark("in-sdk").exists()
    for hook in hooks:
        repaired = {"headers": hook["headers"] | wanted, "send_payload": with_body, "actions": hook["actions"]}
        if hook | repaired != hook:
            client.webhooks.update(hook["id"], repaired)
    return bool(hooks)


def _advice(error: LabelStudioError) -> str:
    message = str(error).lower()
    if error.status == 403 or "reserved" in message:
        return LOCAL_ADDRESSES
    if "authentication" in message:
        return "Set BASIC_AUTH_USER and BASIC_AUTH_PASS as they are for `winnow serve`."
    if "health check" in message:
        return "Is `winnow serve` running there? The address must work from Label Studio's machine or container."
    return "Its reason follows."
