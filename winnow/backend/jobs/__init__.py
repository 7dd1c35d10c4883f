"""The refresh, and when and where it runs."""
