"""Which pretrained translator a language pair gets, and how a model is told the pair."""

from functools import cache
from typing import Any

from winnow.core.locales import bare
from winnow.core.types import Progress, WinnowError
from winnow.models.encoders import hub
from winnow.settings import Settings

T5 = "google-t5/t5-small"
_T5_PAIRS = ("en-de", "en-fr", "en-ro")


def model_for(settings: Settings, progress: Progress) -> str:
    if settings.translator:
        return settings.translator
    source, target = settings.language_pair()
    pair = f"{bare(source)}-{bare(target)}"
    if target != bare(target):  # a model reads any variety, but would not write the one that was asked for
        raise WinnowError(
            f"The default translators know no regions or scripts, such as {target}. Write languages={pair}, or name a "
            "model that does with translator=NAME."
        )
    marian = f"{hub.MARIAN}{pair}"
    if marian not in _unavailable():
        try:
            hub.fetch(marian, progress)
            return marian
        except WinnowError as error:
            if pair not in _T5_PAIRS:
                raise WinnowError(
                    f"{error} If no such model exists, name one with translator=NAME, or use translator=lstm."
                ) from error
            _unavailable().add(marian)
    return T5


@cache
def _unavailable() -> set[str]:
    return set()


def prepare(name: str, config: Any, tokenizer: Any, settings: Settings) -> str:
    """Set the tokenizer's language tags, if it has any. Returns what must stand before each source."""
    if hasattr(tokenizer, "src_lang") and config.model_type != "marian":
        tokenizer.src_lang, tokenizer.tgt_lang = (_tag(name, code, tokenizer) for code in settings.language_pair())
    if settings.prefix is not None:
        return f"{settings.prefix.strip()} "
    if config.model_type in ("t5", "mt5"):
        source, target = settings.language_pair()
        task = (getattr(config, "task_specific_params", None) or {}).get(f"translation_{bare(source)}_to_{target}")
        if task is None:
            raise WinnowError(
                f"{name} must be told its task. Set languages to one of {', '.join(_T5_PAIRS)}, or give the words that "
                'it expects, such as prefix="translate English to German:". For none, set prefix="".'
            )
        return task["prefix"]
    tags = getattr(tokenizer, "supported_language_codes", [])
    if len(tags) > 1:
        _, target = settings.language_pair()
        if f">>{target}<<" not in tags:
            raise WinnowError(f"{name} writes several languages. Set prefix to one of: {' '.join(tags[:60])}.")
        return f">>{target}<< "
    return ""


def _tag(name: str, code: str, tokenizer: Any) -> str:
    """`de` also finds `de_DE`, and `deu` finds `deu_Latn`."""
    known = list(getattr(tokenizer, "lang_code_to_id", None) or map(str, tokenizer.added_tokens_decoder.values()))
    matches = [tag for tag in known if tag == code] or [tag for tag in known if code and tag.startswith(f"{code}_")]
    if len(matches) != 1:
        examples = ", ".join((matches or [tag for tag in known if not tag.startswith("<")])[:8])
        raise WinnowError(f"{name} needs languages=SOURCE-TARGET in its own codes ({examples}, ...), not {code!r}.")
    return matches[0]
