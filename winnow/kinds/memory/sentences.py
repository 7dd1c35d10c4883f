"""Translations, of whole texts and of the sentences in them."""

from winnow.core.segments import aligned, pieces
from winnow.core.text import is_unspaced
from winnow.core.types import Label, Prediction, TextPair, Translation
from winnow.kinds.memory.verdicts import Verdicts

_SKEW, _SLACK = 2, 20  # a sentence's translation may be twice as long as the text's ratio says, and 20 characters


class Sentences:
    def __init__(self) -> None:
        self._translations = Verdicts[str, str]()

    def learn(self, label: Label) -> None:
        said, target = dict[str, str](), "".join(part.text for part in label.answer)
        for source, written in [*_sentence_pairs(label.text, target), (label.text, target)]:
            for key in _keys(source):
                # Translated in two ways in one text, it depends on more than itself.
                said[key] = written if said.get(key, written) == written else ""
        self._translations.put(label.id, said)

    def forget(self, task: int) -> None:
        self._translations.withdraw(task)

    def recall(self, text: str, suggested: Prediction) -> Prediction:
        """Without a draft, the sentences that nobody has translated stay in sight, as they do in a model's."""
        sources = _sentences(text)
        whole, known = self._latest(text), [self._latest(source) for source in sources]
        if not whole and not any(known):
            return suggested
        draft = whole or "".join(part.text for part in suggested.answer)
        if draft and not _sentence_pairs(text, draft):
            return Prediction((Translation(whole),), 1.0) if whole else suggested
        amended = ""
        for old, new in zip(_sentences(draft) or sources, known, strict=True):
            sentence = old.replace(old.strip(), new) if new else old
            needs_space = not draft and amended[-1:].strip() and not is_unspaced(sentence)
            amended += " " * bool(needs_space) + sentence
        return Prediction((Translation(amended.strip()),), 1.0 if whole or all(known) else suggested.confidence)

    def _latest(self, source: str) -> str:
        return next((found for found in map(self._translations.latest, _keys(source)) if found is not None), "")


def _keys(source: str) -> tuple[str, str]:
    """As it is written, since "Polish" is not "polish", and failing that in any case."""
    spaced = " ".join(source.split())
    return spaced, " " + spaced.casefold()


def _sentences(text: str) -> list[str]:
    return pieces(text.strip())


def _sentence_pairs(source: str, target: str) -> list[TextPair]:
    """Empty unless each sentence has one counterpart of a fitting length: a guess would fill in the wrong words."""
    pairs = [pair for pair in aligned(source, target) if pair]
    if not pairs or not len(pairs) == len(_sentences(source)) == len(_sentences(target)):
        return []
    sizes = [sorted((len(ours) * len(target) / len(source), len(theirs))) for ours, theirs in pairs]
    return pairs if all(longer <= _SKEW * shorter + _SLACK for shorter, longer in sizes) else []
