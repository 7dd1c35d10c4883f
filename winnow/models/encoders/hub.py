"""Getting pretrained models from the Hugging Face hub or a folder."""

from __future__ import annotations

import json
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from tqdm import tqdm

from winnow.core import Progress, WinnowError

MARIAN = "Helsinki-NLP/opus-mt-"  # then the language pair
# What can be done instead of a download. A classifier has no such way.
WITHOUT_TAGGER = "Or use model=cnn-bilstm, which needs no download."
WITHOUT_TRANSLATOR = "Or use translator=lstm, which needs no download."

_FILES = ["config.json", "model*.safetensors*", "token*.json", "special_tokens_map.json", "vocab.*", "merges.txt"]
_FILES += ["generation_config.json", "*.spm", "spiece.model", "sentencepiece*.model", "target_vocab.json"]
# The older format is a pickle. Torch reads it without running code, yet it is fetched from Marian's publisher
# alone, most of whose models have nothing else.
_OLDER_WEIGHTS = "pytorch_model.bin"
_download_lock = threading.Lock()


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fetch(name: str, progress: Progress, instead: str = "") -> Path:
    """The folder that holds a model. The network is touched only if it is not on this machine yet."""
    if (Path(name) / "config.json").is_file():
        return Path(name)
    if found := _downloaded(name):  # a refill must not wait for another project's download
        return found
    with _download_lock:
        return _downloaded(name) or _download(name, progress, instead)


def _downloaded(name: str) -> Path | None:
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
    except (OSError, ValueError):
        return None
    return folder if _is_whole(folder) else None


def _is_whole(folder: Path) -> bool:
    parts = (["config.json"], ["*.safetensors", _OLDER_WEIGHTS], ["tokenizer.json", "vocab.*", "*.model"])
    return all(any(any(folder.glob(pattern)) for pattern in part) for part in parts)


def _download(name: str, progress: Progress, instead: str) -> Path:
    class Reporter(tqdm):
        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.unit == "B" and self.total:
                progress(f"Downloading {name}: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")

    progress(f"Downloading {name}")
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, tqdm_class=Reporter))
        if name.startswith(MARIAN) and not _is_whole(folder):
            snapshot_download(name, allow_patterns=[_OLDER_WEIGHTS], tqdm_class=Reporter)
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        raise WinnowError(
            f"Cannot download the model {name} ({type(error).__name__}). Check its name, and that this machine can "
            "reach huggingface.co (HTTPS_PROXY and HF_ENDPOINT are honoured). To work offline, copy in a filled "
            f"HF_HOME folder. {instead}".strip()
        ) from error
    if not _is_whole(folder):
        raise WinnowError(f"The model {name} has no safetensors weights or no tokenizer. Choose another.")
    return folder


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
