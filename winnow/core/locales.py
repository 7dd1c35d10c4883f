"""Reading a language pair, when a hyphen may also join one language to its region or script."""

import re

_CODE = r"[A-Za-z]{2,7}"
_SCRIPT = r"(?:[A-Z][a-z]{3}|(?i:hans|hant|latn|cyrl|arab))"
_REGION = r"(?:[A-Za-z]{2}|\d{3})"
# Capitals tell es-AR (Argentina) from es-ar (into Arabic). These are no pair in any case of letters.
_COMMON = "pt-br en-us en-gb en-au en-nz zh-cn zh-tw zh-hk zh-sg es-mx es-us ja-jp ko-kr de-at de-ch nl-be sv-se"
# Two of these are a pair in any case of letters: en-DE.
_MAJOR = "en de fr es it pt nl pl ro ru tr zh ja ko"


def is_locale(given: str) -> bool:
    """Whether it is one language with its region or script, such as pt-BR."""
    if re.fullmatch(rf"[A-Za-z]{{2,3}}(?:[-_]{_SCRIPT}(?:[-_]{_REGION})?|_{_REGION}|-\d{{3}})", given):
        return True
    if re.fullmatch(r"[a-z]{2,3}-[A-Z]{2}", given):
        return len(set(given.lower().split("-")) & set(_MAJOR.split())) < 2
    return given.lower() in _COMMON.split()


def normalised(given: str) -> str | None:
    """As `source-target`, such as pt_BR-en, or None if it is unclear. One locale alone stays one."""
    if is_locale(given):
        return given.lower() if is_locale(given.lower()) else given
    if len(sides := re.split(r" ?(?:->|>|:|/) ?| - ?|- ", given)) == 2:
        readings = [sides] if all(re.fullmatch(rf"{_CODE}(?:[-_]\w{{2,4}}){{0,2}}", s, re.A) for s in sides) else []
    else:
        cuts = ([given[:at], given[at + 1 :]] for at, letter in enumerate(given) if letter == "-")
        readings = [sides for sides in cuts if all(map(_is_language, sides))]
    if len(readings) != 1:
        return None
    pair = "-".join(map(_spelled, readings[0]))
    return pair.replace("-", ">") if is_locale(pair) else pair


def source_and_target(languages: str | None) -> tuple[str, str]:
    """Of a normalised pair."""
    source, _, target = (languages or "").replace(">", "-").partition("-")
    return source, target


def bare(code: str) -> str:
    """Without its region or script."""
    return re.split("[-_]", code)[0]


def _is_language(side: str) -> bool:
    return is_locale(side) or bool(re.fullmatch(rf"{_CODE}(?:_[A-Za-z]{{2,4}})?", side))


def _spelled(side: str) -> str:
    """What follows an underscore is a model's own tag, and stays as it was typed."""
    language, *parts = re.split("[-_]", side)
    if "-" in side:
        parts = [part.title() if len(part) == 4 else part.upper() for part in parts]
    return "_".join([language.lower(), *parts])
