import numpy as np
import pytest
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

from tests.samples import TAGGED
from winnow.selection.clustering import interleave, similarity, spectral_clusters
from winnow.selection.diverse import cluster_centres, diverse_order, largest_volume
from winnow.selection.lookalikes import distinct_first


@pytest.mark.parametrize("size", [60, 1200])  # under and over the number of landmarks
def test_spectral_clusters_agree_with_scikit_learn_on_rings(size):
    rng = np.random.default_rng(0)
    ring, angle = np.arange(size) % 2, np.linspace(0, 2 * np.pi, size)
    points = (1 + 9 * ring)[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1) + rng.normal(0, 0.05, (size, 2))
    dense = SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(similarity(points, points))
    found = spectral_clusters(points, 2, seed=0)
    assert adjusted_rand_score(found, dense) == adjusted_rand_score(found, ring) == 1


def test_identical_points_share_a_cluster():
    assert len(set(spectral_clusters(np.ones((30, 3)), 5, seed=0))) == 1


def test_clusters_take_turns_with_their_most_uncertain_members():
    assert interleave(np.array([7, 7, 7, 7, 3, 3, 5, 3]), per_group=2).tolist() == [0, 4, 6, 1, 5, 2, 3, 7]


def test_near_copies_are_passed_over_but_other_names_are_not():
    texts = [
        "AHU-1 supply temp",
        "AHU-27 supply temp",
        "Leeds 3 1 2 0",
        "Chelsea 3 1 2 0",
        "user alice could not sign in to the portal",
        "user bob could not sign in to the portal",
        "第1号泵的压力太高了",
        "第22号泵的压力太高了",
    ]
    assert distinct_first(texts, 10) == ([0, 2, 3, 4, 6], [1, 5, 7])
    assert distinct_first(texts, 2) == ([0, 2], [1, 3, 4, 5, 6, 7])


def test_near_copies_are_found_across_blocks():
    assert distinct_first([f"AHU-{n} supply temp" for n in range(1500)] + ["something else"], 5)[0] == [0, 1500]


@pytest.mark.parametrize("spread", [cluster_centres, largest_volume])
def test_the_diverse_order_visits_each_theme(spread):
    rng = np.random.default_rng(0)
    themes = [[f"{letter}{other}" for other in "abcdefghijkl"] for letter in "wxyz"]
    texts = [" ".join(rng.choice(themes[theme], 6)) for theme in [0] * 70 + [1, 2, 3] * 20]
    assert {texts[index][0] for index in diverse_order(texts, 5, 0, spread)} == set("wxyz")


@pytest.mark.parametrize("texts", [[], ["one"], ["!!", "??", "…"], [example.text for example in TAGGED[:30]]])
@pytest.mark.parametrize("spread", [cluster_centres, largest_volume])
def test_the_diverse_order_of_a_whole_pool_holds_each_text_once(texts, spread):
    assert sorted(diverse_order(texts, 100, 0, spread)) == list(range(len(texts)))
