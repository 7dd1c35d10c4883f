"""The operator's configuration, from environment variables."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from winnow.core.storage import state_folder
from winnow.core.types import WinnowError

PROJECT_HEADER = "X-Winnow-Project"  # of a webhook


@dataclass(frozen=True)
class Environment:
    url: str
    token: str = field(repr=False)
    state: Path
    redis_url: str | None = field(default=None, repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)
    public_url: str | None = None  # Label Studio's address in people's browsers, if it is another
    text_hosts: tuple[str, ...] = ()  # where else URL-valued texts may come from

    @classmethod
    def read(cls) -> Environment:
        url, token = (os.environ.get(name, "").strip() for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"))
        user, password = (os.environ.get(name, "") for name in ("BASIC_AUTH_USER", "BASIC_AUTH_PASS"))
        if not _is_address(url):
            raise WinnowError("Set LABEL_STUDIO_URL to Label Studio's address, such as http://localhost:8080.")
        if not re.fullmatch(r"[!-~]+", token):
            raise WinnowError("Set LABEL_STUDIO_API_KEY to the token from Label Studio's Account & Settings page.")
        if bool(user) != bool(password):
            raise WinnowError("Set both BASIC_AUTH_USER and BASIC_AUTH_PASS, or neither.")
        login = (user, password) if user else None
        public = os.environ.get("LABEL_STUDIO_PUBLIC_URL", "").strip()
        if public and not _is_address(public):
            raise WinnowError(
                "Set LABEL_STUDIO_PUBLIC_URL to an address such as https://labels.example.com, or unset it."
            )
        hosts = tuple(os.environ.get("WINNOW_TEXT_HOSTS", "").lower().replace(",", " ").split())
        if any("/" in host for host in hosts):
            raise WinnowError("List bare hosts in WINNOW_TEXT_HOSTS, such as texts.example.com,files.example.com:8443.")
        redis_url = os.environ.get("REDIS_URL") or None
        return cls(_base_address(url), token, state_folder(), redis_url, login, public and _base_address(public), hosts)

    @property
    def browser_url(self) -> str:
        return self.public_url or self.url

    @property
    def webhook_authorization(self) -> str | None:
        """Label Studio shows a webhook's headers to its users, so this stands in for the password."""
        if self.login is None:
            return None
        secret = f"{self.login[0]}:{self.login[1]}".encode()
        return "Bearer " + hmac.new(secret, b"winnow webhook", hashlib.sha256).hexdigest()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_address(url: str) -> bool:
    return bool(re.fullmatch(r"https?://([^\s/@\[\]]+|\[[0-9a-fA-F:]+\](:\d+)?)(/\S*)?", url))


def _base_address(url: str) -> str:
    """Keeps a path prefix, but not the page that was open when the address was copied."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" + re.sub(r"/projects(/\d.*|/?)$", "", parts.path).rstrip("/")
