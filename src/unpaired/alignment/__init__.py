"""The steps from which orthogonal alignments are built."""
