"""Each parser on any bytes: it may refuse them with a message, and do nothing else.

`python -m tests.formats.fuzzing PARSER -max_total_time=600` runs one under atheris, which pip installs.
"""

import gzip
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["winnow"]):
        import winnow.formats.files.resources  # noqa: F401 (and with it every other parser)

from winnow.core import segments
from winnow.core.types import WinnowError, silent
from winnow.formats.files.datasets import read_dataset
from winnow.formats.files.knowledge import load_knowledge
from winnow.formats.files.resources import read_pairs, read_parallel, read_vectors
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.settings import Settings, parse_settings

CONFIG = """<View><Labels name="n" toName="t" value="$offer"><Label value="A" alias="a"/><Label value="B"/></Labels>
<Taxonomy name="x" toName="t,u" maxUsages="1"><Choice value="p"><Choice value="q"/></Choice></Taxonomy>
<Choices name="c" toName="t" choice="multiple" visibleWhen="x"><Choice value="A"/></Choices>
<TextArea name="w" toName="t"/><Text name="t" value="$text"/>
<Text name="u" value="At $a.b[0]" valueType="text"/></View>"""
CONTROLS = [parse_config(CONFIG, control) for control in "nxcw"]
SPAN = {"start": 0, "end": 5, "text": "Anna,", "labels": ["B"]}
VALUES = [SPAN, {"taxonomy": [["p", "q"]]}, {"choices": ["A"]}, {"text": ["Hola. Sí."]}]
RESULT = [
    {"from_name": y.name, "to_name": "t", "type": y.type, "value": v} for y, v in zip(CONTROLS, VALUES, strict=True)
]
DATA = {"text": "Anna, (go). On", "offer": [{"value": "C", "children": []}], "a": {"b": [1]}}
TASK = {"id": 1, "data": DATA, "annotations": [{"result": RESULT, "ground_truth": False}, {"result": RESULT[:1]}]}
TASK["predictions"] = [{"result": RESULT, "model_version": "v"}, {"result": []}, 7]
FLAT = [
    {"id": 1, "text": "Anna, go", "n": [SPAN], "annotation_id": 1},
    {"id": "2", "text": "b", "label": [[0, 1, "B"]]},
]


def dataset(path):
    for control in (None, *CONTROLS):
        with suppress(WinnowError):
            found = read_dataset(path, control, prelabels=None)
            for example in found.tasks.labelled:
                json.dumps(write_result(example.answer, example.text, found.control, found.data.get(example.id)))


def config(path):
    for control in (None, "x"):
        with suppress(WinnowError):
            read_tasks([TASK], parse_config(path.read_text("utf-8", "replace"), control).with_labels_of([TASK]))


def resources(path):
    for read in (read_pairs, read_vectors, lambda path: read_parallel(path, silent)):
        with suppress(WinnowError):
            read(path)


def knowledge(path):
    for key in ("terms", "descriptions"):
        with suppress(WinnowError):
            if terms := load_knowledge(CONTROLS[0], Settings(**{key: str(path)})).terms:
                terms.matches(DATA["text"])


def settings(path):
    with suppress(WinnowError):
        parse_settings(path.read_text("utf-8", "replace")).model_dump_json()


def sentences(path):
    source, _, target = path.read_text("utf-8", "replace").partition("|")
    assert "".join(segments.pieces(source)) == source
    segments.aligned(source, target)


TOKENS = [{"lower": {"IN": ["go"]}, "OP": "?"}, {"TEXT": {"REGEX": "^A.+$"}}, {"IS_PUNCT": True}]
RULES = [{"label": "a", "pattern": pattern} for pattern in ("Anna", TOKENS, [{"ORTH": "On"}, TOKENS[0]])]
CELL = json.dumps([SPAN]).replace('"', '""')
OF_TOOLS = [
    [{"text": "Anna, go", "spans": [SPAN], "answer": "accept", "_view_id": "ner"}, {"text": "b", "answer": "ignore"}],
    [{"text": "a", "label": "A", "answer": "reject"}, {"text": "a", "label": "B", "answer": "accept"}],
    [{"text": "a", "options": [{"id": 1, "text": "A"}], "accept": [1], "config": {"choice_style": "multiple"}}],
    [{"text": "a", "entities": [{"start_offset": 0, "end_offset": 1, "label": "B"}], "cats": []}],
    {"annotations": [["a", {"cats": {"A": 1, "B": 0.2}}], None, ["b", []]]},
    [{"text": "a b", "ner_tags": "B-B O"}, {"text": "b", "annotations": {"entities": [[0, 1, "B"]]}}],
    {"text": {"0": "a"}, "label": ["A"], "data": []},
    [{"id": 1, "tokens": ["a", " "], "ner_tags": ["B-B", "O"]}, {"tokens": ["b"]}],
    [{"d": [{"text": "a"}], "id": 1, "n": [SPAN | {"startOffset": 0}], "annotator": 1, "annotation_id": 1}],
]
# The function, the file's name, and inputs to start from.
PARSERS = {
    "json": (dataset, "a.json", [json.dumps([TASK]), json.dumps(FLAT), '{"text": "a"}\n"b"']),
    "tools": (dataset, "a.json", list(map(json.dumps, OF_TOOLS))),
    "table": (
        dataset,
        "a.csv",
        [
            'Title\nlabel;Text\nA;"x ""y"""\n',
            f'id,annotation_id,n,text\n1,1,"{CELL}","Anna, go"\n',
            "source\ttarget\na\tb",
            "Sentence #,Word,Tag\n1,a,B-B\n,b,O\n2,c,\n",
            "tokens|tags\n['a' 'b']|['B-B' 'O']\n",
            "text,label\na,A#B\nb,A\nc,NA\n",
            'text\tlabel\n"a\nb"\t[{"start":0,"end":1,"label":"B"}]\n"c\tA\n',
            'annotation_id,a,offer,c\n1,"{""b"":[1]}","[{""value"":""C""}]",A\n',
        ],
    ),
    "conll": (
        dataset,
        "a.conll",
        [
            "-DOCSTART- O\n\n# a = b\nAnna B-B\n# O\n\nx S-a\n",
            "1-2\tab\t_\n1\ta\tB-B\n2\tb\tO\n",
            "o\ta\nb_B\tb",
            "a -X- _ B-B c",
            "a\tB\n \tO\nb\tB\nc\tB",
        ],
    ),
    "text": (dataset, "a", ["One line\r\nTwo".encode("utf-16"), gzip.compress(b"a O\nb B-B\n", mtime=0), b"caf\xe9"]),
    "config": (config, "a.xml", [CONFIG]),
    "resources": (resources, "a.tsv", ["a\tb\tscore\nx\ty\t4,5\n", "2 2\nthe 0.5 -1\n", "source\ttarget\na\tb"]),
    "knowledge": (
        knowledge,
        "a",
        ["label,term,pattern,description\nA,Anna,,x\nB,,(?i)g[aeo]{1}|(On)+,y\n", "\n".join(map(json.dumps, RULES))],
    ),
    "settings": (
        settings,
        "a",
        ['{"Strategy": "bald", "languages": "en-de", "beam": "2", "prefix": "a", "threshold": 1e3}'],
    ),
    "sentences": (sentences, "a", ["Dr. Lee left. 好。" + "very " * 90 + "long|Uno. Dos! Tres"]),
}


def parse(name, data, folder):
    read, file, _ = PARSERS[name]
    (folder / file).write_bytes(data if isinstance(data, bytes) else data.encode())
    read(folder / file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as corpus:
        parser = sys.argv.pop(1)
        for number, seed in enumerate(PARSERS[parser][2]):
            Path(corpus, str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
        atheris.Setup([*sys.argv, corpus], lambda data: parse(parser, data, Path(scratch)))
        atheris.Fuzz()
