"""Label Studio's API. The token goes to the configured address and nowhere else."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests

from winnow.backend.environment import Environment, is_loopback
from winnow.core.types import WinnowError

FILE_PATHS = ("/data/", "/storage-data/")  # of uploads; with the token, any other path could read the API
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 120
_PAGE = 2000
_ACCESS_SECONDS = 240  # Label Studio's access tokens last 300


class LabelStudioError(WinnowError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _NoAnswerYet(Exception):
    pass


class VersionCount(NamedTuple):
    version: str | None
    rows: int  # 0 for the version None, which Label Studio does not count
    latest: str  # when the newest was made


@dataclass(frozen=True)
class Objects:
    """The projects, webhooks or other things that lie under one path."""

    client: LabelStudio
    path: str
    ending: str = "/"

    def where(self, **filters: Any) -> Any:
        return self.client.get(self.path, **filters)

    def create(self, fields: dict[str, Any]) -> dict[str, Any]:
        return self.client.post(self.path, fields)

    def update(self, number: int, fields: dict[str, Any]) -> dict[str, Any]:
        return self.client.patch(f"{self.path}{number}{self.ending}", fields)

    def delete(self, number: int, patience: float | None = None) -> bool:
        return self.client.delete(f"{self.path}{number}{self.ending}", patience=patience)


@dataclass
class LabelStudio:
    url: str
    token: str = field(repr=False)
    pauses: Sequence[float] = (0.5, 1.0, 2.0)  # between tries; SQLite answers 500 while it is locked

    def __post_init__(self) -> None:
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(urlsplit(self.url).hostname or "")  # no proxy for this machine
        self._access, self._access_expires = "", 0.0
        self.clock = datetime.now(UTC)  # Label Studio's own, at its last answer
        self.projects, self.predictions = Objects(self, "/api/projects/"), Objects(self, "/api/predictions/")
        self.webhooks, self.tabs = Objects(self, "/api/webhooks/"), Objects(self, "/api/dm/views/")
        self.annotations = Objects(self, "/api/annotations/")
        self.backends = Objects(self, "/api/ml/", ending="")  # listing them makes Label Studio call each

    @classmethod
    def of(cls, environment: Environment, patient: bool = True) -> LabelStudio:
        """A `patient` client tries a failed call again."""
        return cls(environment.url, environment.token, cls.pauses if patient else ())

    def get(self, path: str, **params: Any) -> Any:
        return self._call("GET", path, params=params)

    def post(self, path: str, body: Any) -> Any:
        """Tried once: a repeat could do its work twice."""
        return self._authorised("POST", path, {"json": body})

    def patch(self, path: str, body: Any) -> Any:
        return self._call("PATCH", path, json=body)

    def delete(self, path: str, body: Any = None, patience: float | None = None) -> bool:
        """What is already gone counts as deleted. False if `patience` seconds bring no answer: it may yet happen."""
        try:
            self._unless_absent("DELETE", path, json=body, patience=patience)
        except _NoAnswerYet:
            return False
        return True

    def whoami(self) -> dict[str, Any]:
        return self.get("/api/current-user/whoami")

    def accounts(self) -> list[dict[str, Any]]:
        return self.get("/api/users/")

    def release(self) -> str:
        return str(self.get("/api/version/").get("release"))

    def find_project(self, project: int) -> dict[str, Any] | None:
        return self._unless_absent("GET", f"/api/projects/{project}/")

    def project(self, project: int) -> dict[str, Any]:
        if found := self.find_project(project):
            return found
        where = "A project's number is in its address: /projects/NUMBER/."
        raise LabelStudioError(f"{self.url} has no project {project}. {where}", 404)

    def import_tasks(self, project: int, tasks: Sequence[Any]) -> None:
        self.post(f"/api/projects/{project}/import", tasks)

    def import_predictions(self, project: int, rows: Sequence[Any]) -> int:
        """Returns how many were taken: a row with an unknown label is dropped without a word."""
        return self.post(f"/api/projects/{project}/import/predictions", rows)["created"]

    def add_prediction(self, row: dict[str, Any]) -> int | None:
        """Its id, unless it was refused."""
        try:
            return self.predictions.create(row)["id"]
        except LabelStudioError as error:
            if error.status != 400:
                raise
            return None

    def rows(self, project: int, version: str) -> list[dict[str, Any]]:
        """The lowest score first. By way of their tasks: Label Studio lists only all predictions at once."""
        pages = self.tasks(project, "id,predictions", [has_version([version])], annotations=True)
        found = {row["id"]: row for page in pages for task in page for row in task["predictions"]}
        own = (row for row in found.values() if row["model_version"] == version)
        return sorted(own, key=lambda row: row["score"] or 0)

    def copy_predictions(self, project: int, version: str, tasks: Sequence[int]) -> None:
        """Into annotations, on those of the tasks that have no annotation, skip or draft at that moment."""
        untouched = [condition(name, "equal", "Number", 0) for name in ("total_annotations", "cancelled_annotations")]
        filters = {"conjunction": "and", "items": [*untouched, condition("draft_exists", "equal", "Boolean", False)]}
        body = {"model_version": version, "selectedItems": {"all": False, "included": list(tasks)}, "filters": filters}
        self.post(f"/api/dm/actions?id=predictions_to_annotations&project={project}", body)

    def annotate(self, task: int, annotation: dict[str, Any]) -> None:
        self.post(f"/api/tasks/{task}/annotations/", annotation)

    def find_annotation(self, number: int) -> dict[str, Any] | None:
        return self._unless_absent("GET", f"{self.annotations.path}{number}/")

    def drafted(self, project: int) -> set[int]:
        has_draft = [condition("draft_exists", "equal", "Boolean", True)]
        return {task["id"] for page in self.tasks(project, "id", has_draft) for task in page}

    def versions(self, project: int) -> dict[str, int]:
        """Each model version's number of predictions."""
        return self.get(f"/api/projects/{project}/model-versions/")

    def version_counts(self, project: int) -> list[VersionCount]:
        found = self.get(f"/api/projects/{project}/model-versions/", extended="true")["static"]
        return [VersionCount(entry["model_version"], entry["count"], entry["latest"]) for entry in found]

    def delete_version(self, project: int, version: str, patience: float | None) -> bool:
        return self.delete(f"/api/projects/{project}/model-versions/", {"model_version": version}, patience)

    def next_task(self, project: int) -> dict[str, Any] | None:
        return self._unless_absent("GET", f"/api/projects/{project}/next/")

    def count_tasks(self, project: int, where: Sequence[dict[str, Any]] = ()) -> int:
        query = json.dumps({"filters": {"conjunction": "and", "items": list(where)}})
        return self.get("/api/tasks/", project=project, page_size=1, include="id", review="true", query=query)["total"]

    def download(self, path: str, most_bytes: int) -> bytes:
        """A file that Label Studio serves, cut off after `most_bytes` or a little more."""
        return self._call("GET", path, stream=True, most_bytes=most_bytes)

    def tasks(
        self,
        project: int,
        include: str,
        where: Sequence[dict[str, Any]] = (),
        annotations: bool = False,
        page_size: int | None = None,
    ) -> Iterator[list[dict[str, Any]]]:
        """Pages of tasks. Each starts after the last id, so a deletion meanwhile makes none slip through.

        With `annotations`, predictions come whole too, if `include` names them.
        """
        # `review` keeps a listing from asking the backend for predictions.
        params = {"project": project, "include": include, "review": "true", "resolve_uri": "false"}
        params |= {"page_size": page_size or _PAGE} | ({"fields": "all"} if annotations else {})
        last = 0
        while True:
            filters = {"conjunction": "and", "items": [*where, condition("id", "greater", "Number", last)]}
            page = self.get("/api/tasks/", query=json.dumps({"filters": filters, "ordering": ["tasks:id"]}), **params)
            # A page is cut to a count taken just before it, so a task that starts to match in between
            # pushes the last one off. Only an empty page is the end.
            if not page["tasks"]:
                return
            yield page["tasks"]
            last = page["tasks"][-1]["id"]

    def _unless_absent(self, method: str, path: str, **options: Any) -> Any:
        try:
            return self._call(method, path, **options)
        except LabelStudioError as error:
            if error.status != 404:
                raise
            return None

    def _call(self, method: str, path: str, **options: Any) -> Any:
        for pause in self.pauses:
            try:
                return self._authorised(method, path, options)
            except LabelStudioError as error:
                if error.status is not None and error.status != 429 and error.status < 500:
                    raise
                time.sleep(pause)
        return self._authorised(method, path, options)

    def _authorised(self, method: str, path: str, options: dict[str, Any]) -> Any:
        if self.token.count(".") != 2:  # a personal token is a JWT; a legacy one has no dots
            return self._send(method, path, f"Token {self.token}", options)
        if time.monotonic() < self._access_expires:
            try:
                return self._send(method, path, f"Bearer {self._access}", options)
            except LabelStudioError as error:
                if error.status != 401:  # it may have expired while the laptop slept
                    raise
        self._access = self._send("POST", "/api/token/refresh/", "", {"json": {"refresh": self.token}})["access"]
        self._access_expires = time.monotonic() + _ACCESS_SECONDS
        return self._send(method, path, f"Bearer {self._access}", options)

    def _send(self, method: str, path: str, authorization: str, options: dict[str, Any]) -> Any:
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.update({"Authorization": authorization} if authorization else {})
            return request

        if self.url.startswith("http:"):  # Label Studio's own server takes 40 ms longer on a connection that is reused
            self._session.close()
        options = dict(options)
        most_bytes = options.pop("most_bytes", None)
        patience = options.pop("patience", None)
        timeout = _CONNECT_SECONDS, patience or _ANSWER_SECONDS
        try:
            response = self._session.request(
                method, self.url + path, auth=sign, timeout=timeout, allow_redirects=False, **options
            )
            if most_bytes and response.status_code < 300:
                return read_bounded(response, most_bytes)
        except requests.ReadTimeout:
            if patience:
                raise _NoAnswerYet from None
            raise LabelStudioError(
                f"Label Studio at {self.url} gave no answer in {timeout[1]} seconds. If it is this busy often, run it "
                "on PostgreSQL."
            ) from None
        except requests.RequestException as error:
            raise LabelStudioError(
                f"Cannot reach Label Studio at {self.url} ({type(error).__name__}). Check that it runs, and "
                "LABEL_STUDIO_URL. Inside a container, localhost is that container."
            ) from None
        if response.status_code >= 300:
            raise LabelStudioError(self._refusal(method, path, response), response.status_code)
        if "Date" in response.headers:
            self.clock = parsedate_to_datetime(response.headers["Date"])
        try:
            return response.json() if response.content else None
        except ValueError:
            raise LabelStudioError(
                f"The answer of {self.url} was cut off, or is not Label Studio's. Check LABEL_STUDIO_URL."
            ) from None

    def _refusal(self, method: str, path: str, response: requests.Response) -> str:
        if response.status_code == 401 or (response.status_code == 400 and path == "/api/token/refresh/"):
            return (
                "Label Studio rejected the token in LABEL_STUDIO_API_KEY. Make a personal access token under "
                "Account & Settings. A legacy token works only if the organization has enabled those."
            )
        if response.is_redirect:
            return f"{self.url} redirects, and Winnow does not follow. Set LABEL_STUDIO_URL to the final address."
        try:
            body = response.json()
            detail = str(body.get("validation_errors") or body["detail"])
        except (ValueError, AttributeError, KeyError):
            detail = response.reason
        detail = detail.replace(self.token, "***")[:600]
        return f"Label Studio answered {response.status_code} to {method} {path}: {detail}"


def data_page(address: str, project: int) -> str:
    """Where people see a project's tasks."""
    return f"{address}/projects/{project}/data"


def read_bounded(response: requests.Response, most_bytes: int) -> bytes:
    data = bytearray()
    with response:
        for block in response.iter_content(2**16):
            data += block
            if len(data) > most_bytes:
                break
    return bytes(data)


def stamp(moment: datetime) -> str:
    """As a filter takes it."""
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def has_version(versions: Sequence[str | None]) -> dict[str, Any]:
    """A filter for tasks. It also lets through those with a version whose name merely contains one of these."""
    if None in versions:
        return condition("total_predictions", "greater", "Number", 0)
    return condition("predictions_model_versions", "contains", "List", versions)


def condition(column: str, operator: str, kind: str, value: Any) -> dict[str, Any]:
    """One Data Manager filter."""
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}
