"""One module for each kind of dataset, with `prepare` and, if it needs files, `download`."""
