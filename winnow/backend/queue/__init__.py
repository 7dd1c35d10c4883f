"""Getting Winnow's order in front of annotators."""
