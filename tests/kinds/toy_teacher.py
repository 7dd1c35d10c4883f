"""A teacher that Winnow does not have: a word that settles a text's answer."""

from winnow.core.types import Label


class Keyword:
    def __init__(self, word, answer):
        self._word, self._answer, self.told = word, answer, [answer]

    def teach(self, model, known, pool, seed):
        return [Label(document, self._answer, "keyword", 0.5) for document in pool if self._word in document.text]
