"""Hints, and the files of terms and descriptions."""

import gzip
import json

import pytest

from winnow.core.types import WinnowError
from winnow.formats.files.knowledge import load_knowledge
from winnow.formats.studio.config import parse_config
from winnow.settings import Settings

CONFIG = """<View><Text name="t" value="$text"/>
<Labels name="n" toName="t"><Label value="Person" alias="PER" HINT=" A human "/><Label value="LOC" hint="Where"/>
<Label value="Code"/></Labels>
<Taxonomy name="x" toName="t"><Choice value="A"><Choice value="Other" hint="Of A"/></Choice>
<Choice value="B"><Choice value="Other"/><Choice value="Bee"/></Choice></Taxonomy>
<Choices name="c" toName="t" value="$offer"/><TextArea name="w" toName="t"/></View>"""
NAMES, TREE, OWN, TRANSLATION = (parse_config(CONFIG, name) for name in "nxcw")


@pytest.fixture
def load(tmp_path):
    def load(content, key="terms", control=NAMES):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_knowledge(control, Settings(**{key: str(tmp_path / "file")}))

    return load


def found(knowledge, text):
    return [(text[match.start : match.end], match.label) for match in knowledge.terms.matches(text)]


def rule(*tokens):
    return json.dumps({"label": "LOC", "pattern": tokens})


def test_hints_describe_labels_and_leave_the_control_the_same():
    knowledge = load_knowledge(NAMES, Settings())
    assert (knowledge.names, knowledge.descriptions) == ({"PER": "Person"}, {"PER": "A human", "LOC": "Where"})
    assert load_knowledge(TREE, Settings()).descriptions == {"A > Other": "Of A"}
    other = parse_config(CONFIG.replace("Where", "A place"))
    assert (other, hash(other), other.identity) == (NAMES, hash(NAMES), NAMES.identity)


def test_a_tasks_own_labels_have_hints_too():
    offers = [[{"value": "a", "Hint": "First"}], [{"value": "a"}, {"value": "b"}]]
    control = OWN.with_labels_of({"data": {"offer": offer}} for offer in offers)
    assert load_knowledge(control, Settings()).descriptions == {"a": "First"}


def test_a_file_adds_to_the_hints_and_wins(load):
    knowledge = load('Description;Label\n"A town,\nor a land";loc\nAn id; code\n;Person\n', "descriptions")
    assert knowledge.descriptions == {"PER": "A human", "LOC": "A town, or a land", "Code": "An id"}


@pytest.mark.parametrize(
    "content",
    [
        'label,term,pattern\nPER,Zoë,\nCode,,"A\\d{1,3}"\n',
        "\ufeffOur terms\r\n\r\nTerm;Pattern;Label;Note\r\n Zoë ;; person ;x\r\n;;;\r\n;A\\d{1,3};CODE\r\n",
        "label\tterm\tpattern\nPerson\tZoë\nCode\t\tA\\d{1,3}".encode("utf-16"),
        "label,term\nper,Zoë\nCode,A12\n".encode("cp1252"),
        gzip.compress("label,term\nper,Zoë\nCode,A12\n".encode()),
        '{"label": "PER", "pattern": "Zoë"}\n\n{"Label": "code", "pattern": [{"text": {"regex": "^A\\\\d+$"}}]}',
    ],
    ids=range(6),
)
def test_however_a_list_was_saved(load, content):
    assert found(load(content), "Zoë has A12") == [("Zoë", "PER"), ("A12", "Code")]


@pytest.mark.parametrize(
    ("tokens", "text", "expected"),
    [
        ([{"lower": "new"}, {"LOWER": "york"}], "NEW york, New  York", ["NEW york", "New  York"]),
        ([{"ORTH": "bay"}, {"LOWER": "area"}], "bay Area, Bay area, BAY AREA", ["bay Area"]),
        ([{"LOWER": "e"}, {"ORTH": "-", "OP": "?"}, {"LOWER": {"IN": ["a", "b"]}}], "E-a e b e-c", ["E-a", "e b"]),
        ([{"LOWER": "gate"}, {"IS_DIGIT": True}], "Gate 12, gate 1a, gate12, agate 3", ["Gate 12"]),
        ([{"LIKE_NUM": True}, {"LOWER": "km"}], "1,200.5 km, ten KM, far km", ["1,200.5 km", "ten KM"]),
        ([{"IS_TITLE": True, "OP": "+"}, {"ORTH": "Street"}], "on Old Kent Street now", ["Old Kent Street"]),
        ([{"TEXT": {"REGEX": "^un.*"}}], "an unfair, funny test", ["unfair"]),
        ([{"LOWER": {"REGEX": "shire"}}], "in Yorkshires now", ["Yorkshires"]),
        ([{"TEXT": {"REGEX": r"^[A-Z]{2}-\d+$"}}], "AB-12 ABC-1", ["AB-12"]),
        ([{"LOWER": "to"}, {"IS_ALPHA": True, "LOWER": {"NOT_IN": ["be"]}}], "to be to 3 to Bern", ["to Bern"]),
        ([{"LOWER": "to"}, {"IS_DIGIT": False}], "to 3 to Bern", ["to Bern"]),
        ([{"LOWER": "to"}, {"LOWER": "be", "OP": "!"}], "to be to Bern", ["to Bern"]),
        ([{"LOWER": "isle"}, {}, {"IS_UPPER": True, "OP": "{2}"}], "Isle of A BC D", ["Isle of A BC"]),
    ],
)
def test_spacys_token_patterns(load, tokens, text, expected):
    assert found(load(rule(*tokens)), text) == [(words, "LOC") for words in expected]


def test_a_long_list_of_prodigys_patterns_counts_as_terms(load):
    knowledge = load("\n".join(rule({"lower": "gate"}, {"lower": str(number)}) for number in range(500)))
    assert [match.term for match in knowledge.terms.matches("Gate 499, gate 500")] == ["gate 499"]


def test_a_leaf_is_named_by_its_path_or_by_a_title_of_its_own(load):
    knowledge = load("label,term\nbee,hive\na > other,misc\n", control=TREE)
    assert found(knowledge, "hive misc") == [("hive", "B > Bee"), ("misc", "A > Other")]
    with pytest.raises(WinnowError, match="line 2: the label 'Other' may mean 'A > Other' or 'B > Other'"):
        load("label,term\nOther,misc\n", control=TREE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,term\nLOC,a\n\npersn,b", r"line 4: the control has no label 'persn'. Did you mean Person\?"),
        ("label,term\nzzz,b", "line 2: .* Choose from: Person, LOC, Code, PER"),
        ("label,term\nLOC,a\n,b", "line 3: the label is missing"),
        ("Paris,LOC\nRome,LOC", "line 1: a term list needs a first row"),
        ("Title\nlabel,name\nLOC,Rome", "line 2: a term list needs a first row"),
        ("label,term\n", "there is no term"),
        ("label,term\nLOC,Paris, Texas", "line 2: more cells"),
        ("label,pattern,note\nCode,\\d{1,3}", "line 2: .* Quote a cell"),
        ('label,term\nLOC,"a\nLOC,b"', "line 2: the term has several lines"),
        ("label,pattern\nCode,a\nCode,(a+)+b", "line 3: the pattern could take hours"),
        ("label,term\nLOC," + "a" * 201, "line 2: the term has more than 200"),
        ("label,pattern\nLOC," + "a" * 1001, "line 2: the pattern has more than 1,000"),
        ("label,pattern\n" + "LOC,a\n" * 101, "line 102: there are more than 100 patterns"),
        ("\n".join([rule(*[{"ORTH": {"IN": list("abcdefghij")}}] * 4)] * 21), "line 21: .* more than 200,000 terms"),
        (gzip.compress(b" " * 30_000_001), "more than 30 MB"),
        (rule({"ORTH": "a"}) + "\n{", "line 2: invalid JSON"),
        (rule({"lemma": "buy"}), "line 1: LEMMA is not supported.* List the word's forms"),
        (rule({"LOWER": {"FUZZY": "a"}}), "line 1: LOWER with FUZZY is not supported"),
        (rule({"LOWER": "a", "OP": "?"}), "line 1: the pattern matches the empty string"),
        (rule({"LOWER": "a", "OP": "x"}), "line 1: OP cannot be 'x'"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_list_is_refused_with_its_line(load, content, message):
    with pytest.raises(WinnowError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,text\nLOC,a", "line 1: the first row must name"),
        ("label,description\nLOC,a\nLOCC,b", r"line 3: .* Did you mean LOC\?"),
        ("label,description\nLOC,a\nloc,b", "line 3: 'LOC' has another description"),
    ],
)
def test_so_are_bad_descriptions(load, content, message):
    with pytest.raises(WinnowError, match=message):
        load(content, "descriptions")


def test_translation_takes_no_descriptions(load):
    with pytest.raises(WinnowError, match="descriptions is for spans and classes"):
        load("source,target\na,b", "descriptions", TRANSLATION)


@pytest.mark.parametrize(
    "content",
    [
        "source,target\nsales tax,Umsatzsteuer\nkey,Schlüssel\nkey,Taste\n",
        "Our glossary;\r\n;\r\nTARGET;Source\r\nUmsatzsteuer; sales tax\r\n;\r\nSchlüssel;key\r\nTaste;key\r\n",
        "Term\tTranslation\tSource\nsales tax\tUmsatzsteuer\tlaw\nkey\tSchlu\u0308ssel\t\nkey\tTaste\t\n",
        "Source term,Target term\nsales tax,Umsatzsteuer\nSource term,Target term\nkey,Schlüssel\nkey,Taste",
    ],
)
def test_a_glossary_as_people_save_it(load, content):
    knowledge = load(content, control=TRANSLATION)
    matches = knowledge.glossary.matches("The Sales Tax key is a source term.")
    assert [(match.start, match.label) for match in matches] == [(4, "Umsatzsteuer"), (14, "Schlüssel"), (14, "Taste")]
    assert not knowledge.has_answers


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dog,Hund\nsource,Quelle\n", "names the columns source and target"),
        ("English,German\ndog,Hund\n", "in place of the languages"),
        ("label,term\nLOC,Paris\n", "names the columns source and target"),
        ("source,target\ndog,Hund\ncat,\n", "line 3.*'cat' has no target"),
        ("source,target\n,Hund\n", "line 2.*'Hund' has no source"),
        ('source,target\ndog,"Hund\nKöter"\n', "line 2.*several lines"),
        ("source,target\ndog,Hund,Köter\n", "line 2.*more cells"),
        ("source,target\n", "no term in it"),
        ("English,Translation,Source\ndog,Hund,manual\n", "in place of the languages"),
        ("source,target,target_language\ndog,Hund,de\ndog,chien,fr\n", "line 3.*is fr here, and de above"),
    ],
)
def test_a_bad_glossary_is_refused_with_the_cause(load, content, message):
    with pytest.raises(WinnowError, match=message):
        load(content, control=TRANSLATION)


@pytest.mark.parametrize(
    ("content", "found"),
    [
        ("source,target\nInvoice,Faktura\nApple,Apple\nIT,EDV", ["Faktura"]),
        ("source,target\nApple,Firma\ninvoice,Faktura; Beleg", ["Faktura", "Beleg"]),
        ("source,target\ninvoice,Soll&amp;Haben", ["Soll&amp;Haben"]),
        ("source,target,status\ninvoice,Zettel,Forbidden\ninvoice,Faktura,approved", ["Faktura"]),
        ("source,target,forbidden\ninvoice,Zettel,TRUE\ninvoice,Faktura,false", ["Faktura"]),
        ("target,source,language\nFaktura,invoice,DE\nBeleg,invoice,de", ["Faktura", "Beleg"]),
    ],
)
def test_a_glossary_means_what_a_term_base_means(load, content, found):
    matches = load(content, control=TRANSLATION).glossary.matches("Is it the invoice for an apple?")
    assert [match.label for match in matches] == found


def test_beside_a_translation_the_file_serves_the_control_that_it_fits(tmp_path):
    def served(content, **settings):
        (tmp_path / "file").write_text(content)
        settings = Settings(terms=str(tmp_path / "file"), **settings)
        each = [load_knowledge(control, settings, NAMES) for control in (NAMES, TRANSLATION)]
        return [(bool(own.terms), bool(own.glossary)) for own in each]

    assert served("source,target\ndog,Hund", languages="en-de") == [(False, False), (False, True)]
    assert served("label,term,translation\nLOC,Rome,Rom", languages="en-de") == [(True, False), (False, False)]
    with pytest.raises(WinnowError, match="label and term"):
        served("source,target\ndog,Hund")
