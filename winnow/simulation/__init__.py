"""Replays labelled data through the round that the backend runs."""
