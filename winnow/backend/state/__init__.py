"""The state folder: its schemas, and the code that writes it."""
