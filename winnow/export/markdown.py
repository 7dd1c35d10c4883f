"""Other people's words in a Markdown file, where they must not become links, images or markup."""

import html
import re

from winnow.core.terminal import printable

_MARKDOWN = re.compile(r"[][\\`*_~|#$]|:(?=//)|(?<=www)\.")


def escaped(words: str) -> str:
    """Markdown that shows these very words, on one line."""
    return _MARKDOWN.sub(r"\\\g<0>", html.escape(printable(words), quote=False))


def code(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[\w./ -]+", name) else escaped(name)
