"""Getting pretrained models from the Hugging Face hub or a folder."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path

import huggingface_hub
from tqdm import tqdm

from winnow.core.types import Progress, WinnowError

MARIAN = "Helsinki-NLP/opus-mt-"  # then the language pair
# What can be done instead of a download. A classifier has no such way.
WITHOUT_TAGGER = "Or use model=cnn-bilstm, which needs no download."
WITHOUT_TRANSLATOR = "Or use translator=lstm, which needs no download."

_FILES = ["config.json", "model*.safetensors*", "token*.json", "special_tokens_map.json", "vocab.*", "merges.txt"]
_FILES += ["generation_config.json", "*.spm", "spiece.model", "sentencepiece*.model", "target_vocab.json"]
# The older format is a pickle. Torch reads it without running code, yet it is fetched from Marian's publisher
# alone, most of whose models have nothing else.
_OLDER_WEIGHTS = "pytorch_model.bin"
_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".txt", ".spm", ".model")
_download_lock = threading.Lock()


def fetch(name: str, progress: Progress, instead: str = "") -> Path:
    """The folder that holds a model. The network is touched only if it is not on this machine yet."""
    if (Path(name) / "config.json").is_file():
        return Path(name)
    if found := _downloaded(name):  # a refill must not wait for another project's download
        return found
    with _download_lock:
        return _downloaded(name) or _download(name, progress, instead)


def fingerprint(name: str) -> str | None:
    """What tells a model's weights from others under the same name. None if it is not on this machine."""
    if (Path(name) / "config.json").is_file():
        files = [file for file in sorted(Path(name).absolute().iterdir()) if file.suffix in _MODEL_SUFFIXES]
        return _content_digest(tuple((file, file.stat().st_size, file.stat().st_ctime_ns) for file in files))
    folder = _downloaded(name)
    return folder.name[:16] if folder else None  # its revision


@lru_cache(maxsize=16)
def _content_digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, *_ in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: whole)
    return whole.hexdigest()[:16]


def _downloaded(name: str) -> Path | None:
    try:
        folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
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
        folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES, tqdm_class=Reporter))
        if name.startswith(MARIAN) and not _is_whole(folder):
            huggingface_hub.snapshot_download(name, allow_patterns=[_OLDER_WEIGHTS], tqdm_class=Reporter)
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        raise WinnowError(
            f"Cannot download the model {name} ({type(error).__name__}). Check its name, and that this machine can "
            "reach huggingface.co (HTTPS_PROXY and HF_ENDPOINT are honoured). To work offline, copy in a filled "
            f"HF_HOME folder. {instead}".strip()
        ) from error
    if not _is_whole(folder):
        raise WinnowError(f"The model {name} has no safetensors weights or no tokenizer. Choose another.")
    return folder
