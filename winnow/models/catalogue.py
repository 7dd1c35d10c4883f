"""From settings to a model and a filter."""

from __future__ import annotations

from winnow.core import Grouper, Kind, Model, Problem, Progress, Resources
from winnow.models.classification.classifier import Classifier
from winnow.models.encoders import hub
from winnow.models.encoders.frozen import SentenceEncoder, WordEncoder, sentence_encoder_name, word_encoder_name
from winnow.models.filters.cosine import CosineFilter, IsolatedReader
from winnow.models.filters.pairs import pooled
from winnow.models.filters.similarity import ClusterNetFilter, SiameseFilter
from winnow.models.tagging.finetuned import FineTuned
from winnow.models.tagging.networks import Architecture, FrozenEncoder
from winnow.models.tagging.recurrent import Recurrent
from winnow.models.tagging.tagger import Tagger
from winnow.models.translation import languages
from winnow.models.translation.lstm_engine import LstmEngine
from winnow.models.translation.pretrained_engine import PretrainedEngine
from winnow.models.translation.translator import Translator
from winnow.settings import LSTM, Settings

_CLUSTER_NET_UNITS = 20  # the paper's number for tagging
_INSTEAD = {Kind.SPANS: hub.WITHOUT_TAGGER, Kind.TRANSLATION: hub.WITHOUT_TRANSLATOR}


def encoder_name(kind: Kind, settings: Settings, multilingual: bool) -> str:
    return settings.encoder or (sentence_encoder_name if kind is Kind.CLASSES else word_encoder_name)(multilingual)


def build_model(problem: Problem, settings: Settings, resources: Resources, multilingual: bool = False) -> Model:
    if problem.kind is Kind.TRANSLATION:
        engine = LstmEngine() if settings.translator == LSTM else PretrainedEngine(settings, resources.progress)
        return Translator(engine, resources.parallel, settings.beam, settings.suggestions == "auto", resources.progress)
    if problem.kind is Kind.CLASSES:
        encoder = SentenceEncoder(
            encoder_name(problem.kind, settings, multilingual), resources.cache, resources.progress
        )
        return Classifier(problem, encoder, always_embed=settings.encoder is not None, progress=resources.progress)
    return Tagger(_architecture(settings, resources, multilingual), settings.split, resources.progress)


def _architecture(settings: Settings, resources: Resources, multilingual: bool) -> Architecture:
    name = encoder_name(Kind.SPANS, settings, multilingual)
    if settings.model == "default":
        return FrozenEncoder(WordEncoder(name, settings.split, resources.cache, resources.progress, hub.WITHOUT_TAGGER))
    if settings.model == "fine-tuned":
        return FineTuned(name, settings.split, resources.progress)
    return Recurrent(settings.model == "cnn-bilstm", settings.split, resources.vectors)


def build_filter(name: str, model: Model, settings: Settings, resources: Resources, multilingual: bool) -> Grouper:
    if name == "cosine":
        return CosineFilter(lambda texts: pooled(model.read(texts)))
    if name == "sentence":
        return CosineFilter(
            SentenceEncoder(sentence_encoder_name(multilingual), resources.cache, resources.progress).embed
        )
    if name == "integrated":
        return ClusterNetFilter(model, resources.pairs, settings.clusters or _CLUSTER_NET_UNITS)
    if name == "isolated":
        words = encoder_name(Kind.SPANS, settings, multilingual)
        encoder = WordEncoder(words, settings.split, resources.cache, resources.progress)
        return SiameseFilter(IsolatedReader(encoder), resources.pairs)
    return SiameseFilter(model, resources.pairs)


def download(kind: Kind, settings: Settings, multilingual: bool, progress: Progress) -> str | None:
    """Fetch the pretrained model that these settings rest on, if any. Returns its name."""
    if kind is Kind.TRANSLATION:
        name = None if settings.translator == LSTM else languages.model_for(settings, progress)
    else:
        name = None if settings.model.endswith("bilstm") else encoder_name(kind, settings, multilingual)
    if name:
        hub.fetch(name, progress, _INSTEAD.get(kind, ""))
    return name
