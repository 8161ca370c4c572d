"""One module for each family of datasets, with a function `score(trial)`."""
