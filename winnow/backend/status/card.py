"""The model card of an exported folder."""

from datetime import date
from pathlib import Path

from winnow import __version__
from winnow.backend.status.report import Report
from winnow.export.markdown import code, escaped
from winnow.formats.studio.controls import Control

_ONNX = """
## Use without Winnow or torch

This needs only `predict.py` and `onnx-model/`, and Python 3.10 or later. The licences above apply to the encoders in
`onnx-model/` too.

```sh
pip install onnxruntime tokenizers
python THIS_FOLDER/predict.py texts.txt > predictions.jsonl
```

It reads one text a line in UTF-8, from standard input if no file is named. For each line it prints a JSON object with
`text`, `spans` or `classes`, `confidence`, and `result` in Label Studio's form. From Python, where a text may have
several lines:

```python
from predict import Model  # with THIS_FOLDER on the path

print(Model().predict(["A text."])[0])
```

Its arithmetic rounds differently from Winnow's, so a near tie may fall the other way. For a tagger on text with
separately encoded accents, `tokenizers<1` follows Winnow more closely.
"""


def model_card(
    status: Report,
    control: Control,
    base: str | None,
    count: int,
    retrained: bool,
    tuned: bool,
    companion: str | None = None,
    onnx: bool = False,
) -> str:
    last, kind = status.last, control.kind
    quality = "Not measured: too few of the project's randomly drawn tasks were labelled."
    if last and last.interval:
        low, high = last.interval
        quality = (
            f"{status.metric} {last.score:.1f} (95% interval {low:.1f} to {high:.1f}), on {last.evaluated} "
            "tasks that were drawn at random, labelled without suggestions and kept out of training."
        )
        if retrained:
            quality = (
                f"Not measured, since it learned from the evaluation tasks too. The project's last model had {quality}"
            )
    name = Path(base).name if base and Path(base).is_absolute() else base
    tuning = ", fine-tuned" * tuned
    origin = f"{code(name)}{tuning}. Its licence applies to `pretrained/`." if name else "Nothing pretrained."
    origin += f" Beside it stands {code(companion)}, whose licence applies to `companion/`." if companion else ""
    counts = ", ".join(f"{escaped(label)} {number:,}" for label, number in status.label_counts.items())
    return f"""# {escaped(str(status.title))}

A model of {kind}, exported by Winnow {__version__} on {date.today()} from a Label Studio project.
It fills the control {code(control.name)} of `label_config.xml`.

| | |
|---|---|
| Learned from | {count:,} annotated tasks of {status.tasks:,}{", and ticked phrases" * bool(status.phrases)} |
| Labels, with their uses in the project | {counts or "None"} |
| Built on | {origin} |
| Quality | {quality} |

## Use

```sh
winnow predict THIS_FOLDER texts.txt > predictions.json
```

```python
from winnow.api import load

print(load("THIS_FOLDER").predict(["A text."])[0])
```
{_ONNX * onnx}
## Limits

The tasks were chosen for being hard, so label counts say little about the pool. Expect lower quality on texts unlike
the project's. Confidences rank predictions, and are not calibrated. The folder may hold words of the project's texts.
"""
