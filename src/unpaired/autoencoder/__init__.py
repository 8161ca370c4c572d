"""The autoencoder that turns images into codes, and its training."""
