"""Span taggers."""
