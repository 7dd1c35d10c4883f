"""Carrying through a translator what its vocabulary cannot spell: Maëlle goes in as Maelle, and 東京 as X1."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import count

import regex

Lacks = Callable[[str], bool]  # of a character with its accents

# Markup and fields of templates are kept whole. Otherwise a word, or one sign.
_UNIT = regex.compile(
    r"</?[A-Za-z][^<>]*>|\$?\{+[^{}\s]*\}+|[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]|\p{Cf}+(?=\p{L}))*|(?=\S)\X"
)
_CHARACTER = regex.compile(r"\X")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cc}\p{M}]+")
_LATIN = regex.compile(r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS |SHARP )?([A-Z]{1,2})(?: WITH .*)?")
_WORD = regex.compile(r"\p{L}+")


class StandIns:
    """For one sentence, its translation and its terms, so that each thing has the same stand-in in them all."""

    def __init__(self, sentence: str, lacks: Lacks) -> None:
        self._sentence, self._stand_ins = sentence, dict[str, str]()
        self._spaced: set[tuple[str, int]] = set()  # a placeholder, and a side on which it was given a space
        self._placeholders = (name for n in count(1) if (name := f"X{n}") not in sentence)
        self.source = self.hidden(sentence, lacks)
        # What a translation must contain, and where it starts. A word in lower case may be translated.
        found = ((sentence[start:end], start) for start, end in _stretches(sentence, lacks))
        self.names = [(name, start) for name, start in found if not self._stand_ins.get(name, "none").islower()]

    def hidden(self, text: str, lacks: Lacks, invents: bool = True) -> str:
        """Unless it `invents` placeholders, what has none yet and no plain spelling stays as it is."""
        result, done = "", 0
        for start, end in _stretches(text, lacks):
            original = text[start:end]
            stand_in = self._stand_ins.get(original) or _plain(original, lacks)
            is_taken = original not in self._stand_ins and invents and stand_in and self._is_taken(stand_in)
            if stand_in is None or is_taken:
                stand_in = next(self._placeholders) if invents else original
            if stand_in and stand_in != original and invents:
                self._stand_ins[original] = stand_in
            result += text[done:start]
            if stand_in not in (original, _plain(original, lacks)):
                before, after = result[-1:].isalnum(), text[end : end + 1].isalnum()
                self._spaced |= {(stand_in, side) for side, is_glued in enumerate((before, after)) if is_glued}
                stand_in = " " * before + stand_in + " " * after
            result, done = result + stand_in, end
        return result + text[done:]

    def restored(self, draft: str) -> str:
        """A name may have gained an ending: Maelles becomes Maëlles."""
        originals = {stand_in: original for original, stand_in in self._stand_ins.items()}
        if not originals:
            return draft

        def pattern(stand_in: str) -> str:
            before, after = (r"\s*" * ((stand_in, side) in self._spaced) for side in (0, 1))
            if stand_in[-1].isdigit():
                return rf"{before}{regex.escape(stand_in)}(?!\d){after}"
            return rf"(?<!\p{{L}}){regex.escape(stand_in)}(?=\p{{L}}{{0,{2 * (not stand_in.islower())}}}(?!\p{{L}}))"

        def original(match: regex.Match[str]) -> str:
            found, word = match[0].strip(), _WORD.match(draft, match.start())
            is_another = word and word[0] != found and found.isalpha() and word[0] in words  # Olaf, beside Ol for Öl
            return match[0] if is_another else originals[found]

        words = _WORD.findall(self._sentence)
        return regex.sub("|".join(map(pattern, sorted(originals, key=len, reverse=True))), original, draft)

    def _is_taken(self, stand_in: str) -> bool:
        return stand_in in self._stand_ins.values() or stand_in in _UNIT.findall(self._sentence)


def spellings(texts: Iterable[str], lacks: Lacks) -> dict[str, str]:
    """The words that a translator can write only without their accents, unless the texts also have them so."""
    words = dict.fromkeys(word for text in texts for word in _WORD.findall(text))
    found = {_plain(word, lacks): word for word in words if _has_any(word, lacks)}
    return {plain: word for plain, word in found.items() if plain and plain not in words}


def respelled(draft: str, known: Mapping[str, str], source: str) -> str:
    """A word that was copied from the source stays."""
    return _WORD.sub(lambda word: word[0] if word[0] in source else known.get(word[0], word[0]), draft)


def _stretches(text: str, lacks: Lacks) -> list[tuple[int, int]]:
    """Neighbours that have no plain spelling are one, such as the words of a title in another script."""
    found: list[tuple[int, int]] = []
    may_join = False
    for match in _UNIT.finditer(text):
        if _has_any(match[0], lacks):
            is_opaque = _plain(match[0], lacks) is None
            joins = is_opaque and may_join and not text[found[-1][1] : match.start()].strip()
            found.append((found.pop()[0] if joins else match.start(), match.end()))
            may_join = is_opaque
    return found


def _has_any(unit: str, lacks: Lacks) -> bool:
    return not (unit.isascii() and unit.isalnum()) and any(map(lacks, _CHARACTER.findall(unit)))


def _plain(unit: str, lacks: Lacks) -> str | None:
    """A word with the nearest letters in place of those that are lacking, or nothing for what cannot be seen."""
    if _INVISIBLE.fullmatch(unit):
        return ""
    letters = [_nearest(one) if lacks(one) else one for one in _CHARACTER.findall(unit)]
    is_word = unit[0].isalnum() and " " not in unit
    return "".join(filter(None, letters)) if is_word and None not in letters else None


def _nearest(character: str) -> str | None:
    bare = _INVISIBLE.sub("", unicodedata.normalize("NFKD", character))
    if not bare or (bare.isascii() and bare.isalpha()):
        return bare
    latin = _LATIN.fullmatch(unicodedata.name(bare[0], ""))
    return None if not latin else latin[2].lower() if latin[1] == "SMALL" else latin[2].title()
