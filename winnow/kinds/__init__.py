"""Everything that differs between spans, classes and translation."""

from winnow.kinds.base import Kind
from winnow.kinds.classes import CLASSES
from winnow.kinds.spans import SPANS
from winnow.kinds.translation import TRANSLATION

# By the type of a control's results, which is its tag in lower case.
KINDS: dict[str, Kind] = {
    "labels": SPANS,
    "choices": CLASSES,
    "taxonomy": CLASSES,
    "textarea": TRANSLATION,
    "hypertextlabels": SPANS,
    "paragraphlabels": SPANS,
    "rating": CLASSES,
}
