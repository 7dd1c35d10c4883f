"""One function for each table of results, named as the marker above it."""
