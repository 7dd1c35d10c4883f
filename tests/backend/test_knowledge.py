"""A project's terms and descriptions: taking them along, and the last good file."""

from types import SimpleNamespace

import pytest

from winnow.backend.project import carrying, knowledge
from winnow.backend.project.knowledge import project_knowledge, stored_knowledge
from winnow.backend.state.folder import ProjectFolder, with_local_files
from winnow.core.types import WinnowError
from winnow.formats.studio.config import parse_config
from winnow.settings import KNOWLEDGE_FILES, Settings

CONFIG = """<View><Text name="t" value="$text"/>
<Labels name="n" toName="t"><Label value="PER"/><Label value="LOC"/></Labels></View>"""
CONTROL, GOOD, BAD = parse_config(CONFIG), "label,term\nLOC,Paris\nPER,Anna\n", "label,term\nLOC,Rome\nLOK,Bern\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "state" / "files").mkdir(parents=True)
    (tmp_path / "state" / "files" / "my.csv").write_text(GOOD)
    return ProjectFolder(tmp_path / "state", 7)


def gather(folder, control=CONTROL, **settings):
    return project_knowledge(SimpleNamespace(folder=folder, settings=Settings(**settings)), control)


def found(known):
    return [match.term for match in known.terms.matches("Anna, Paris, Rome")] if known.terms else None


def take(folder, control=CONTROL, **settings):
    with carrying.files_taken_along(folder, control, Settings(**settings), KNOWLEDGE_FILES) as (stored, _):
        return stored


def files(folder):
    return {path.name: path.read_text() for path in (folder.state / "files").iterdir()}


def test_the_last_good_file_outlives_a_bad_one_and_a_restart(folder):
    good, file = gather(folder, terms="my.csv"), folder.state / "files" / "my.csv"
    assert (found(good.knowledge), good.problems) == (["Anna", "Paris"], [])
    file.write_text(BAD)
    knowledge._readings.clear()
    for name, problem in [("my.csv", "my.csv, line 3: the control has no label"), ("gone.csv", "gone.csv is not in")]:
        now = gather(folder, terms=name)
        assert (found(now.knowledge), now.digest) == (["Anna", "Paris"], good.digest)
        assert problem in now.problems[0] and "the last good file is used" in now.problems[0]
        assert found(stored_knowledge(folder, CONTROL, Settings(terms=name))) == ["Anna", "Paris"]
    assert found(gather(folder).knowledge) is None
    again = gather(folder, terms="my.csv")
    assert found(again.knowledge) is None and "last good" not in again.problems[0]


def test_it_also_outlives_one_of_its_labels(folder):
    gather(folder, terms="my.csv")
    now = gather(folder, parse_config(CONFIG.replace("PER", "ORG")), terms="my.csv")
    assert found(now.knowledge) == ["Paris"] and "line 3" in now.problems[0]


def test_the_digest_follows_what_is_known_and_a_file_is_parsed_once(folder):
    first, file = gather(folder, terms="my.csv"), folder.state / "files" / "my.csv"
    file.write_text(GOOD)
    second = gather(folder, terms="my.csv", seed=3)
    assert second.digest == first.digest and second.knowledge.terms is first.knowledge.terms
    hinted = gather(folder, parse_config(CONFIG.replace('"PER"', '"PER" hint="Who"')), terms="my.csv")
    file.write_text(GOOD.replace("Anna", "Rome"))
    assert len({first.digest, hinted.digest, gather(folder, terms="my.csv").digest}) == 3
    assert gather(folder).digest is None


def test_a_slow_pattern_becomes_a_problem(folder):
    (folder.state / "files" / "my.csv").write_text("label,pattern\nLOC,<>(?:-|--)+$")
    known = gather(folder, terms="my.csv")
    assert known.knowledge.terms.matches("<>" + "-" * 80 + "!") == ()
    assert known.problems == gather(folder, terms="my.csv").problems
    assert known.problems[0].startswith("my.csv, line 2: the pattern is too slow")


def test_an_answer_to_predict_writes_nothing(folder):
    assert found(stored_knowledge(folder, CONTROL, Settings(terms="my.csv"))) == ["Anna", "Paris"]
    assert not folder.path.exists()


@pytest.mark.parametrize("key", KNOWLEDGE_FILES)
def test_a_setting_may_name_a_missing_file_but_no_path(folder, key):
    assert with_local_files(Settings(**{key: "gone.csv"}), folder.state) == Settings(**{key: "gone.csv"})
    with pytest.raises(WinnowError, match="cannot be a path"):
        with_local_files(Settings(**{key: "../files/my.csv"}), folder.state)
    assert "cannot be a path" in gather(folder, **{key: "../files/my.csv"}).problems[0]


def test_each_project_gets_its_own_copy(folder, tmp_path):
    assert take(folder, terms="my.csv").terms == "my.csv"
    names = []
    for project, term in [(7, "Anna"), (8, "Paris"), (7, "Rome")]:
        (tmp_path / "my (1).csv").write_text(f"label,term\nLOC,{term}")
        names.append(take(ProjectFolder(folder.state, project), terms="my (1).csv").terms)
    assert [found(gather(folder, terms=name).knowledge) for name in names] == [["Rome"], ["Paris"], ["Rome"]]


def test_a_failure_changes_nothing(folder, tmp_path):
    (tmp_path / "a.csv").write_text(GOOD)
    (tmp_path / "d.csv").write_text("label,description\nLOC,A place")
    take(folder, terms="a.csv")
    before, both = files(folder), Settings(terms="a.csv", descriptions="d.csv")
    for content, message in [(BAD, "a.csv, line 3"), (GOOD + "LOC,Rome", "refused")]:
        (tmp_path / "a.csv").write_text(content)
        with (
            pytest.raises(WinnowError, match=message),
            carrying.files_taken_along(folder, CONTROL, both, KNOWLEDGE_FILES),
        ):
            raise WinnowError("refused")
        assert files(folder) == before
    with pytest.raises(WinnowError, match=r"There is no file b\.csv"):
        take(folder, terms="b.csv")


def test_only_the_operators_own_settings_reach_outside(folder, tmp_path):
    (tmp_path / "a.csv").write_text(GOOD)
    with carrying.files_taken_along(folder, CONTROL, Settings(terms="a.csv"), own=()) as (settings, copied):
        assert (settings.terms, copied, list(files(folder))) == ("a.csv", False, ["my.csv"])


def test_labels_that_come_from_tasks_are_not_yet_known(folder, tmp_path):
    (tmp_path / "a.csv").write_text(BAD)
    control = parse_config(CONFIG.replace('name="n"', 'name="n" value="$offer"'))
    assert take(folder, control, terms="a.csv").terms == "project-7-terms-a.csv"


def test_the_demo_refuses_a_bad_file_before_it_starts(winnow, tmp_path, monkeypatch):
    monkeypatch.setattr("winnow.cli.live.prepare_service", lambda: None)
    (tmp_path / "a.csv").write_text(BAD)
    result = winnow("demo", "--set", "terms=a.csv")
    assert result.exit_code and "a.csv, line 3" in result.output and "Starting" not in result.output
