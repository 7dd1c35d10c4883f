import gc
import os

# Before NumPy and torch load: the tests share their cores with Label Studio, Redis and a browser.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("WINNOW_SMALL_POOL", "0")  # the larger encoder is five times as slow, and has tests of its own

from dataclasses import replace

import hypothesis
import pytest
from click.testing import CliRunner

from tests.samples import SPANS, TAGGED, Solo
from winnow.cli import main
from winnow.core.types import Resources
from winnow.models.filters import similarity
from winnow.models.tagging.networks import FrozenEncoder
from winnow.settings import Settings

gc.set_threshold(50_000)  # as the command does
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def state(tmp_path_factory):
    """One state folder for offline work, so that each sample text is encoded once."""
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="session")
def resources(state):
    return Resources(state / "features")


@pytest.fixture(scope="session")
def tagger(resources):
    """The default tagger, trained on 150 sample texts."""
    learner = Solo(SPANS, Settings(suggestions="always"), resources)
    learner.fit(TAGGED[:150])
    return learner.model


@pytest.fixture
def winnow(state, tmp_path, monkeypatch):
    """Run a command in this process."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **variables):
        environment = {"WINNOW_STATE_DIR": str(state)} | variables
        return CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)

    return run


@pytest.fixture
def short_training(monkeypatch):
    """For tests of what happens around a model, which need not be as good as it can be."""
    monkeypatch.setattr(FrozenEncoder, "recipe", replace(FrozenEncoder.recipe, least_steps=70))
    monkeypatch.setattr(similarity, "_STEPS", 8)
