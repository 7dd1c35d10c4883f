"""The status pages: a list of projects, and a page for each. They load nothing from elsewhere."""

import base64
import hashlib
import re
import time
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from winnow.backend.status import attention, sentences
from winnow.backend.status.chart import chart
from winnow.backend.status.report import Report
from winnow.backend.studio import tab
from winnow.backend.studio.client import data_page

_SCRIPT = (files(__package__) / "templates" / "renew.js").read_text("utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'; connect-src 'self'"
_PLACES = {"failed": 0, "not running": 1, "disconnected": 3}


def render(statuses: Sequence[Report], label_studio: str) -> str:
    """The list, which is served at /status."""
    ordered = sorted(statuses, key=lambda status: _PLACES.get(status.state, 2))
    return _templates().get_template("projects.html").render(projects=ordered, label_studio=label_studio)


def render_project(status: Report, label_studio: str) -> str:
    """For /status/ID."""
    tasks = data_page(label_studio, status.project)
    return _templates().get_template("project.html").render(p=status, label_studio=label_studio, tasks_page=tasks)


def render_unknown(name: str) -> str:
    return _templates().get_template("unknown.html").render(name=name)


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"number": "{:,}".format, "ago": _ago, "share_done": _share_done, "commands": _commands}
    templates.globals |= {"say": sentences, "concerns": attention.concerns, "chart": chart, "data_page": data_page}
    templates.globals |= {"script": Markup(_SCRIPT), "disputes_tab": tab.DISPUTES}
    return templates


def _commands(sentence: str) -> Markup:
    """A sentence for a terminal, with Winnow's commands set as code."""
    return Markup(re.sub(r"`(winnow [^`]*|--[a-z][^`]*)`", r"<code>\1</code>", str(escape(sentence))))


def _ago(moment: float) -> str:
    minutes = max(0, time.time() - moment) / 60
    if minutes < 1:
        return "just now"
    return f"{minutes:.0f} min ago" if minutes < 120 else f"{minutes / 60:.0f} hours ago"


def _share_done(activity: str) -> float | None:
    """From "Training: 40%" or "Scoring texts: 1,200 of 3,000"."""
    if found := re.search(r"(\d+)%$|([\d,]+) of ([\d,]+)( MB)?$", activity):
        done, whole = (float(part.replace(",", "")) for part in (found[1] or found[2], found[3] or "100"))
        return min(1.0, done / max(whole, 1))
    return None
