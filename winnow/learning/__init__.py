"""A round: learn from the labels, and choose the next tasks."""
