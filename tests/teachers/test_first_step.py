import pytest

from winnow.teachers.first_step import Stage, first_step
from winnow.teachers.span_phrases.step import tagging_step


def step(classes, words, answered, labelled, left=500):
    return first_step(classes, Stage(["word " * words], left, answered, labelled))


@pytest.mark.parametrize(
    ("classes", "words", "better"),
    [(2, 180, "phrases"), (4, 38, "phrases"), (77, 11, "documents"), (3, 14, "documents"), (77, 180, "documents")],
)
def test_how_to_start_goes_by_the_length_of_texts_and_the_number_of_classes(classes, words, better):
    assert step(classes, words, 0, 0).what == better


def test_answering_the_phrases_that_are_left_leads_to_documents():
    left = step(2, 180, 50, 0).phrases_left
    assert step(2, 180, 50 + left - 1, 0).phrases_left == 1
    after = step(2, 180, 50 + left, 0)
    assert (after.what, after.phrases_left) == ("documents", 0)


def test_labelled_documents_outgrow_phrases_later_if_they_are_long():
    assert [step(4, words, 0, 600).what for words in (38, 180)] == ["documents", "phrases"]
    assert step(4, 180, 0, 10_000).what == "documents"


def test_a_small_pool_gains_little_from_phrases():
    assert step(2, 180, 0, 0, left=499).what == "documents"


@pytest.mark.parametrize(
    ("stage", "left"),
    [
        (Stage(["Anna flew to Oslo"], 500), 100),
        (Stage(["Anna flew to Oslo"], 499), 0),
        (Stage(["Anna flew to Oslo " * 50], 40, answered=30), 70),
        (Stage(["Anna flew to Oslo " * 50], 40, labelled=10), 0),
        (Stage(["films with harrison ford", "他去了北京", "Hi"], 500), 0),
    ],
)
def test_a_tagger_goes_by_words_and_capitals(stage, left):
    assert (tagging_step(stage).phrases_left, tagging_step(stage).what == "phrases") == (left, bool(left))
