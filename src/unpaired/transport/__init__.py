"""Costs, couplings and discrepancies: tensors in, tensors out."""
