"""What a label would do to the model's last layer, if the model's own answer were the right one."""

from collections.abc import Sequence

import numpy as np

from winnow.core.types import Array, Reading

_WIDTH = 1024
_TOKENS = 32  # the most doubtful: the others have next to no gradient


def gradients(readings: Sequence[Reading]) -> Array:
    """A row a text, whose inner products are about those of the gradients themselves.

    A gradient has a number for each feature and label, too many to keep. The product of a random projection of the
    errors and one of the features needs none of them. Without a last layer, the doubtful states stand in.
    """
    layers = [reading.last_layer or (reading.weights[:, None], reading.states) for reading in readings]
    rng, rows = np.random.default_rng(0), []
    of_errors, of_inputs = (rng.choice(np.array([-1, 1], np.float32), (part.shape[1], _WIDTH)) for part in layers[0])
    for reading, (errors, inputs) in zip(readings, layers, strict=True):
        kept = np.argsort(-reading.weights, kind="stable")[:_TOKENS]
        rows.append(((errors[kept].astype(np.float32) @ of_errors) * (inputs[kept] @ of_inputs)).sum(axis=0))
    return np.stack(rows) / np.float32(np.sqrt(_WIDTH))
