"""Exits with 0 if `winnow serve` answers on the port given or, without a port, if a worker is alive."""

import os
import sys
import time
from pathlib import Path

import requests


def is_healthy(port: str | None) -> bool:
    if port is None:
        return time.time() < Path(os.environ["WINNOW_STATE_DIR"], "worker-alive").stat().st_mtime + 60
    session = requests.Session()
    session.trust_env = False  # no proxy
    session.auth = (os.environb.get(b"BASIC_AUTH_USER", b""), os.environb.get(b"BASIC_AUTH_PASS", b""))
    return session.get(f"http://127.0.0.1:{port}/health", timeout=5).ok


if __name__ == "__main__":
    sys.exit(not is_healthy(sys.argv[1] if sys.argv[1:] else None))
