"""One function for each table of docs/benchmarks.md, named as the marker above it."""
