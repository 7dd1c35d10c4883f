"""The words of a sample that a span can begin or end with, and how firmly each is bound to the next."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from winnow.core.text import Split, is_unspaced, token_offsets
from winnow.core.types import Array

APART = -30.0  # the bond of two words that no span joins

_PARTICLES = frozenset(["&", "de", "del", "della", "di", "da", "du", "la", "van", "von", "der", "den", "bin", "al"])
_CLITICS = frozenset(["'s", "’s", "n't"])  # where the text comes in tokens
_ENDINGS = frozenset(["s", "t", "d", "m", "ll", "re", "ve"])  # after an apostrophe
_GLUE = frozenset("-–'’.,&+:_·・")
_OFS = (["of"], ["of", "the"], ["for"])
_SENTENCE_ENDS = frozenset('.!?:"“(-')
_ENGLISH_SHARE = 0.15  # of stop words. With fewer, the language's own are found by their frequency.
_STOP_SHARE, _STOP_USES, _STOP_LETTERS = 0.003, 10, 5
_OTHER, _WORD, _NUMBER, _NAME = range(4)

# Log-odds that two words are in one span, given that one is in any. They were fitted by logistic regression
# on the training texts of CoNLL-2003, BC5CDR, CrossNER and MIT Movie, and rounded.
_BY_LINK = {"space": -0.1, "glue": 1.2, "initial": 0.5, "particle": 0.4, "possessive": -1.6, "of": 0.2, "": APART}
_TWO_NAMES, _NAME_WORD, _WORD_NAME, _WITH_NUMBER = 3.3, 0.3, -0.5, 0.5
_LIKENESS, _LIKENESS_OF_NAMES = 1.6, 0.6  # for each standard deviation of their vectors' cosine
_FOLLOWED, _PRECEDED = 0.8, 1.7  # the shares of each word's other uses that are beside the other word
_ENDS, _STARTS = -1.4, -1.8  # the shares that stand at the edge of a run of words


class Words:
    """Arrays have an entry for each word, through all the texts. Stop words and punctuation have none."""

    def __init__(self, texts: Sequence[str], split: Split) -> None:
        offsets = [token_offsets(text, split).tolist() for text in texts]
        # Two blank tokens at the end are every token's neighbours where it has none, also the first's.
        self._tokens = [text[a:b] for text, own in zip(texts, offsets, strict=True) for a, b in own] + ["", ""]
        self._gaps = (
            [  # before each token
                text[own[n - 1][1] : own[n][0]] if n else "\n"
                for text, own in zip(texts, offsets, strict=True)
                for n in range(len(own))
            ]
            + ["\n", "\n"]
        )
        sorts = np.array(self._sorted(), dtype=np.int64)
        self.token = np.flatnonzero(sorts != _OTHER)
        self._sorts, places = sorts[self.token], self.token.tolist()
        self.is_name = self._sorts == _NAME
        self.text = np.repeat(np.arange(len(texts)), [len(own) for own in offsets])[self.token]
        self.start, end = np.array([pair for own in offsets for pair in own]).reshape(-1, 2)[self.token].T
        self.end = end + (self.is_name & np.array([self._is_shortened(n) for n in places], dtype=bool))
        self._spelling = numbered([self._tokens[n].lower() for n in places])
        self.type = numbered((2 * self._spelling + self.is_name).tolist())

    def bonds(self, vectors: Array) -> Array:
        """The log-odds that each word goes on the span of the one before it. `vectors` have length 1."""
        links = np.array([self._link(*pair) for pair in pairwise(self.token.tolist())], dtype=str)
        (a, b), is_spaced = (self._sorts[:-1], self._sorts[1:]), links == "space"
        names = (a == _NAME) & (b == _NAME)
        name_word, word_name = (a == _NAME) & (b == _WORD), (a == _WORD) & (b == _NAME)
        odds = np.array([_BY_LINK[link] for link in links.tolist()]) + _WITH_NUMBER * ((a == _NUMBER) | (b == _NUMBER))
        odds += _TWO_NAMES * names + _NAME_WORD * name_word + _WORD_NAME * word_name
        if is_spaced.any():
            cosines = np.einsum("ij,ij->i", vectors[:-1], vectors[1:])
            likeness = (cosines - cosines[is_spaced].mean()) / max(cosines[is_spaced].std(), 0.05)
            odds += np.where(names, _LIKENESS_OF_NAMES, _LIKENESS) * likeness
        pair, uses = numbered([*pairwise(self._spelling.tolist())]), np.bincount(self._spelling)[self._spelling]
        again = np.bincount(pair, links != "")[pair] - 1
        odds += _FOLLOWED * again / uses[:-1] + _PRECEDED * again / uses[1:]
        is_edge = np.isin(links, ["", "of"]) | (is_spaced & (name_word | word_name))
        odds += _ENDS * self._elsewhere(np.r_[is_edge, True])[:-1] + _STARTS * self._elsewhere(np.r_[True, is_edge])[1:]
        return np.r_[APART, np.where(links == "", APART, odds)]

    def _elsewhere(self, holds: Array) -> Array:
        return (np.bincount(self.type, holds)[self.type] - holds) / np.bincount(self.type)[self.type]

    def _sorted(self) -> list[int]:
        """A capital makes a name where nothing else explains it, or where the word mostly has one."""
        tokens, lower = self._tokens, [token.lower() for token in self._tokens]
        opens = ["\n" in gap or tokens[n - 1] in _SENTENCE_ENDS for n, gap in enumerate(self._gaps)]
        titled = [n for n, token in enumerate(tokens) if token.istitle() and not opens[n]]
        written, within = Counter(tokens), Counter(lower[n] for n in titled)
        in_names, stop = {(lower[n], lower[n + 1]) for n in titled if tokens[n + 1].istitle()}, _stop_words(written)

        def is_name(n: int) -> bool:
            token, word = tokens[n], lower[n]
            is_shouted = _is_upper(token) and (len(token) > 3 or _is_upper(tokens[n - 1]) or _is_upper(tokens[n + 1]))
            is_initial = len(token) == 1 and tokens[n + 1] == "."
            is_common = (word in stop or written[word] > within[word]) and (word, lower[n + 1]) not in in_names
            return token != "I" and (is_initial or not (is_common and (opens[n] or is_shouted)))

        def sort(n: int, word: str) -> int:
            is_clitic = tokens[n - 1] in ("'", "’") and not self._gaps[n] and word in _ENDINGS
            if is_clitic or word in _CLITICS or not any(map(str.isalnum, word)):
                return _OTHER
            if tokens[n][0].isupper() and is_name(n):
                return _NAME
            return _OTHER if word in stop else _NUMBER if word.isdigit() else _WORD

        return [sort(n, word) for n, word in enumerate(lower)]

    def _link(self, first: int, second: int) -> str:
        gaps, between = self._gaps[first + 1 : second + 1], [t.lower() for t in self._tokens[first + 1 : second]]
        if len(between) > 2 or any("\n" in gap for gap in gaps):
            return ""
        if not between:
            return "space"
        if between == ["."] and not gaps[0] and len(self._tokens[first]) <= 2 and self._tokens[first][0].isupper():
            return "initial"
        if not any(gaps):
            return "glue" * _GLUE.issuperset(between)
        if _PARTICLES.issuperset(between):
            return "particle"
        return "possessive" if "".join(between) in ("'s", "’s") else "of" * (between in _OFS)

    def _is_shortened(self, n: int) -> bool:
        """Whether a full stop belongs to it, as in U.S. or in Acme Inc. within a sentence."""
        tokens, gaps = self._tokens, self._gaps
        if tokens[n + 1] != "." or gaps[n + 1]:
            return False
        goes_on = "\n" not in gaps[n + 2] and not tokens[n + 2][0].isupper() and not tokens[n + 2][0].isdigit()
        return (len(tokens[n]) == 1 and tokens[n - 1] == "." and not gaps[n]) or (len(tokens[n]) < 5 and goes_on)


def numbered(keys: Sequence[object]) -> Array:
    """Equal keys get one number, in the order in which they first appear."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def _is_upper(token: str) -> bool:
    return len(token) > 1 and token.isupper()


def _stop_words(written: Counter[str]) -> frozenset[str]:
    total, usual = written.total(), ENGLISH_STOP_WORDS | _PARTICLES
    if sum(written[word] for word in ENGLISH_STOP_WORDS) >= _ENGLISH_SHARE * total:
        return usual
    often = (word for word, uses in written.items() if uses >= max(_STOP_SHARE * total, _STOP_USES))
    short = (word for word in often if word.isalpha() and word == word.lower() and len(word) <= _STOP_LETTERS)
    return usual | {word for word in short if not is_unspaced(word) and not "가" <= word[0] <= "힣"}
