import re
from pathlib import Path

import pytest

from winnow import kinds
from winnow.backend.state.folder import with_local_files
from winnow.core import storage
from winnow.core.types import WinnowError
from winnow.settings import Settings, parse_assignments, parse_settings


@pytest.mark.parametrize("given", [None, "", " ", "null", "{}", {}])
def test_nothing_means_the_defaults(given):
    assert parse_settings(given) == Settings()


def test_typed_values_are_understood():
    expected = Settings(strategy="least-confidence", retrain_every=5)
    assert parse_settings('{"Strategy": "Least_Confidence", "retrain-every": "5"}') == expected
    assert parse_assignments(["strategy=least-confidence", "retrain_every=5"]) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stratgy": "margin"}, "Did you mean strategy"),
        ({"filter": "siamse"}, "Did you mean siamese"),
        ({"queue_size": 5}, "queue_size cannot be 5"),
        ("strategy=margin", "JSON object"),
    ],
)
def test_a_mistake_names_its_fix(given, message):
    with pytest.raises(WinnowError, match=message):
        parse_settings(given)


PAIRS = {
    "en-de": ["en-de", "EN-DE", "en-DE", "EN > de", "en->de", "en - de", "en/de"],
    "eng-deu_Latn": ["eng-deu_Latn", "eng-deu-Latn"],
    "en-romance": ["en-ROMANCE"],
    "es-ar": ["es-ar", "ES-AR", "es > AR"],
    "pt_BR-en": ["pt_BR-en", "pt-BR-en", "pt-br-en", "PT-BR-EN", "pt-BR > en"],
    "en-pt_BR": ["en-pt-BR", "en > pt-BR", "en > pt-br"],
    "en_US-de_DE": ["en-US-de-DE"],
    "zh_Hans-es_419": ["zh-Hans-es-419"],
    "pt>br": ["pt > br", "pt>br"],
}


@pytest.mark.parametrize("pair", PAIRS)
def test_a_language_pair_is_read_with_its_regions(pair):
    assert {parse_settings({"languages": given}).languages for given in [pair, *PAIRS[pair]]} == {pair}


@pytest.mark.parametrize(
    "given",
    ["pt-BR", "pt-br", "PT-BR", "en-US", "en-UK", "zh-CN", "zh-Hans", "zh-hant", "zh_Hans-CN", "fr-CA", "de-DE"],
)
def test_one_language_with_its_region_is_no_pair(given):
    with pytest.raises(WinnowError, match=f"not a pair.* or {given[:2].lower()}-(en|de)"):
        kinds.TRANSLATION.check(parse_settings({"languages": given}).changed(beam=2))


@pytest.mark.parametrize("given", ["en", "en-de-fr", "es-ar-en", "en > de > fr", "en-", "../x > en"])
def test_an_unclear_language_pair_is_refused(given):
    with pytest.raises(WinnowError, match="such as en-de"):
        parse_settings({"languages": given})


def test_a_project_names_only_files_that_the_operator_put_there(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "pairs.tsv").touch()
    (tmp_path / "secret.tsv").touch()
    assert with_local_files(Settings(pairs="pairs.tsv"), tmp_path).pairs == str(tmp_path / "files" / "pairs.tsv")
    assert with_local_files(Settings(encoder="some/model"), tmp_path).encoder == "some/model"
    for key in ("pairs", "vectors", "encoder"):
        for path in ("../secret.tsv", str(tmp_path / "secret.tsv"), ".."):
            with pytest.raises(WinnowError, match="cannot be a path"):
                with_local_files(Settings(**{key: path}), tmp_path)


def test_the_manual_lists_every_setting_with_its_default():
    manual = (Path(__file__).parent.parent / "docs" / "reference.md").read_text()
    listed = dict(re.findall(r"^\| `([a-z_]+)` \| ?`?([^|` ]*)`? \|", manual, re.MULTILINE))
    assert listed == {key: "" if value is None else str(value) for key, value in Settings().model_dump().items()}


def test_state_from_a_newer_release_is_refused_and_damage_is_named(tmp_path):
    (tmp_path / "state").write_text('{"format": 99}')
    with pytest.raises(WinnowError, match="newer Winnow"):
        storage.read_json(tmp_path / "state")
    (tmp_path / "state").write_text('{"format": 1, "que')
    for read in (storage.read_json, storage.read_snapshots):
        with pytest.raises(storage.DamagedFile):
            read(tmp_path / "state")
