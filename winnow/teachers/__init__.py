"""What the user knows, turned into labels on the pool."""
