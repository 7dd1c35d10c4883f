"""A finished data set as a file, with a data card beside it."""

from winnow.export.dataset.rows import About, Row
from winnow.export.dataset.target import card_path, check_target, write

__all__ = ["About", "Row", "card_path", "check_target", "write"]
