"""From the setting `filter` to a filter."""

from winnow.core.protocols import Grouper, Reader
from winnow.core.types import Resources
from winnow.models.encoders.store import FeatureStore
from winnow.models.filters.cosine import CosineFilter, IsolatedReader
from winnow.models.filters.pairs import pooled
from winnow.models.filters.picking import PICKERS, Picker
from winnow.models.filters.similarity import ClusterNetFilter, SiameseFilter
from winnow.settings import Settings

_CLUSTER_NET_UNITS = 20  # the paper's number for tagging


def build_filter(
    name: str, model: Reader, settings: Settings, resources: Resources, features: FeatureStore
) -> Grouper | Picker:
    if name in PICKERS:
        return PICKERS[name](model)
    if name == "cosine":
        return CosineFilter(lambda texts: pooled(model.read(texts)))
    if name == "sentence":
        return CosineFilter(features.sentences().embed)
    if name == "integrated":
        return ClusterNetFilter(model, resources.pairs, settings.clusters or _CLUSTER_NET_UNITS)
    if name == "isolated":
        return SiameseFilter(IsolatedReader(features.words(settings.encoder, settings.split)), resources.pairs)
    return SiameseFilter(model, resources.pairs)
