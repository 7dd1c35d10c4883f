"""Other people's words on a terminal or in a log, where they must not move the cursor or pose as Winnow's lines."""

import logging
from functools import cache
from typing import Any

import regex

_CONTROL = regex.compile(r"[\p{Control}\p{Bidi_Control}\p{Surrogate}\p{Line_Separator}\p{Paragraph_Separator}]")


def printable(text: str) -> str:
    """One line, with each control character spelled out as Python would."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_block(text: str) -> str:
    """For an error, which may quote a log or a traceback. Its later lines are marked as belonging to the first."""
    return "\n  | ".join(map(printable, text.split("\n")))


@cache
def make_log_printable() -> None:
    """Not a formatter, because inside label-studio-ml the handlers are somebody else's."""
    plain_record = logging.getLogRecordFactory()

    def printable_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = plain_record(*arguments, **options)
        if str(record.name).startswith("winnow."):
            record.msg, record.args = printable(record.getMessage()), None
            if record.exc_info:
                record.exc_text = printable_block(logging.Formatter().formatException(record.exc_info))
        return record

    logging.setLogRecordFactory(printable_record)
