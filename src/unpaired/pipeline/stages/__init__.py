"""One module for each rule of the pipeline, with a function `run(job)`."""
