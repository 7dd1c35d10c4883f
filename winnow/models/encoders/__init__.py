"""Pretrained models: getting them, and keeping what they make of a text."""
