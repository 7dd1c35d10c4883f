"""What a draft must contain: a glossary's terms, and names that the vocabulary lacks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.translators import ENGLISH, PAIRS, PROBLEM, copy_of, drafts
from tests.samples import Solo, answered, written
from winnow.core.term_list import TermList
from winnow.core.types import Translation
from winnow.models.translation.glossary import demands
from winnow.models.translation.stand_ins import StandIns
from winnow.settings import Settings


def test_drafts_obey_a_glossary(t5):
    terms = [("dog", "Vierbeiner"), ("bridge", "Viadukt"), ("bridge", "Brücke"), ("kitchen", "Ölküche")]
    plain, obeying = drafts(t5, ENGLISH), drafts(t5, [*ENGLISH, "The dog sees a dog."], terms)
    assert obeying[0] == plain[0].replace("Hund", "Vierbeiner") != plain[0]
    assert ("Ölküche" in obeying[1], "Küche" in obeying[1], "Frauen" in obeying[1]) == (True, False, True)
    assert obeying[2] == plain[2]  # it has one of the term's translations
    assert obeying[3].count("Vierbeiner") == 2
    assert drafts(t5, ENGLISH) == plain


@pytest.mark.parametrize(
    "code", ["{user}", "%(user)s", '<a class="user">', "a.com/user/42", "user@a.com", "user.pdf", "user_id", "$user"]
)
def test_a_glossary_leaves_code_alone(code):
    terms, text = TermList([("user", "Anwender"), ("node.js", "Knoten")]), f"Send {code} to Node.js, user/admin."
    assert [text[one.start : one.end] + text[one.end] for one in demands(text, terms)] == ["Node.js,", "user/"]


def test_translators_that_cannot_copy_obey_too(lstm, marian, resources):
    untaught = Solo(PROBLEM, Settings(translator=str(marian), languages="en-de"), resources)
    untaught.fit([])
    text = PAIRS[600].text
    term = next(word for word in written(PAIRS[601].answer).split() if word not in written(PAIRS[600].answer))
    for learner in (lstm, untaught):
        assert term.lower() in drafts(learner, [text], [(text.split()[1], term)])[0].lower()


def test_what_the_vocabulary_lacks_is_carried_into_the_draft(t5):
    kept = {
        "Maëlle is reading a book.": ["Maëlle liest"],
        "Zoë and Zoe are friends.": ["Zoë und Zoe"],
        "Mr. Nguyễn met Søren and Łukasz.": ["Nguyễn", "Søren", "Łukasz"],
        "We fly to 東京 and then to Нижний Новгород 😀": ["nach 東京", "Нижний Новгород", "😀"],
        "Hello {name}, click <b>Save</b>.": ["{name}", "klicken", " <b>S", "</b>."],
        "The flat has 80 m².": ["80 m²"],
        "He is a naïve man.": ["naiver Mann"],
    }
    for draft, parts in zip(drafts(t5, list(kept)), kept.values(), strict=True):
        assert all(part in draft for part in parts), draft


def test_training_has_the_same_stand_ins_and_teaches_spellings(t5, resources, tmp_path, monkeypatch):
    learner, lessons = copy_of(t5, resources, tmp_path), []
    engine = learner.model._engine

    def loss(self, sources, targets):
        lessons.extend(zip(sources, targets, strict=True))
        return 0 * self.trainable.up[0].sum()

    monkeypatch.setattr(type(engine), "loss", loss)
    learner.fit([answered(1, "Maëlle's change in 東京", (Translation("In 東京: Maëlles Änderung"),))])
    source, target = (engine.tokenizer.decode(ids) for ids in lessons[0])
    assert source.endswith("Maelle's change in X1</s>")
    assert target == "In X1: Maelles Anderung</s>"
    restored = copy_of(learner, resources, tmp_path)
    monkeypatch.setattr(type(engine), "text", lambda self, ids: "Eine Anderung")
    assert drafts(restored, ["A change", "Mr. Anderung"]) == ["Eine Änderung", "Eine Anderung"]


@given(st.lists(st.sampled_from([*"aZoeX1 ëŁ東😀{}<>²'.", "e\u0308"]), max_size=25).map("".join))
def test_a_copied_sentence_comes_back_whole(text):
    own = StandIns(text, lambda character: not character.isascii() or character in "{}<")
    assert own.source.isascii()
    assert own.restored(own.source).replace(" ", "") == text.replace(" ", "")
