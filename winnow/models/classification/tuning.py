"""Fine-tuning a sentence encoder on labelled texts, for a classifier that is exported."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.text import encodable
from winnow.core.types import Array, Label, Progress
from winnow.models.encoders import loading
from winnow.models.nn.batching import by_length
from winnow.models.nn.training import optimise, seeded
from winnow.models.translation.engines import padded_ids
from winnow.selection.phrases import indicators

_SUBWORDS = 256  # of a text; the classifier itself reads all of it
_BATCH_SUBWORDS = 512
_EPOCHS = 3
_SHARPNESS = 20.0  # embeddings have unit length


def tune_sentence_encoder(
    name: str,
    labels: Sequence[str],
    multiple: bool,
    examples: Sequence[Label],
    folder: Path,
    seed: int,
    progress: Progress,
) -> None:
    """Train it under a linear layer, which is then thrown away, and save it in `folder`."""
    tokenizer, network = loading.load_encoder(name, progress)
    longest = min(_SUBWORDS, network.config.max_position_embeddings - 4)
    ids = tokenizer([encodable(e.text) for e in examples], truncation=True, max_length=longest)["input_ids"]
    truth = torch.as_tensor(indicators(examples, labels), dtype=torch.float32, device=network.device)
    objective = nn.BCEWithLogitsLoss() if multiple else nn.CrossEntropyLoss()
    head = nn.Linear(network.config.hidden_size, len(labels), device=network.device)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)

    def loss(batch: Array) -> Tensor:
        rows, mask = padded_ids([ids[index] for index in batch], tokenizer.pad_token_id)
        states = network(input_ids=rows, attention_mask=mask).last_hidden_state
        embeddings = nn.functional.normalize((states * mask[..., None]).sum(dim=1))
        return objective(_SHARPNESS * head(embeddings), truth[torch.as_tensor(batch)])

    rng = np.random.default_rng(seed)
    batches = [batch for _ in range(_EPOCHS) for batch in by_length([*map(len, ids)], _BATCH_SUBWORDS, rng)]
    groups = [{"params": network.parameters(), "lr": 5e-5}, {"params": head.parameters(), "lr": 2e-3}]
    with seeded(seed):
        optimise(network, groups, batches, loss, progress, clip=1.0)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
