"""Pretrained models in memory. None of their own code is ever run."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from winnow.core.types import Progress, WinnowError
from winnow.models.encoders.hub import fetch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_encoder(name: str, progress: Progress, depth: float = 1.0, instead: str = "") -> tuple[Any, Any]:
    """A tokenizer, and the lowest `depth` share of an encoder's layers."""
    folder = fetch(name, progress, instead)
    progress(f"Loading {name}")
    with _loading(name):
        config = _config(folder)
        config.num_hidden_layers = max(1, round(config.num_hidden_layers * depth))
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        network = transformers.AutoModel.from_pretrained(
            folder, config=config, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
    if config.is_encoder_decoder or tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
        raise WinnowError(f"{name} is not a BERT-style text encoder. Choose another, or leave `encoder` unset.")
    return tokenizer, network.to(device()).eval()


def load_tokenizer(folder: Path) -> Any:
    with _loading(str(folder)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")  # Marian's never uses it to encode
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def load_translator(folder: str) -> Any:
    with _loading(folder):
        config = _config(Path(folder))
        if not config.is_encoder_decoder:
            raise WinnowError(f"The translator is a {config.model_type} model. Name a sequence-to-sequence one.")
        # Only the eager attention gives its weights, which two strategies read.
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder, trust_remote_code=False, dtype=torch.float32, attn_implementation="eager"
        )
    return network.to(device()).eval()


def _config(folder: Path) -> Any:
    # transformers takes "owner/name" for an implementation as a kernel, which it downloads and runs.
    if re.search(
        r'implementation\w*": *(\{[^}]*)?"[^"]*/', json.dumps(json.loads((folder / "config.json").read_bytes()))
    ):
        raise ValueError("its config names code on the hub, which Winnow never runs. Choose another model.")
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise WinnowError(f"Cannot load the model {name}: {error}") from error
