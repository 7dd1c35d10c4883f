"""Running an exported predict.py where Winnow and its heavy packages cannot be imported."""

import json
import subprocess
import sys

_ABSENT = ["torch", "transformers", "winnow", "regex", "scipy", "sklearn", "onnx", "safetensors", "pydantic"]
_BLOCK = f"import runpy, sys; sys.modules.update(dict.fromkeys({_ABSENT})); "
_AS_SCRIPT = "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
_AS_MODULE = (
    "sys.path.insert(0, sys.argv[1]); import json, predict; "
    "print(json.dumps(predict.Model(threads=1).predict(json.load(sys.stdin))))"
)


def _run(code, arguments, given):
    command = [sys.executable, "-I", "-B", "-W", "error", "-c", _BLOCK + code, *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, encoding="utf-8")


def run_script(folder, *arguments, given=""):
    return _run(_AS_SCRIPT, [folder / "predict.py", "--threads", 1, *arguments], given)


def imported_predictions(folder, texts):
    done = _run(_AS_MODULE, [folder], json.dumps(texts))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)
