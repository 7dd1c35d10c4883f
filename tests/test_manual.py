"""The manual agrees with the product and with the benchmarks' results."""

import re
import shlex

import pytest

from benchmarks import report
from benchmarks.common import ROOT
from winnow.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_tables_hold_the_recorded_results():
    assert report.page() == report.PAGE.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_command_and_option_exists_and_each_command_is_shown():
    shown = set()
    for page in PAGES:
        for line in re.findall(r"(?:^|`|exec winnow )winnow ([a-z][^`#\n]*)", page.read_text(), re.MULTILINE):
            name, *words = shlex.split(re.sub(r"[][]", "", line))
            options = {option for parameter in main.commands[name].params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= options, line
            shown.add(name)
    assert shown == set(main.commands)
