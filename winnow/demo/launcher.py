"""A private Label Studio on this machine, for the demo, the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import WinnowError

LOOPBACK = "127.0.0.1"
_START_SECONDS = 600
QUIET_AND_LOCAL = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


@dataclass(frozen=True)
class Account:
    email: str
    password: str
    token: str


def find_label_studio() -> Path | None:
    """Where `make install` puts it, or else on the PATH."""
    beside = Path(sys.prefix).parent / ".venv-label-studio" / "bin" / "label-studio"
    found = shutil.which(beside) or shutil.which("label-studio")
    return Path(found) if found else None


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, preferred))
        except OSError:
            probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@contextmanager
def running_label_studio(
    folder: Path, account: Account, port: int, program: Path | None = None, database: Mapping[str, str] | None = None
) -> Iterator[LabelStudio]:
    """Its data stays in `folder`, and its output goes to a log there. `database` holds variables that name another."""
    program = program or find_label_studio()
    if program is None:
        raise WinnowError("Label Studio is not installed. Run `make demo` in Winnow's folder, or put it on the PATH.")
    folder.mkdir(parents=True, exist_ok=True)
    client = LabelStudio(f"http://{LOOPBACK}:{port}", account.token, pauses=())
    # Label Studio reads REDIS_URL and DJANGO_DB too, and must not find somebody's real ones.
    foreign = ("LABEL_STUDIO_", "HEARTEX_", "REDIS_", "DJANGO_", "POSTGRE_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | QUIET_AND_LOCAL
    variables |= {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "CACHE", "DATA")}
    variables |= {
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
        "LABEL_STUDIO_HOST": client.url,
        "LABEL_STUDIO_USERNAME": account.email,
        "LABEL_STUDIO_PASSWORD": account.password,
        "LABEL_STUDIO_USER_TOKEN": account.token,
        **(database or {}),
    }
    command = [program, "start", "--no-browser", "--enable-legacy-api-token", "--internal-host", LOOPBACK, "-p", port]
    log = folder / "label-studio.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        _wait_for(client, process, log)
        yield LabelStudio(client.url, account.token)
    finally:
        stop(process)


def stop(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _wait_for(client: LabelStudio, process: subprocess.Popen, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            client.whoami()
            return
        except LabelStudioError:
            time.sleep(0.5)
    raise WinnowError(f"Label Studio did not start. The end of {log}:\n{log.read_text(errors='replace')[-1500:]}")
