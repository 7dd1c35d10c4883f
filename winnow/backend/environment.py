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

from winnow.core import WinnowError
from winnow.storage import state_folder


@dataclass(frozen=True)
class Environment:
    url: str
    token: str = field(repr=False)
    state: Path
    redis_url: str | None = field(default=None, repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def read(cls) -> Environment:
        url, token = (os.environ.get(name, "").strip() for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"))
        user, password = (os.environ.get(name, "") for name in ("BASIC_AUTH_USER", "BASIC_AUTH_PASS"))
        if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url):
            raise WinnowError("Set LABEL_STUDIO_URL to Label Studio's address, such as http://localhost:8080.")
        if not re.fullmatch(r"[!-~]+", token):
            raise WinnowError("Set LABEL_STUDIO_API_KEY to the token from Label Studio's Account & Settings page.")
        if bool(user) != bool(password):
            raise WinnowError("Set both BASIC_AUTH_USER and BASIC_AUTH_PASS, or neither.")
        login = (user, password) if user else None
        return cls(_base_address(url), token, state_folder(), os.environ.get("REDIS_URL") or None, login)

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


def _base_address(url: str) -> str:
    """Keeps a path prefix, but not the page that was open when the address was copied."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" + re.sub(r"/projects(/\d.*|/?)$", "", parts.path).rstrip("/")
