"""What the readers of all forms share: a file's records, their cells, and the way from tasks to a data set."""
