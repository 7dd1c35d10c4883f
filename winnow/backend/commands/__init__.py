"""What the commands do with a live project."""
