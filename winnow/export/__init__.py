"""A model as a folder that works on its own."""
