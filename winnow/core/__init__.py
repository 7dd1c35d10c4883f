"""The data, the protocols and the small tools that every layer shares."""
