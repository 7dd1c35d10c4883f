"""Telling whether a pool is in a language that the English encoders do not know."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

_SAMPLE, _CHARACTERS = 200, 400
_CONFIDENT = 0.9
_FOREIGN_SHARE = 0.3
_FEWEST = 3
# Names, addresses and codes say nothing of the language, and mislead the identifier.
_PLAIN_WORD = regex.compile(r"(?<![\S--\p{P}]|[@#/._-])[\p{Ll}\p{Lo}][\p{L}\p{M}]*", regex.V1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


def is_foreign(texts: Sequence[str]) -> bool:
    """Whether a good part of the texts is clearly not English."""
    sample = [text[:_CHARACTERS] for text in texts[:: 1 + len(texts) // _SAMPLE]]
    foreign = sum(map(_is_foreign, sample))
    return foreign >= max(_FOREIGN_SHARE * len(sample), min(_FEWEST, len(sample)), 1)


def _is_foreign(text: str) -> bool:
    if 2 * len(_OTHER_SCRIPT.findall(text)) > sum(map(str.isalpha, text)):
        return True
    plain = _PLAIN_WORD.findall(text)
    if len(plain) < 2:
        return False
    chances = dict(_identifier().rank(" ".join(plain)))
    return chances["en"] < (1 - _CONFIDENT) * max(chances.values())


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
