from tests.samples import SPANS, TAGGED
from winnow.learning.team import Team
from winnow.settings import Settings
from winnow.simulation.asking import MentionJudge, ask


def test_phrases_alone_teach_a_tagger_that_suggests(resources):
    pool, test, team = TAGGED[:300], TAGGED[300:400], Team([SPANS], Settings(), resources)
    curve, phrases = ask(team, [x.document for x in pool], test, MentionJudge(pool), 50, marks=[50])
    assert len({phrase.text for phrase in phrases.asked}) == 50
    assert curve[-1].score > 60
    suggested = [prediction.answer for prediction in team.lead.suggest([x.text for x in test])]
    assert SPANS.kind.score([x.answer for x in test], suggested) > 60
