"""Which code a figure comes from."""

from __future__ import annotations

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The tables only present results, so changing them costs no checkpoint. The harness drives the live benchmarks.
_MEASURING = (
    "winnow/**/*.py",
    "benchmarks/*.py",
    "benchmarks/spectral/*.py",
    "benchmarks/handover/*.py",
    "benchmarks/yardstick/*.py",
    "tests/live/harness.py",
)
_PRESENTING = "benchmarks/report.py"


@dataclass(frozen=True)
class Code:
    """The product and the benchmarks, as they were at one moment."""

    root: Path
    digest: str
    commit: str | None
    dirty: bool

    @classmethod
    def read(cls, root: Path) -> Code:
        paths = [*(f":(glob){pattern}" for pattern in _MEASURING), f":(exclude){_PRESENTING}"]
        commit = _git(root, "rev-parse", "HEAD")
        return cls(root, _digest(root), commit, bool(_git(root, "status", "--porcelain", "--", *paths)))

    def stamp(self) -> dict[str, str | None]:
        """A server that a benchmark starts reads the files anew, so a change since that moment is recorded too."""
        if self.commit is None:
            return {"commit": None, "tree": "unknown"}
        tree = "dirty" if self.dirty else "clean" if _digest(self.root) == self.digest else "changed during the run"
        return {"commit": self.commit, "tree": tree}


def _digest(root: Path) -> str:
    paths = sorted({path for pattern in _MEASURING for path in root.glob(pattern)} - {root / _PRESENTING})
    return hashlib.sha256(repr([(str(p.relative_to(root)), p.read_bytes()) for p in paths]).encode()).hexdigest()[:16]


def _git(root: Path, *arguments: str) -> str | None:
    """None outside a clone."""
    if not (root / ".git").exists():
        return None
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout.strip()
