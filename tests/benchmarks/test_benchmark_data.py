"""The public data sets load whole. They are not part of Winnow, and take minutes, so this must be asked for."""

import os

import pytest

from benchmarks.common import DATA
from winnow.formats.files.datasets import read_dataset
from winnow.formats.files.resources import read_pairs
from winnow.models.encoders.language import is_foreign

PAIRS = ("sick", "qqp", "stsb")
SIZES = {  # train, dev, test
    "conll2003": (14041, 3250, 3453),
    "conll2000": (8936, 0, 2012),
    "semtr": (13874, 1567, 4697),
    "ud_english_ewt": (12544, 2001, 2077),
    "uner_english_ewt": (12543, 2001, 2077),
    "litbank": (70, 10, 20),
    "ag_news": (31100, 0, 7600),
    "imdb": (25000, 0, 25000),
    "banking77": (10003, 0, 3080),
    "trec": (5452, 0, 500),
    "europarl_en_es": (25829, 1000, 2000),
    "multi30k_en_de": (29000, 1014, 1000),
    "tatoeba_en_es": (115422, 1191, 2351),
    "sick": (4500, 500, 4927),
    "qqp": (15212, 1000, 4000),
    "stsb": (5749, 1500, 1379),
}


@pytest.mark.parametrize("name", SIZES)
def test_sizes_and_language(name):
    if "WINNOW_BENCHMARK_DATA" not in os.environ:
        pytest.skip("WINNOW_BENCHMARK_DATA does not name the benchmark data")
    for part, size in zip(("train", "dev", "test"), SIZES[name], strict=True):
        if size:
            (path,) = (DATA / name).glob(f"{part}.*")
            found = read_pairs(path) if name in PAIRS else read_dataset(path).tasks.labelled
            assert len(found) == size
            assert not is_foreign([item[0] if name in PAIRS else item.text for item in found])
    if "_en_" in name:
        assert is_foreign([example.answer[0].text for example in found])
