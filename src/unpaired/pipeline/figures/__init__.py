"""One module for each family of datasets, with a function `draw(results, gallery)`."""
