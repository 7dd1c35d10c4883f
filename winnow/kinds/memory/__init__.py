"""What people have answered, applied to the next texts without any training."""
