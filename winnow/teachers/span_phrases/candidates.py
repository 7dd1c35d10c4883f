"""The stretches of a pool that could be spans: runs of capitalised words, and other words with their collocates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from winnow.core.text import Split, token_offsets, tokens

_PARTICLES = frozenset(["of", "de", "del", "della", "di", "da", "du", "la", "van", "von", "der", "den", "bin", "al"])
_SENTENCE_ENDS = frozenset('.!?:"“(-')
_BOUND = 0.4  # of the rarer word's uses are beside the other, if two words are one term
_LONGEST = 8  # words
OTHER, WORD, NAME = range(3)


class Candidates:
    def __init__(self, texts: Sequence[str], split: Split) -> None:
        self._split: Split = split
        written = [tokens(text, split) for text in texts]
        self._written = Counter(word for words in written for word in words)
        self._within = Counter(b for words in written for a, b in pairwise(words) if a.islower() or a == ",")
        self._counts = Counter(word.lower() for words in written for word in words)
        self._pairs = Counter(pair for words in written for pair in pairwise(map(str.lower, words)))

    def within(self, text: str) -> Iterator[tuple[int, int, bool]]:
        """The first token of each, the token after its last, and whether it is capitalised. None overlap."""
        words, offsets = tokens(text, self._split), token_offsets(text, self._split).tolist()
        gaps = ["\n", *(text[a[1] : b[0]] for a, b in pairwise(offsets)), "\n", "\n", "\n"]  # before each token
        sorts = [
            self._sort(word, "\n" in gaps[n] or words[n - 1] in _SENTENCE_ENDS) for n, word in enumerate(words)
        ] + [OTHER] * 3
        words, first = words + [""] * 3, 0
        while first < len(offsets):
            stop = first + 1
            if sorts[first] != OTHER:
                grow = self._name_goes_on if sorts[first] == NAME else self._term_goes_on
                while stop - first < _LONGEST and (more := grow(words, sorts, gaps, stop)):
                    stop += more
                yield first, stop, sorts[first] == NAME
            first = stop

    def _sort(self, word: str, opens: bool) -> int:
        lower = word.lower()
        if not any(map(str.isalnum, word)):
            return OTHER
        if word[0].isupper():
            needs_capital = opens or (word.isupper() and len(word) > 3)
            is_common = lower in ENGLISH_STOP_WORDS or self._written[lower] > self._within[word]
            if word != "I" and not (needs_capital and is_common):
                return NAME
        return OTHER if lower in ENGLISH_STOP_WORDS else WORD

    def _name_goes_on(self, words: Sequence[str], sorts: Sequence[int], gaps: Sequence[str], at: int) -> int:
        """By how many tokens."""
        if sorts[at] == NAME:
            return int(gaps[at] in ("", " "))
        if words[at] == "." and not gaps[at] and len(words[at - 1]) == 1:  # an initial
            return 1
        is_glue = words[at] in ("-", "'", "’", "&") and not gaps[at] and not gaps[at + 1]
        is_particle = (words[at] in _PARTICLES or words[at] == "&") and gaps[at] == gaps[at + 1] == " "
        return 2 * ((is_glue or is_particle) and sorts[at + 1] == NAME)

    def _term_goes_on(self, words: Sequence[str], sorts: Sequence[int], gaps: Sequence[str], at: int) -> int:
        if sorts[at] != WORD or gaps[at] not in ("", " "):
            is_number = words[at - 1].isdigit() and words[at + 1].isdigit()
            return 2 * (is_number and not gaps[at] and not gaps[at + 1])
        pair = words[at - 1].lower(), words[at].lower()
        together = self._pairs[pair]
        return int(together > 1 and together >= _BOUND * min(self._counts[word] for word in pair))
