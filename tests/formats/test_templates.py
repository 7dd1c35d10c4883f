"""The manual's table, held to the templates of the installed Label Studio."""

import re
from pathlib import Path

import pytest
import yaml

from tests.live.conftest import required
from winnow.core.types import WinnowError
from winnow.demo.launcher import find_label_studio
from winnow.formats.studio.forms import served_form
from winnow.formats.studio.omissions import not_served
from winnow.settings import Settings

TABLE = (Path(__file__).parents[2] / "docs" / "templates.md").read_text()
VERDICTS = {
    title.removesuffix(" (with `languages`)"): verdict
    for verdict, titles in re.findall(r"^\| ((?:Served|Refused).*?) \| (.*) \|$", TABLE, re.MULTILINE)
    for title in titles.split(", ")
}
TEXT_GROUPS = ("Natural Language Processing", "Conversational AI", "Generative AI", "Structured Data Parsing")
SAID = {
    "Served": "^$",
    "Served in part: no relations": "relations",
    "Served in part: not every control": "The .* control",
    "Served in part: reads one text, without the question, candidates or media": "reads only the|does not read what",
    "Refused: free text": "free text|not as a summary",
    "Refused: rankings and comparisons": "(Pairwise|Ranker) control .* not supported",
    "Refused: no text tag": "labels (Pdf|Table), which is not supported",
}


@pytest.fixture(scope="module")
def templates():
    """Those of the groups for text, and any other in which a control points to a text."""
    installed = required(find_label_studio(), "Label Studio").resolve().parents[1]
    found = {}
    for path in installed.glob("lib/*/site-packages/label_studio/annotation_templates/*/*/config.yml"):
        template = yaml.safe_load(path.read_text())
        config = template["config"].strip()
        config = (path.parents[2] / config).read_text() if config.endswith(".xml") else config
        texts = re.findall(r'<(?:Text|HyperText|Paragraphs)\s[^>]*?\bname="(\w+)"', config)
        is_for_text = template["group"] in TEXT_GROUPS or any(f'toName="{name}' in config for name in texts)
        if is_for_text and template["type"] == "community":
            found[template["title"]] = config
    return found


def test_the_table_has_every_template_for_text(templates):
    assert sorted(VERDICTS) == sorted(templates)


@pytest.mark.parametrize("title", VERDICTS)
def test_each_template_fares_as_the_table_says(templates, title):
    config, verdict = templates[title], VERDICTS[title]
    settings = Settings(languages="en-es") if f"{title} (with `languages`)" in TABLE else Settings()
    if verdict.startswith("Refused"):
        with pytest.raises(WinnowError, match=SAID[verdict]):
            served_form(config, settings, unset_means_all=True).check(settings)
        return
    form = served_form(config, settings, unset_means_all=True)
    form.check(settings)
    assert not form.left_out
    related = {"annotations": [{"result": [{"type": "relation"}]}]}  # the template for coreference has no tag for them
    assert re.search(SAID[verdict], " ".join(not_served(config, form.controls, [related] * ("Coreference" in title))))
