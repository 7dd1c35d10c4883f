"""Label Studio's configs, tasks and results."""
