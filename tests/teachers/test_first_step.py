import pytest

from winnow.teachers.first_step import first_step


@pytest.mark.parametrize(
    ("classes", "words", "better"),
    [(2, 180, "phrases"), (4, 38, "phrases"), (77, 11, "documents"), (3, 14, "documents"), (77, 180, "documents")],
)
def test_how_to_start_goes_by_the_length_of_texts_and_the_number_of_classes(classes, words, better):
    assert first_step(classes, words, 0, 0).what == better


def test_answering_the_phrases_that_are_left_leads_to_documents():
    left = first_step(2, 180, 50, 0).phrases_left
    assert first_step(2, 180, 50 + left - 1, 0).phrases_left == 1
    after = first_step(2, 180, 50 + left, 0)
    assert (after.what, after.phrases_left) == ("documents", 0)


def test_labelled_documents_outgrow_phrases_later_if_they_are_long():
    assert [first_step(4, words, 0, 600).what for words in (38, 180)] == ["documents", "phrases"]
    assert first_step(4, 180, 0, 10_000).what == "documents"
