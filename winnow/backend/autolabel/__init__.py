"""Labelling the rest: where an attempt stands, when to make one, and what people are told of it."""
