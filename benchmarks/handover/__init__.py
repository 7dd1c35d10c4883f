"""Labelling the rest, on whole training pools: `python -m benchmarks.handover`."""
