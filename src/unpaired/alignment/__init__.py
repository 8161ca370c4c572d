"""Orthogonal alignment of two spaces. `wasserstein_procrustes` is the paper; read it first."""
