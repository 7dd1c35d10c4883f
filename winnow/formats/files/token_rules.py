"""spaCy's token patterns, as terms where they only list words, and otherwise as regular expressions."""

import itertools
import json
import math
from typing import Any

import regex

from winnow.core.term_list import Term
from winnow.core.text import NOT_IN_A_WORD, encodable
from winnow.core.types import WinnowError

Token = dict[str, Any]

_MOST_SPELLINGS = 20_000
_TEXTS = ("ORTH", "TEXT", "LOWER")
_NUMBERS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|trillion"
)
_FLAGS = {
    "IS_ALPHA": r"[\p{L}\p{M}]+",
    "IS_DIGIT": r"\d+",
    "IS_LOWER": r"\d*\p{Ll}[\p{Ll}\p{M}\d]*",
    "IS_UPPER": r"\d*\p{Lu}[\p{Lu}\p{M}\d]*",
    "IS_TITLE": r"\p{Lu}[\p{Ll}\p{M}]*\d*",
    "IS_PUNCT": r"\p{P}",
    "IS_CURRENCY": r"\p{Sc}",
    "LIKE_NUM": rf"\d++(?:[.,/]\d++)*+(?:st|nd|rd|th)?|(?i:{_NUMBERS})",
}
_ANY = r"\w+?|\S"
_OP = regex.compile(r"[?*+]|\{(?:[0-9]+,?[0-9]*|,[0-9]+)\}")
_PART = regex.compile(r"\\[pP]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[.^$]")


def tokens_of(pattern: list[Any]) -> list[Token]:
    if not pattern or not all(isinstance(token, dict) for token in pattern):
        raise WinnowError('write each token of the pattern as an object, such as {"LOWER": "york"}.')
    return [_upper_keys(token) for token in pattern]


def shown(pattern: list[Any]) -> str:
    return encodable(json.dumps(pattern, ensure_ascii=False))


def as_terms(tokens: list[Token], label: str) -> list[Term] | None:
    """None unless the tokens only list words. A dictionary finds those far faster than a pattern."""
    choices: list[list[tuple[str, bool]]] = []
    for token in tokens:
        keys = [key for key in token if key != "OP"]
        if len(keys) != 1 or keys[0] not in _TEXTS or token.get("OP", "?") != "?":
            return None
        value = _conditions(keys[0], token[keys[0]])
        if list(value) != ["IN"]:
            return None
        choices.append([(word, keys[0] != "LOWER") for word in _words(value["IN"])] + [("", False)] * ("OP" in token))
    if math.prod(map(len, choices)) > _MOST_SPELLINGS or all("OP" in token for token in tokens):
        return None
    spellings = ([(w, exact) for text, exact in way for w in text.split()] for way in itertools.product(*choices))
    return [Term(" ".join(w for w, _ in words), label, tuple(exact for _, exact in words)) for words in spellings]


def as_regex(tokens: list[Token]) -> str:
    return NOT_IN_A_WORD + "".join(map(_token, tokens))


def _token(token: Token) -> str:
    op = token.get("OP", "")
    if op not in ("", "!") and not (isinstance(op, str) and _OP.fullmatch(op)):
        raise WinnowError(f"OP cannot be {op!r}. Write ?, *, +, ! or a count such as {{1,3}}.")
    tests = [test for key, value in token.items() if key != "OP" for test in _tests(key, value)]
    # The last one that must hold is consumed, and the others look ahead.
    tests.sort(key=lambda test: test[1])
    taken = tests.pop()[0] if tests and tests[-1][1] else _ANY
    whole = "".join(f"(?{'=' if holds else '!'}(?:{test}){NOT_IN_A_WORD})" for test, holds in tests)
    whole += f"(?:{taken}){NOT_IN_A_WORD}"
    if op == "!":
        whole, op = f"(?!{whole})(?:{_ANY}){NOT_IN_A_WORD}", ""
    return rf"(?:(?=\S)(?>{whole})\s*+){op}"


def _tests(key: str, value: Any) -> list[tuple[str, bool]]:
    """Each as an expression, and whether the token must match it or must not."""
    if key in _FLAGS:
        if not isinstance(value, bool):
            raise WinnowError(f"{key} must be true or false.")
        return [(_FLAGS[key], value)]
    if key not in _TEXTS:
        raise WinnowError(
            f"{key} is not supported, since Winnow runs none of spaCy's models. List the word's forms, as in "
            f'{{"LOWER": {{"IN": ["buy", "bought"]}}}}, or use TEXT with REGEX, or {", ".join(_FLAGS)}.'
        )
    tests = []
    for operator, operand in _conditions(key, value).items():
        if operator in ("IN", "NOT_IN"):
            test = "|".join(regex.escape(word) for word in sorted(_words(operand), key=len, reverse=True))
        elif operator == "REGEX" and isinstance(operand, str):
            test = rf"\w*?(?:{_PART.sub(_inside_token, operand)})\w*?"
        else:
            raise WinnowError(f"{key} with {operator} is not supported. Use IN, NOT_IN, or REGEX with a string.")
        tests.append((f"(?i:{test})" if key == "LOWER" else test, operator != "NOT_IN"))
    return tests


def _inside_token(part: regex.Match[str]) -> str:
    """spaCy searches one token, whose ends are its anchors. Here the search runs over the whole text."""
    if part[0] in ("^", "$", r"\A", r"\Z"):
        return NOT_IN_A_WORD
    is_wide = part[0] in (".", r"\D", r"\S", r"\W", r"\s") or part[0].startswith(("[^", r"\P"))
    return rf"(?:(?=\S?\w){part[0]})" if is_wide else part[0]


def _conditions(key: str, value: Any) -> dict[str, Any]:
    if not value or not isinstance(value, str | dict):
        raise WinnowError(f'{key} needs a word in quotation marks, or an object such as {{"IN": ["a", "b"]}}.')
    return {"IN": [value]} if isinstance(value, str) else _upper_keys(value)


def _words(listed: Any) -> list[str]:
    if not listed or not isinstance(listed, list) or not all(isinstance(w, str) and w.strip() for w in listed):
        raise WinnowError("a token's words must be strings, and not blank. White space between tokens needs no token.")
    return [encodable(word) for word in listed]


def _upper_keys(given: dict[str, Any]) -> dict[str, Any]:
    return {key.upper(): value for key, value in given.items()}
