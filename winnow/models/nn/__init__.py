"""What Winnow's networks share for training."""
