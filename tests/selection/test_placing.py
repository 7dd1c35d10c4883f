import random
from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from winnow.selection.placing import placed


def rises(scores, order):
    return all(0 < scores[one] < scores[other] for one, other in pairwise(order))


@given(st.permutations(range(8)), st.dictionaries(st.integers(0, 7), st.integers(-1, 6)))
def test_the_order_holds_and_no_fewer_rows_could_have_moved(order, ranks):
    scores = {task: rank / 1000 for task, rank in ranks.items()}
    moved, usable = placed(scores, order, head=0), [task for task in order if scores.get(task, 0) > 0]
    assert rises(scores | moved, order)
    assert not any(rises(scores, kept) for kept in combinations(usable, len(order) - len(moved) + 1))


def test_a_submit_costs_one_write_and_a_round_its_head_however_long_the_project_runs():
    rng, order = random.Random(0), list(range(200))
    scores, fresh, writes = {task: (task + 1) / 1000 for task in order}, iter(range(200, 10**6)), []
    for submit in range(1, 1200):
        head = [*order[1:30], next(fresh)] if submit % 20 else [order[1], *(next(fresh) for _ in range(29))]
        if submit % 7 == 0:  # a look-alike is pushed back
            head[rng.randrange(1, 7) :] = [*head[8:], *(next(fresh) for _ in range(7))]
        order = [*head, *(task for task in order[1:150] if task not in head)]
        moved = placed({task: scores[task] for task in order if task in scores}, order, len(head))
        scores |= moved
        writes += [len(moved)] * bool(submit % 20 and submit % 7)
        assert rises(scores, order) and len(moved) <= 40 and scores[order[-1]] < 1
    assert sum(writes) < 2 * len(writes)
