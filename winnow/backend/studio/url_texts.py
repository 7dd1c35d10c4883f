"""Texts that a task names by address (`valueType="url"`). They come from Label Studio, or from listed hosts."""

import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests

from winnow.backend.environment import Environment, is_loopback
from winnow.backend.studio.client import FILE_PATHS, LabelStudio, LabelStudioError, read_bounded
from winnow.core.storage import open_cache
from winnow.core.text import digest
from winnow.formats.studio.sources import LONGEST_TEXT, NoText

_SCHEMA = "CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, text, refusal, at)"
_MOST_BYTES = 4 * LONGEST_TEXT
_FETCHING_SECONDS = 15.0  # in one refresh, so that the first queue does not wait for every file
_RETRY_SECONDS = 90.0
_SINGLE_LOOKUPS = 500  # whoever asks for more is going through the pool, so then the cache is read whole

_Row = tuple[str | None, str | None, float]  # the text, or why there is none, and when it was tried


class UrlTexts:
    """Each file is fetched once. `pending` tells whether some have been put off to a later refresh."""

    def __init__(self, environment: Environment, client: LabelStudio, folder: Path) -> None:
        self._environment, self._client = environment, client
        self._path = folder / "texts.v1.sqlite"
        self._spent, self.pending, self.fetched = 0.0, False, 0
        self._rows: dict[bytes, _Row] = {}
        self._lookups = 0

    def __call__(self, address: str) -> str:
        path, key = self._path_in_label_studio(address), digest(address)
        text, refusal, at = self._stored(key)
        if text is None and time.time() > at + _RETRY_SECONDS:
            budget = _FETCHING_SECONDS / 5 if refusal else _FETCHING_SECONDS  # dead addresses must not starve new ones
            if self._spent > budget:
                self.pending |= refusal is None
                raise NoText(refusal or "a text that has not been fetched yet")
            started = time.monotonic()
            try:
                data = self._from_listed_host(address) if path is None else self._from_label_studio(path)
                text = data.decode("utf-8-sig", "replace")  # as the browser does, so that offsets agree
                self.fetched += 1
            except NoText as reason:
                refusal = str(reason)
            self._spent += time.monotonic() - started
            self._rows[key] = text, refusal, time.time()
            with open_cache(self._path, _SCHEMA) as database:
                database.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?, ?)", [key, *self._rows[key]])
        if text is None:
            raise NoText(refusal)
        return text

    def _stored(self, key: bytes) -> _Row:
        if key not in self._rows and self._lookups <= _SINGLE_LOOKUPS:
            self._lookups += 1
            where, values = ("WHERE key = ?", [key]) if self._lookups <= _SINGLE_LOOKUPS else ("", [])
            with open_cache(self._path, _SCHEMA) as database:
                self._rows |= {row[0]: row[1:] for row in database.execute(f"SELECT * FROM texts {where}", values)}
        return self._rows.get(key, (None, None, 0))

    def _path_in_label_studio(self, address: str) -> str | None:
        """None for a listed host. Any other address is refused."""
        addresses = (self._environment.url, self._environment.browser_url)
        bases = (*addresses, *filter(None, (urlsplit(base).path for base in addresses)), "")
        path = next((address.removeprefix(base) for base in bases if address.startswith(f"{base}/")), None)
        if path is not None:
            if not path.startswith(FILE_PATHS) or ".." in unquote(unquote(path)).replace("\\", "/").split("/"):
                raise NoText("an address in Label Studio that is no uploaded file")
            return path
        try:
            # Judged as it will be sent, since parsers differ on odd addresses.
            parts = urlsplit(requests.Request("GET", address).prepare().url or "")
        except (ValueError, requests.RequestException):
            raise NoText("a text that is no address, though its tag has valueType=url") from None
        if parts.scheme not in ("http", "https"):
            raise NoText("a text in cloud storage, which Winnow cannot read (import the texts themselves)")
        if parts.netloc.lower() not in self._environment.text_hosts:
            raise NoText("a text on a host that WINNOW_TEXT_HOSTS does not list")
        return None

    def _from_label_studio(self, path: str) -> bytes:
        try:
            return self._client.download(path, _MOST_BYTES)
        except LabelStudioError as error:
            if error.status in (None, 429):
                raise
            raise NoText(f"a file for which Label Studio answers {error.status}") from None

    @staticmethod
    def _from_listed_host(address: str) -> bytes:
        with requests.Session() as session:
            session.trust_env = not is_loopback(urlsplit(address).hostname or "")
            try:
                response = session.get(address, timeout=(5, 20), allow_redirects=False, stream=True)
                if response.status_code != 200:
                    raise NoText(f"a text whose host answers {response.status_code} (redirects are not followed)")
                return read_bounded(response, _MOST_BYTES)
            except requests.RequestException:
                raise NoText("a text whose host cannot be reached") from None
