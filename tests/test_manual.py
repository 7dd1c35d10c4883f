"""The manual agrees with the product and with the benchmarks' results."""

import re
import shlex

import pytest

from benchmarks import report
from benchmarks.common import RESULTS, ROOT
from winnow.cli import main

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("benchmarks/*.md"))]


def named(page):
    return str(page.relative_to(ROOT))


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) < 8000


@pytest.mark.parametrize("page", report.PAGES, ids=named)
def test_the_tables_hold_the_recorded_results(page):
    assert report.TABLE.search(page.read_text())
    assert report.page(page) == page.read_text()
    assert "Not measured" not in page.read_text()


def test_each_result_is_shown_with_its_commit():
    shown = "".join(page.read_text() for page in report.PAGES)
    assert [path.stem for path in RESULTS.glob("*.json") if report.source(path.stem) not in shown] == []


def test_the_source_names_only_pages_that_exist():
    for source in [*ROOT.glob("winnow/**/*.py"), *ROOT.glob("benchmarks/**/*.py"), ROOT / "docker" / "compose.yaml"]:
        for page in re.findall(r"\b(?:docs|benchmarks)/[\w-]+\.md", source.read_text()):
            assert (ROOT / page).exists(), source


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_command_and_option_exists_and_each_command_is_shown():
    shown = set()
    for page in MANUAL:
        for line in re.findall(r"(?:^|`|exec winnow )winnow ([a-z][^`#\n]*)", page.read_text(), re.MULTILINE):
            name, *words = shlex.split(re.sub(r"[][]", "", line))
            options = {option for parameter in main.commands[name].params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= options, line
            shown.add(name)
    assert shown == set(main.commands)
