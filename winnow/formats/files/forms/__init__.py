"""One reader for each form of file. `datasets` chooses among them."""
