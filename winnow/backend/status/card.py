"""The model card of an exported folder."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from winnow import __version__
from winnow.backend.status.report import Report
from winnow.export.markdown import code, escaped
from winnow.export.portable import Description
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


class Part(NamedTuple):
    """One control's model."""

    status: Report
    control: Control
    saved: Description
    base: str | None
    companion: str | None
    tasks: int  # that it learned from
    tuned: bool


def _table(part: Part, retrained: bool) -> str:
    status, _, saved, base, companion, count, tuned = part
    last = status.last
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
    own, other = f"`{saved.pretrained_in}/`", f"`{saved.companion_in}/`"
    origin = f"{code(name)}{tuning}. Its licence applies to {own}." if name else "Nothing pretrained."
    origin += f" Beside it stands {code(companion)}, whose licence applies to {other}." if companion else ""
    counts = ", ".join(f"{escaped(label)} {number:,}" for label, number in status.label_counts.items())
    return f"""| | |
|---|---|
| Learned from | {count:,} annotated tasks of {status.tasks:,}{", and ticked phrases" * bool(status.tick_counts)} |
| Labels, with their uses in the project | {counts or "None"} |
| Built on | {origin} |
| Quality | {quality} |"""


def _other(part: Part, first: Control, retrained: bool) -> str:
    control = part.control
    reach = "Its answers are in `result`."
    if control.source.paths != first.source.paths:
        reach = (
            f"It reads {code(control.source.field.strip())}, so it answers only in `winnow predict`, on whole tasks."
        )
    return f"\n\n## The control {code(control.name)}\n\nA model of {control.kind}. {reach}\n\n{_table(part, retrained)}"


def model_card(parts: Sequence[Part], retrained: bool, onnx: bool) -> str:
    first, *others = parts
    return f"""# {escaped(str(first.status.title))}

A model of {first.control.kind}, exported by Winnow {__version__} on {date.today()} from a Label Studio project.
It fills the control {code(first.control.name)} of `label_config.xml`.

{_table(first, retrained)}{"".join(_other(part, first.control, retrained) for part in others)}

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
