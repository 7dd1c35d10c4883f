"""Reading from Label Studio, and writing to it."""
