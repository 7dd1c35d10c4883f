"""Labels that stand inside the texts themselves. No reader takes them out, so a remark says that they are there."""

import re
from collections.abc import Sequence

_LOOKED_AT = 2000  # texts, and characters of each
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "@": "at signs"}
_MARKUP = re.compile(
    r"""__label__\w+ | \w[/|_][BI]-\w+ | <START:\w+> | <ENAMEX\b | <(?-i:[A-Z]{3,})>(?=[^<]{1,80}</) | <\?xml
    | \]\((?-i:[A-Za-z_]+)\) | ['"](?:entities|cats)['"]:""",
    re.IGNORECASE | re.VERBOSE,
)
_CLASS = re.compile(r"[\w+-]+(?: [\w+-]+){0,2}")


def remarks(texts: Sequence[str]) -> list[str]:
    texts = [text.strip() for text in texts[:_LOOKED_AT]]
    for separator, called in _SEPARATORS.items():
        parted = [text.split(separator) for text in texts if separator in text and "\n" not in text]
        if 2 * len(parted) > len(texts) and (separator == "\t" or _has_classes(parted, 0) or _has_classes(parted, -1)):
            fix = "If they part columns, save the file as a table that starts with their names: label and text."
            return [f"Each line is one text, with its {called}. {fix}"]
    marks = [found[0] for text in texts if (found := _MARKUP.search(text[:_LOOKED_AT]))]
    if 5 * len(marks) >= len(texts) > 0:
        return [f"{marks[0]!r} looks like an annotation, but is read as part of its text. Convert the file to a table."]
    return []


def _has_classes(rows: Sequence[Sequence[str]], column: int) -> bool:
    cells = [row[column].strip(' "') for row in rows]
    return 1 < len(set(cells)) <= 0.7 * len(cells) and all(map(_CLASS.fullmatch, cells))
