"""Labeling configs, Label Studio results, and the files that people have."""
