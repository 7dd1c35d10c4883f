"""An encoder as an ONNX graph and a tokenizer's file. It is loaded anew, so no network that is in use is touched."""

import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from winnow.core.types import Progress, Snapshot, WinnowError
from winnow.models.encoders import frozen, loading
from winnow.models.nn.training import load_arrays
from winnow.models.tagging import finetuned

_TUNED = "network.encoder."  # in a tagger's snapshot


class _States(nn.Module):
    """From one window's subwords to their states. Windows run singly, so there is no padding to mask."""

    def __init__(self, network: Any, mix: Callable[[Sequence[Tensor]], Tensor] | None = None) -> None:
        super().__init__()
        self.network, self._mix = network, mix

    def forward(self, ids: Tensor) -> Tensor:
        output = self.network(input_ids=ids[None], output_hidden_states=True)
        return (self._mix(output.hidden_states) if self._mix else output.last_hidden_state)[0]


def write_frozen(encoder: frozen.Encoder, target: Path, progress: Progress) -> dict[str, Any]:
    """Returns what the script must know of it. `target` has no suffix."""
    tokenizer, network = loading.load_encoder(encoder.name, progress, encoder.depth)
    window = min(frozen._WINDOW, network.config.max_position_embeddings - 4)
    about = _write(tokenizer, _States(network, encoder._mix_layers), target, progress)
    return about | {"window": window, "context": min(encoder.context, window // 4)}


def write_tuned(pretrained: Path, snapshot: Snapshot, target: Path, progress: Progress) -> dict[str, Any]:
    """The same for the encoder that a tagger has trained."""
    tokenizer, network = loading.load_encoder(str(pretrained), progress)
    load_arrays(
        network, {name.removeprefix(_TUNED): a for name, a in snapshot.arrays.items() if name.startswith(_TUNED)}
    )
    window = finetuned._Transformer(tokenizer, network, "words")._window - finetuned._SUBWORDS
    about = _write(tokenizer, _States(network), target, progress)
    return about | {"window": window, "subwords": finetuned._SUBWORDS}


def _write(tokenizer: Any, states: _States, target: Path, progress: Progress) -> dict[str, Any]:
    progress(f"Converting the {target.name} to ONNX")
    graph, vocabulary = target.with_suffix(".onnx"), target.with_suffix(".tokenizer.json")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it names each optional package that it lacks
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                states.cpu().eval(),
                (torch.full((8,), tokenizer.cls_token_id),),
                input_names=["ids"],
                output_names=["states"],
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise WinnowError(
            f"This {states.network.config.model_type} encoder cannot be converted to ONNX. Export without --onnx, or "
            "leave `encoder` unset."
        ) from error
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # its stack traces hold this machine's paths
    program.save(graph)
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.backend_tokenizer.no_padding()
    vocabulary.write_text(tokenizer.backend_tokenizer.to_str(), "utf-8")
    marks = {"start": tokenizer.cls_token_id, "end": tokenizer.sep_token_id, "unknown": tokenizer.unk_token_id}
    marks["continuing"] = getattr(tokenizer.backend_tokenizer.model, "continuing_subword_prefix", None) or ""
    return {"graph": graph.name, "tokenizer": vocabulary.name} | marks
