"""A project as one refresh sees it."""
